from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.edit import Edit, replace, restring
from migrator.rule.syntax import conditions

from .support.call import CALL, Call
from .support.inputs import Sent

rule = Rule(
    "RM505",
    "assistant-input-text",
    "The assistant's text is an `input_text` part",
    """
    The SDK's types allow it, and the server refuses it, as it does Chat's `text`. A lone part becomes a string,
    which every server takes. One of several becomes `output_text`.
    """,
    Example(
        """
        history = [
            {"role": "assistant", "content": [{"type": "input_text", "text": "Hello."}]},
            {"role": "user", "content": "Say that in French."},
        ]
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        """
        history = [
            {"role": "assistant", "content": "Hello."},
            {"role": "user", "content": "Say that in French."},
        ]
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
    ),
)


@rule.on(CALL)
def parts(call: Call) -> Steps:
    for part in call.parts:
        kind, owner = part.only("type"), part.owner
        if owner is None or kind not in ("input_text", "text"):
            continue
        message = f"Responses refuses `{kind}` from the assistant"
        if owner.only("role") == "assistant":
            is_shared = any(other.value == part.value and not _is_the_assistants(other) for other in call.parts)
            obstacle = Hold(part.node, "Other messages have this part too") if is_shared else None
            yield from part.repair(message, *_mended(part, owner), obstacle)
        elif kind == "input_text" and _serves_every_role(part, owner):
            yield from part.repair(message, "use `output_text` where the role is `assistant`")


def _mended(part: Sent, message: Sent) -> tuple[str, list[Edit]]:
    items, holder = part.items or {}, part.node.parent
    is_alone = holder.children == [part.node] and holder.parent.parent is message.node
    if is_alone and items.keys() == {"type", "text"}:
        return "give the text itself", [replace(holder, items["text"].value)]
    is_literal = "type" in items and items["type"].value.string
    return "make it `output_text`", [restring(items["type"].value, "output_text")] if is_literal else []


def _is_the_assistants(part: Sent) -> bool:
    return part.owner is not None and part.owner.only("role") == "assistant"


def _serves_every_role(part: Sent, message: Sent) -> bool:
    """Whether one display, under no condition, makes this part for the assistant among others."""
    is_plain = message.node.contains(part.node) and not any(conditions(part.node))
    return is_plain and "assistant" in message.constants("role")
