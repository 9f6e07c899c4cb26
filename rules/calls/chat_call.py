from migrator.rule import (
    Example,
    Fact,
    Follow,
    Hold,
    Keep,
    Keyword,
    Moves,
    Provides,
    Request,
    Requires,
    Rewrite,
    Rule,
    Shape,
    Steps,
)
from migrator.rule.calls import METHODS, Api, may_be_a_twin, stores_over_responses
from migrator.rule.edit import Edit, Layer, Span, Splice, indentation, is_multiline, line_start, replace, starts_line
from migrator.rule.spec import UNCHANGED, Floor, keyword_floor
from migrator.rule.syntax import Node
from migrator.rule.trace import TOO_WIDE, Value, constant, node_of, too_wide

rule = Rule(
    "RM101",
    "chat-call",
    "A call to Chat Completions",
    """
    Newer models take tools only through the Responses API. `fix` moves the call together with all that flows
    into and out of it. If any part cannot move, it leaves all of them, and names the line that is in the way.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.choices[0].message.content)
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(completion.output_text)
        """,
    ),
)


@rule.checks_call
def has_a_counterpart(request: Request) -> Steps:
    site = request.site
    if site.api is not Api.CHAT:
        return
    if site.resource["value"] is site.client:
        yield Hold(site.resource, "`chat` goes by another name here.", "Write `client.chat.completions` out.")
    elif site.method is site.resource:
        reason = "`completions` is stored or passed on, and we lose track of its calls."
        yield Hold(site.resource, reason, "Pass --bridge, or keep the client instead.", can_bridge=True)
    elif request.method not in METHODS:
        reason = f"`{request.method}` works on stored completions, which Responses cannot reach."
        yield Hold(site.method, reason, "Keep it, with a `# migrate-ignore` comment.")
    elif site.accessor and (request.parses or request.streams is not False):
        yield Hold(site.method, "The raw body of this call has another format in Responses.", "Migrate it by hand.")


@rule.checks_call
def client_is_within_reach(request: Request) -> Steps:
    """To vouch for a client is to vouch for what the project does not show, not for what we gave up looking for."""
    setups = (client.node for client in request.clients if client.node.kind == "Call")
    arguments = (argument for setup in setups for argument in setup.all("args"))
    addresses = (one["value"] for one in arguments if one.mark or one.text in ("base_url", "azure_endpoint"))
    for node in (request.site.client, *addresses):
        if request.settings.assume_responses and too_wide(node) in request.tracer.origins(node):
            yield Hold(node, f"We cannot tell which server this means: {TOO_WIDE}.", "Migrate the call by hand.")


@rule.checks_call
def responses_is_the_sdks(request: Request) -> Steps:
    for store in stores_over_responses(request.tracer, request.site.client):
        yield Hold(store, "This hides the client's own `responses`.", "Give the field another name.")


class _IsResource(Fact, frozen=True):
    """The value is the `completions` that moves with this call."""

    value: Value
    call: Node


@rule.rewrites_call
def call(request: Request) -> Steps:
    site = request.site
    if site.api is Api.CHAT:
        path = (node.text for node in site.resource.walk() if node.end > site.client.hi)
        accessor = f".{site.accessor}" if site.accessor and site.accessor in path else ""
        edit = replace(site.resource, site.client, f".responses{accessor}")
        floor = Floor.MODULE_CLIENT if any(client.name == "openai" for client in request.clients) else ""
        yield Rewrite(request.node, "", [edit, *_realigned(request)], f"call `responses.{request.method}`", floor)
    for other in site.shares_resource:
        yield Requires(
            Moves(other.node), other.node, "This call reaches `completions` through the same name, and cannot move."
        )
    yield from _moves_with_its_rivals(request)
    if site.accessor:
        yield Follow(request.node, Shape.RAW)
    elif request.method == "stream":
        yield Follow(request.node, Shape.HELPER_STREAM)
    else:
        yield Follow(request.node, Shape.STREAM if request.streams else Shape.COMPLETION)


def _moves_with_its_rivals(request: Request) -> Steps:
    """A call through another name for `completions` may also be made on whatever else that name holds."""
    tracer, site = request.tracer, request.site
    alias = site.receiver
    if site.api is not Api.CHAT or alias is site.resource:
        return
    if may_be_a_twin(tracer, alias, site.resource):
        reason = "This may also be another mention of the module's `completions`, which need not move with it."
        yield Hold(alias, reason, "Write `openai.chat.completions` out at the call.")
    yield from (Provides(_IsResource(value, request.node)) for value in tracer.origins(site.resource))
    for value in tracer.origins(alias):
        made = node_of(value) or alias
        if constant(value) is not None and (made.module is alias.module or not tracer.in_tests(made)):
            why = "The call may also be made on this, which would not understand its new form."
            yield Requires(_IsResource(value, request.node), made, why, "Give each its own call, or pass --bridge.")


def _realigned(request: Request) -> list[Edit]:
    """Arguments that line up under the opening parenthesis follow it to the left."""
    call, site = request.node, request.site
    arguments = call.all("args")
    if site.route or not arguments or starts_line(arguments[0]) or is_multiline(site.method):
        return []
    column = arguments[0].start - line_start(call.module.source.text, call.start)
    if not any(starts_line(argument) and indentation(argument) == " " * column for argument in arguments):
        return []
    shift = site.resource.end - site.client.hi - len(".responses")
    moved = Span(site.method.hi, call.end, (" " * column, " " * (column - shift)))
    return [Splice(call, moved.start, moved.end, (moved,), layer=Layer.REARRANGE)]


@rule.setting(*UNCHANGED)
def same_keyword(keyword: Keyword) -> Steps:
    if floor := keyword_floor(keyword.key, in_helper=keyword.request.parses):
        yield Rewrite(keyword.node, "", [], floor=floor)
    else:
        yield Keep()
