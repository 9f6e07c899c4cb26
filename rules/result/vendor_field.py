import re

from migrator.rule import Example, Hold, Request, Rule, Shape, Steps
from migrator.rule.calls import OPENAI_HOSTS, addresses, is_among, result_uses
from migrator.rule.spec import CHAT, DUMPS
from migrator.rule.syntax import Field, field_read, is_target
from migrator.rule.trace import is_inert, node_of

rule = Rule(
    "RM312",
    "vendor-field",
    "The code reads a field that another server adds to Chat's reply",
    """
    Some servers add fields such as `reasoning_content`, `citations` or `content_filter_results`, or a tool call's
    `extra_content`. Neither a Response nor anything rebuilt from one has them, so a read would crash or silently find
    nothing. It holds the call. With `--bridge`, requests to OpenAI's own server move, since it adds no such field, and
    all others stay on Chat.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(getattr(completion.choices[0].message, "reasoning_content", None))
        """,
    ),
)

_EXTENDED = (Shape.HELPER_EVENT, Shape.COMPLETION, Shape.CHOICE, Shape.REPLY, Shape.DELTA, Shape.USAGE)
_IN_CALLS = (Shape.TOOL_CALL, Shape.CALLED)
# Code that also reads other vendors' results asks for these, and finds none before or after.
_PROBED = (
    "content", "text", "message", "output", "output_text", "error", "input_tokens", "output_tokens", "type", "response",
    "close", "aclose",
)  # fmt: skip
_PROBED_IN_CALLS = ("name", "arguments", "args", "input", "call_id", "id", "type")
_WELL_KNOWN = (
    "reasoning", "reasoning_content", "reasoning_details", "model_extra", "search_results", "content_filter_results",
    "prompt_filter_results", "prompt_cache_hit_tokens", "extra_content", "thought_signature",
)  # fmt: skip
_STAY = "Keep the call, with `# migrate-ignore`, or do without the field."


@rule.rewrites_call
def reads_only_chats_fields(request: Request) -> Steps:
    tracer = request.tracer
    for found in vendor_reads(request):
        hosts = [addresses(tracer, client) for client in request.clients]
        may_be_openai = any(not own or any(not a.host or is_among(a, OPENAI_HOSTS) for a in own) for own in hosts)
        reason = f"`{found.name}` is not one of Chat's fields, so nothing in Responses stands for it."
        way_forward = "Do without the field, or pass --bridge." if may_be_openai else _STAY
        yield Hold(found.node, reason, way_forward, can_bridge=may_be_openai)


@rule.bridges_call
def may_be_openais(request: Request) -> Steps:
    yield from (step for step in reads_only_chats_fields(request) if isinstance(step, Hold) and not step.can_bridge)


def vendor_reads(request: Request) -> list[Field]:
    if not request.site.call or request.site.accessor:
        return []
    uses = list(result_uses(request))
    ours = {source.node for _, source in uses}
    reads = []
    for use, source in uses:
        found = field_read(use.node) if source.shape in (*_EXTENDED, *_IN_CALLS) and not use.within else None
        probed = _PROBED_IN_CALLS if source.shape in _IN_CALLS else _PROBED
        if found is None or found.name in (*CHAT[source.shape], *probed, *DUMPS) or _is_the_programs_own(found):
            continue
        is_method = found.spelling == "attribute" and found.node.is_in("Call", "func")
        # Where other values arrive too, an unknown name is taken to be theirs.
        makers = (node_of(value) for value in request.tracer.origins(use.node) if not is_inert(value))
        is_ours = all(maker and (maker in ours or request.requests.at(maker)) for maker in makers)
        if not is_method and (is_ours or found.name in _WELL_KNOWN):
            reads.append(found)
    return reads


def _is_the_programs_own(found: Field) -> bool:
    nodes = found.node.module.nodes_near(re.escape(found.name))
    keys = (node.parent for node in nodes if node.role == "slice" and node.string == found.name)
    stores = (*found.node.module.attributes[found.name], *keys)
    return found.name.startswith("_") or any(is_target(node) and node["value"].dotted != "self" for node in stores)
