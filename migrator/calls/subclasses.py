"""The project's own subclasses of the SDK's client."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.syntax.scopes import is_target, scope_of
from migrator.syntax.tree import Node
from migrator.trace.classes import lookup, may_be
from migrator.trace.exposure import is_public
from migrator.trace.tracer import Tracer
from migrator.trace.values import How, Instance, Unknown, Value, constant

# The members that decide where a request goes and what it holds.
_PLUMBING = re.compile(
    r"(post|request|copy|with_\w+|_?base_url|default_query|_client|__getattr\w*|__new__)$"
    r"|_(build|prepare|process|request|send)_?(request|options|url|response|response_data|headers)?$"
    r"|_(request_with_retries|send_with_auth_retry|maybe_override_cast_to|read_buffered_response|on_call_finished)$"
    r"|_(make_sse_decoder|default_stream_cls|make_status_error\w*)$"
)


def may_be_same(tracer: Tracer, one: Value, other: Value) -> bool:
    """Whether two values may be one client. `self` in a method is also each instance that the project builds."""
    return one == other or (isinstance(one, Instance) and isinstance(other, Instance) and may_be(tracer, one, other))


def members_of(classes: list[Node]) -> set[str]:
    """The names that the classes define, or set on `self`."""
    members = set()
    for cls in classes:
        for node in (node for statement in cls.all("body") for node in statement.walk()):
            is_bound = node.is_a("FunctionDef", "ClassDef") or (node.kind == "Name" and is_target(node))
            is_set = node.kind == "Attribute" and is_target(node) and node.dotted.startswith("self.")
            if is_set or (is_bound and scope_of(node) is cls):
                members.add(node.text)
    return members


def changes_requests(members: set[str]) -> bool:
    return any(map(_PLUMBING.match, members))


def setups_of(tracer: Tracer, classes: list[Node]) -> list[Node | Unknown]:
    """The calls whose keywords may reach the SDK's own `__init__`, and a reason if there may be others."""
    setups: list[Node | Unknown] = []
    for cls in classes:
        calls = (node for node in cls.walk() if node.kind == "Call")
        setups += [call for call in calls if call["func"].text == "__init__" or _builds_own_class(call)]
        if not lookup(tracer, cls, "__init__"):
            setups += _constructions(tracer, cls)
    return setups


def stores_over_responses(tracer: Tracer, client: Node) -> Iterator[Node]:
    """Where the project's code gives a client a `responses` of its own, which hides the SDK's."""
    workspace = tracer.workspace
    signs = {
        ".responses": r"\.responses\s*(?:[:,][^=\r\n]*)?=(?!=)",
        "setattr": r"""setattr\(.*\s*.*\s*["']responses["']""",
    }
    paths = workspace.showing(signs.items(), client.module.path)
    for module in workspace.modules(path for path in paths if not workspace.layout.is_test(path)):
        stores = [(node, node["value"]) for node in module.attributes["responses"] if is_target(node)]
        for call in (node.parent for node in module.names["setattr"]):
            if len(call.positional) == 3 and call.positional[1].string == "responses":
                stores.append((call, call.positional[0]))
        for store, owner in stores:
            ours = [value for value in tracer.origins(client) if constant(value) is not None]
            if any(may_be_same(tracer, one, other) for one in tracer.origins(owner) for other in ours):
                yield store


def copies_of(tracer: Tracer, instance: Instance) -> list[Node]:
    """The calls that copy an instance with other options. Its methods then run on the copy too."""
    workspace, copies = tracer.workspace, []
    for name in ("with_options", "copy"):
        paths = workspace.matching(name, rf"\.{name}\(\s*(?:\w+\s*=|\*\*)", instance.cls.module.path)
        for method in (node for module in workspace.modules(paths) for node in module.attributes[name]):
            owners = tracer.origins(method["value"]) if method.is_in("Call", "func") else []
            if any(may_be_same(tracer, owner, instance) for owner in owners):
                copies.append(method.parent)
    return copies


def _builds_own_class(call: Node) -> bool:
    maker = call["func"]
    if maker.kind == "Call":
        return maker["func"].dotted == "type" and [node.dotted for node in maker.positional] == ["self"]
    return maker.dotted == "self.__class__"


def _constructions(tracer: Tracer, cls: Node) -> list[Node | Unknown]:
    has_factory = any(node.dotted == "classmethod" for method in cls.all("body") for node in method.all("decorators"))
    if has_factory or is_public(tracer, cls):
        return [Unknown(cls, f"`{cls.text}` may be built by code that we do not follow")]
    found: list[Node | Unknown] = []
    for use in (use for use in tracer.uses(cls) if use.how is not How.MOVED):
        node = use.node
        if node.is_in("Call", "func"):
            found.append(node.parent)
        elif use.how is not How.USED or node.parent.is_in("Call", "args"):
            found.append(Unknown(node, f"`{cls.text}` is handed to code that we cannot read"))
    return found
