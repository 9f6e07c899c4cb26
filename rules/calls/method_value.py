from collections.abc import Iterator

from migrator.rule import ClaimedReads, Example, Hold, Request, Rewrite, Rule, Steps
from migrator.rule.calls import Api
from migrator.rule.edit import Adapter, builtin, parts_of, pass_through
from migrator.rule.spec import RENAMED
from migrator.rule.syntax import FUNCTIONS, Node, frame_of, is_target
from migrator.rule.trace import Tracer, is_inert

from ..mocks.support.flow import tests_matching
from ..mocks.support.survey import survey_for

rule = Rule(
    "RM109",
    "method-value",
    "The method is passed on as a value",
    """
    `fix` follows `create` within its file through a name, through `functools.partial`, and into a thread, as with
    `asyncio.to_thread`, `run_in_executor` or an executor's `submit`. The calls that share it move together. A partial
    with `**` is followed only if it runs in the same expression, and so is the 0.x SDK's method outside a function.

    It also follows `create` into a helper of yours such as `retry(function, *args, **kwargs)`, in any file, if that
    leaves the keywords and the result unread. The helper stays as it is, and gets the method through the generated
    `raising`, so that it still sees a failed reply as an error.

    It holds them if the value also goes elsewhere, if a call overrides one of the partial's keywords, if a stream is
    opened in a thread, or if a partial, a helper or a job that is awaited later would get a converted copy of a list
    that may change meanwhile. `--bridge` moves those.
    """,
    Example(
        """
        from functools import partial

        ask = partial(client.chat.completions.create, model="gpt-5.5", max_tokens=200)
        print(ask(messages=[{"role": "user", "content": "Hi"}]).choices[0].message.content)
        """,
        """
        from functools import partial

        ask = partial(
            client.responses.create, model="gpt-5.5", max_output_tokens=200, store=False
        )
        print(ask(input=[{"role": "user", "content": "Hi"}]).output_text)
        """,
    ),
)

_WAY_FORWARD = "Pass --bridge, or call it here."


@rule.checks_call
def can_be_followed(request: Request) -> Steps:
    site = request.site
    is_value = site.method is not site.resource if site.api is Api.CHAT else site.route is not None
    if is_value and (reason := _obstacle(request)):
        yield Hold(site.method, reason, _WAY_FORWARD, can_bridge=True)


def _obstacle(request: Request) -> str:
    route = request.site.route
    if route is None:
        return "" if request.site.call else "The method is passed on as a value, and we lose track of its calls."
    # What `parse` and a stream are wrapped in must get their result, or be awaited in its place.
    is_awaited_parse = request.method == "parse" and _is_only_awaited(request) and not route.forwarded_at
    if not (request.method == "create" or is_awaited_parse or (request.method == "acreate" and route.forwarded_at)):
        return f"`{request.method}` is passed on as a value."
    if route.forwarded_at and (request.streams is not False or request.site.accessor):
        return "A helper opens the stream or gets the raw response, and would not see it fail."
    if route.forwarded_at and request.is_async and route.forwarded_at.parent.kind != "Await":
        return "The helper hands back a coroutine, which fails outside it."
    if route.forwarded_at and (taken := _names_taken(route.forwarded_at)):
        return f"The helper takes `{taken[0]}` for itself."
    if route.is_threaded and request.streams is not False:
        return "The stream is opened in another thread."
    if route.partial and survey_for(request).mocks[request]:
        return "A test mocks the call, whose keywords are given in two places."
    if name := _patched_name(request):
        return f"A test may replace `{name}` with a fake that keeps Chat's shape."
    return ""


def _names_taken(forwarded_at: Node) -> list[str]:
    """The keywords of the migrated call that would not get past the helper's own parameters."""
    new = {"store", "include", *(name.partition(".")[0] for name in RENAMED.values())}
    return [node.text for node in frame_of(forwarded_at).all("params") if node.text in new]


@rule.rewrites_call
def fails_within_the_helper(request: Request) -> Steps:
    """A failed reply must raise where the helper's retry can see it."""
    if forwarded_at := request.site.forwarded_at:
        adapter = "raising_async" if forwarded_at.parent.kind == "Await" else "raising"
        yield Rewrite(request.node, "", [pass_through(adapter, request.site.method)])


def _patched_name(request: Request) -> str:
    """A name of the project's own for the method, if a test has it in a string."""
    tracer, site = request.tracer, request.site
    stores = (use.node for use in tracer.uses(site.partial or site.method) if is_target(use.node))
    helpers = [frame_of(site.forwarded_at)] if site.forwarded_at else []
    names = (node.text for node in (*stores, *helpers) if node.text)
    return next((name for name in names if tests_matching(tracer, name, rf"""[."']{name}["']""", site.method)), "")


def _is_only_awaited(request: Request) -> bool:
    return request.node.parent.kind == "Await" and not request.site.shares_resource


def _starts_later(runner: Node) -> bool:
    """An executor starts the job at once, but the other runners wait to be awaited."""
    is_eager = runner["func"].text in ("submit", "run_in_executor")
    return not is_eager and not any(node.kind == "Await" or node["func"].text == "run" for node in _around(runner))


def _around(code: Node) -> Iterator[Node]:
    return (node for node in code.ancestors() if node.is_a("Await", "Call") and code.statement.contains(node))


@rule.tidies
def takes_no_early_copy(claimed: ClaimedReads) -> Steps:
    site, call = claimed.request.site, claimed.request.node
    early = [site.partial] if site.partial and not call.contains(site.partial) else []
    helper = frame_of(site.forwarded_at) if site.forwarded_at else None
    is_awaitable = helper.mark == "async" if helper else site.route and site.route.is_threaded
    if is_awaitable and _starts_later(call):
        early.append(call)
    lists = [entry.value for entry in claimed.request.entries.named("messages", "tools")]
    for edit in (edit for edit in claimed.edits if edit.anchor is not site.method):
        if not any(isinstance(part, Adapter) or part == builtin("list") for part in parts_of(edit)):
            continue
        is_given = call.contains(edit.anchor) or edit.anchor in (*lists, call.statement)
        is_retried = helper and is_given and any(_reaches(claimed.request.tracer, helper, one) for one in lists)
        if is_retried or any(node.contains(edit.anchor) for node in early):
            reason = "This needs converting, but may change between here and the call."
            yield Hold(edit.anchor, reason, "Pass it where the call is made, or pass --bridge.", can_bridge=True)


def _reaches(tracer: Tracer, helper: Node, value: Node) -> bool:
    """Whether a helper, or what it calls, has its own way to a value, and so may change it between two attempts."""
    own = {origin for origin in (*tracer.origins(value), *tracer.origins_or_items(value)) if not is_inert(origin)}
    functions = [helper]
    for function in functions:
        for node in function.walk():
            if node.is_in("Call", "func"):
                functions += [found for found in tracer.origin_nodes(node, *FUNCTIONS) if found not in functions]
            elif node.is_a("Name", "Attribute", "Subscript") and not own.isdisjoint(tracer.origins(node)):
                return True
    return False
