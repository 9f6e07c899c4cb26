from collections.abc import Iterator

from migrator.api.methods import DUMPS
from migrator.index.contexts import Field, field_read
from migrator.index.scopes import is_target
from migrator.index.tree import Node
from migrator.rule import Example, Hold, Request, Rule, Steps
from migrator.trace.tracer import Tracer
from migrator.trace.values import ITEM, Slots

rule = Rule(
    "RM312",
    "vendor-field",
    "The code reads a field that another server adds to Chat's reply",
    """
    Some servers add fields such as `reasoning_content`, `citations` or `content_filter_results`. Neither a
    Response nor anything rebuilt from one has them, so a read would crash or silently find nothing. It holds the
    call, from the bridge too.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(getattr(completion.choices[0].message, "reasoning_content", None))
        """,
    ),
)

# Chat's own fields, for whole replies and chunks alike, and which of these objects each one leads to.
_FIELDS = {
    "completion": "choices usage id model object created service_tier system_fingerprint metadata moderation",
    "choices": "message delta index finish_reason logprobs",
    "message": "role content refusal annotations audio tool_calls function_call parsed",
    "usage": "prompt_tokens completion_tokens total_tokens prompt_tokens_details completion_tokens_details",
}
_LEADS_TO = {"choices": "choices", "message": "message", "delta": "message", "usage": "usage"}
# Code that also reads other vendors' results asks for these, and finds none before or after.
_PROBED = ("content", "text", "message", "output", "output_text", "error", "input_tokens", "output_tokens", "type")


@rule.checks_call
def reads_only_chats_fields(request: Request) -> Steps:
    if request.site.call and request.method != "stream" and not request.site.accessor:
        tracer = request.tracer
        for within in ((), (ITEM,)):  # a whole reply, or a stream's chunks
            for found in _foreign_fields(tracer, request.node, within, "completion", set()):
                reason = f"`{found.name}` is not one of Chat's fields, so nothing in Responses stands for it."
                yield Hold(found.node, reason, "Keep the call, with `# migrate-ignore`, or do without the field.")


def _foreign_fields(tracer: Tracer, made: Node, within: Slots, kind: str, seen: set[Node]) -> Iterator[Field]:
    for use in tracer.uses(made, within):
        found = field_read(use.node) if not use.within else None
        if found is None or found.node in seen:
            continue
        seen.add(found.node)
        is_method = found.spelling == "attribute" and found.node.is_in("Call", "func")
        if found.name in _FIELDS[kind].split():
            if inner := _LEADS_TO.get(found.name):
                yield from _foreign_fields(tracer, found.node, (ITEM,) * (inner == "choices"), inner, seen)
        elif is_method and found.name in DUMPS:
            yield from _foreign_fields(tracer, found.node.parent, (), kind, seen)
        elif not (is_method or found.name in (*_PROBED, *DUMPS, "response", "close") or _is_the_programs_own(found)):
            yield found


def _is_the_programs_own(found: Field) -> bool:
    keys = (node.parent for node in found.node.module.nodes if node.role == "slice" and node.string == found.name)
    stores = (*found.node.module.attributes.get(found.name, []), *keys)
    return found.name.startswith("_") or any(is_target(node) and node["value"].dotted != "self" for node in stores)
