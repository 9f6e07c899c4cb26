from collections.abc import Iterator

from migrator.rule import Example, Hold, Option, Request, Rule, Steps
from migrator.rule.calls import Requests, call_entries, is_absent, is_reported
from migrator.rule.syntax import (
    FUNCTIONS,
    Node,
    builtin_call,
    comparison_of,
    field_read,
    is_target,
    is_tested,
    passed_to,
)
from migrator.rule.trace import (
    Box,
    How,
    Instance,
    Outside,
    Tracer,
    Unknown,
    Value,
    is_inert,
    lineage,
    node_of,
    outside_bases,
)

rule = Rule(
    "RM113",
    "http-hook",
    "A hook or transport of the HTTP client reads Chat's traffic",
    """
    The `http_client` sees each request and reply as it is on the wire, where Responses has another address and other
    bodies. A call is held if an event hook, a transport or an `auth` may depend on those. One that only prints or logs
    them, sets headers or retries holds nothing, and neither does a proxy, a timeout or a certificate.

    An HTTP client that comes from code that we cannot read needs `--assume-responses`.
    """,
    Example(
        """
        from openai import DefaultHttpxClient, OpenAI


        def count(response):
            response.read()
            spent.append(response.json()["usage"]["prompt_tokens"])


        spent = []
        client = OpenAI(http_client=DefaultHttpxClient(event_hooks={"response": [count]}))
        client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
    ),
)

_PLAIN_LIBRARIES = ("openai", "httpx", "httpx2", "httpx_aiohttp", "httpx_socks", "httpx_retries", "httpx_ntlm")
_CALLBACK_OPTIONS = ("event_hooks", "transport", "mounts", "auth")
_SENDING_METHODS = (
    "handle_request", "handle_async_request", "send", "request", "build_request", "auth_flow", "sync_auth_flow",
    "async_auth_flow", "__call__", "iter_bytes", "aiter_bytes", "iter_raw", "aiter_raw", "iter_lines", "aiter_lines",
)  # fmt: skip
# Of a request, a reply or an address, the parts that are the same for both APIs.
_SAME = {
    "headers", "method", "extensions", "elapsed", "http_version", "is_success", "is_error", "is_client_error",
    "is_server_error", "raise_for_status", "close", "aclose", "host", "port", "scheme",
}  # fmt: skip
# These give all of it in another form.
_WHOLE = {
    "request", "url", "content", "text", "stream", "read", "aread", "json", "decode", "loads", "dumps", "indent", "str",
}  # fmt: skip
_BY_HAND = "Make it work with both APIs' traffic, and migrate its calls by hand."


@rule.checks_call
def is_not_watched(request: Request) -> Steps:
    given = (node for client in request.clients for node in client.options.get("http_client", []))
    for option in (node for node in given if not request.tracer.in_tests(node)):  # a test's transport is a mock
        for found in request.requests.once(_watchers, option):
            if isinstance(found, Node):
                yield Hold(found, "This may depend on Chat's address or bodies, which change.", _BY_HAND)
            elif not request.settings.assume_responses:
                reason = "The HTTP client comes from code that we cannot read, and may have hooks that expect Chat."
                yield Hold(
                    found.node, reason, "If it has none, pass --assume-responses.", option=Option.ASSUME_RESPONSES
                )


def _watchers(requests: Requests, option: Node) -> Iterator[Node | Unknown]:
    """The code that may tell the two APIs' traffic apart, and the places where we lose the HTTP client."""
    tracer = requests.tracer
    clients = tracer.origins(option)
    for client in (value for value in clients if not is_absent(value)):
        is_class = any(name.rpartition(".")[2][:1].isupper() for name in _makers(tracer, client))
        if is_class or isinstance(client, Instance):
            yield from _readers(tracer, client, option, set())
        else:
            yield Unknown(node_of(client) or option, "")
    workspace = tracer.workspace
    for module in workspace.modules(workspace.matching("event_hooks", r"\.event_hooks\b", option.module.path)):
        for hooks in module.attributes["event_hooks"]:
            if not set(clients).isdisjoint(tracer.origins(hooks["value"])):
                added = (node for node in hooks.statement.walk() if node.start >= hooks.end and node.role == "value")
                for value in (value for node in added for value in tracer.origins(node)):
                    yield from _readers(tracer, value, hooks, set())


def _makers(tracer: Tracer, value: Value) -> list[str]:
    return tracer.outside_names(value["func"]) if isinstance(value, Node) and value.kind == "Call" else []


def _is_plain(name: str) -> bool:
    return name.partition(".")[0] in _PLAIN_LIBRARIES and not name.endswith(("MockTransport", "SGITransport"))


def _readers(tracer: Tracer, value: Value, given: Node, seen: set[Value]) -> Iterator[Node | Unknown]:
    """The same, for a client, a transport, an `auth` or a hook, or a container of them."""
    if value in seen or is_inert(value) or is_absent(value):
        return
    seen.add(value)
    inner: list[Value] = []
    if isinstance(value, Box):
        for edge in tracer.edges_into(value):
            if not isinstance(edge, Unknown):
                inner += tracer.origins(edge.source)
            elif edge.node.parent.text not in _CALLBACK_OPTIONS:  # the client itself adds nothing
                yield edge
    elif isinstance(value, Node) and value.kind in FUNCTIONS:
        yield from _reads_in(tracer, value)
    elif isinstance(value, Instance):
        bases = outside_bases(tracer, value.cls)
        if not all(isinstance(base, Outside) and _is_plain(base.name) for base in bases):
            yield value.cls
        for method in (node for cls in lineage(tracer, value.cls) for node in cls.all("body")):
            if method.kind == "FunctionDef" and method.text in _SENDING_METHODS:
                yield from _reads_in(tracer, method)
        inner = _given_to_class(tracer, value.cls)
    elif isinstance(value, Node) and (makers := _makers(tracer, value)) and all(map(_is_plain, makers)):
        entries = call_entries(tracer, value, skipped=len(value.positional))
        yield from entries.gaps
        inner = [found for entry in entries.named(*_CALLBACK_OPTIONS) for found in tracer.origins(entry.value)]
    else:
        yield node_of(value) or given
    for each in inner:
        yield from _readers(tracer, each, given, seen)


def _given_to_class(tracer: Tracer, cls: Node) -> list[Value]:
    """The hooks and transports that a class of the project is built with, or sets up for itself."""
    built = tracer.calls_to(cls)
    calls = [*built, *(node for node in cls.walk() if node.kind == "Call")]
    options = (call.keyword(name) for call in calls for name in _CALLBACK_OPTIONS)
    wrapped = (value for call in built for argument in call.positional for value in tracer.origins(argument))
    given = [value for option in options if option for value in tracer.origins(option)]
    return [*given, *(value for value in wrapped if isinstance(value, Instance))]


def _reads_in(tracer: Tracer, function: Node) -> Iterator[Node]:
    parameters = function.all("params")[1:] if function.parent.kind == "ClassDef" else function.all("params")
    replies = (node for node in function.walk() if node.calls(*_SENDING_METHODS) or node.kind == "Yield")
    traffic = [*parameters, *replies]
    for part in traffic:
        for use in (use for use in tracer.uses(part) if use.how is not How.MOVED):
            node, field = use.node, field_read(use.node)
            if is_reported(node) and not _picks_from_body(node):
                continue
            if whole := _restated(node):
                if whole not in traffic:
                    traffic.append(whole)
            elif classes := _rebuilt_by(tracer, node):
                methods = (one for cls in classes for one in cls.all("body") if one.text in _SENDING_METHODS)
                sends = (call for one in methods for call in one.walk() if call.calls(*_SENDING_METHODS))
                traffic += [call for call in sends if call not in traffic]
            elif field and field.name == "status_code":
                if _tests_for_refusal(tracer, field.node):
                    yield field.node
            elif not (field.name in _SAME if field else _is_passed_on(node)):
                yield field.node if field else node


def _restated(node: Node) -> Node | None:
    parent = node.parent
    if parent.kind == "Attribute" and parent.text in _WHOLE:
        return parent.parent if parent.is_in("Call", "func") else parent
    if call := passed_to(node, *_WHOLE):
        return call
    return parent["target"] if node.is_in("For", "iter") else None


def _rebuilt_by(tracer: Tracer, node: Node) -> list[Node]:
    """The class, if a body or a request goes unread into a new response. For one of httpx's, the name stands in."""
    if not node.parent.is_in("Call", "args") or node.parent.text not in ("stream", "content", "request"):
        return []
    maker = node.parent.parent["func"]
    classes = tracer.origin_nodes(maker, "ClassDef")
    bases = [base.name for cls in classes for base in outside_bases(tracer, cls) if isinstance(base, Outside)]
    is_response = any(name.endswith(".Response") for name in (*bases, *tracer.outside_names(maker)))
    return (classes or [maker]) if is_response else []


def _picks_from_body(node: Node) -> bool:
    """Even a hook that only logs may fail, or log nothing, if it takes a part of the body by its key."""
    around = (one for one in node.ancestors() if node.statement.contains(one))
    keyed = (found for one in around if (found := field_read(one)) and found.spelling in ("key", "get"))
    return any(not found.node.mentions("headers", "extensions") for found in keyed)


def _tests_for_refusal(tracer: Tracer, status: Node) -> bool:
    """Whether a status is compared with one of those that an unknown model has."""
    compared = (comparison_of(use.node) for use in tracer.uses(status))
    return any(
        found
        and found.operator not in ("GreaterThanEqual", "LessThan")
        and any(node.constant in (400, 404) for node in found.other.walk())
        for found in compared
    )


def _is_passed_on(node: Node) -> bool:
    parent = node.parent
    if parent.is_in("Call", "args"):
        return parent.parent.calls(*_SENDING_METHODS) or bool(builtin_call(node, "isinstance", "id", "len"))
    is_header_set = is_target(parent) and parent.text in _SAME
    return parent.is_a("Expr", "Return", "Yield") or is_header_set or is_tested(node)
