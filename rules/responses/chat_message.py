from migrator.rule import Example, Hold, Keyword, Rule, Shape, Steps
from migrator.rule.calls import is_absent
from migrator.rule.edit import Edit, rename

from .support.call import CALL, Call
from .support.inputs import Sent

rule = Rule(
    "RM508",
    "chat-message",
    "A message sent to Responses has Chat's shape",
    """
    Responses has no role `tool`, and refuses `tool_calls` and `name` in a message. A tool's result is a
    `function_call_output` item, and each call is a `function_call` item of its own. Where a message cannot be
    rewritten in place, the generated `to_input` converts the history at the call.

    A speaker's `name` goes only with `--drop name`.
    """,
    Example(
        """
        history = [
            {"type": "function_call", "call_id": "call_1", "name": "clock", "arguments": "{}"},
            {"role": "tool", "tool_call_id": "call_1", "content": "noon"},
        ]
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        """
        history = [
            {"type": "function_call", "call_id": "call_1", "name": "clock", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1", "output": "noon"},
        ]
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
    ),
)

_RESULT_KEYS = {"tool_call_id": "call_id", "content": "output"}


@rule.on(CALL)
def messages(call: Call) -> Steps:
    for item in call.items:
        role, keys = item.only("role"), item.known.keys
        if role in ("tool", "function"):
            message, remedy = f"Responses has no role `{role}`", "make it a `function_call_output` item"
            yield from item.repair(message, remedy, *_as_output(item), adapter=_adapter(item))
        elif item.only("type") == "function_call_output":
            for entry in item.known.named(*_RESULT_KEYS):
                name = _RESULT_KEYS[entry.key]
                edits = [] if name in keys else [rename(entry.name, name)]
                message = f"A `function_call_output` has no `{entry.key}`"
                yield from item.repair(message, f"rename it to `{name}`", edits, at=entry.holder)
        elif "role" in keys and item.constants("type") <= {"message"}:
            yield from _extra_keys(call, item)


def _adapter(item: Sent) -> str:
    return "to_input" if item.known.keys <= {"role", "content", "tool_calls", "tool_call_id"} else ""


def _as_output(item: Sent) -> tuple[list[Edit], Hold | None]:
    if item.only("role") == "function":
        return [], Hold(item.node, "The result needs the `call_id` of its call")
    return item.migrated(Shape.MESSAGE)


def _extra_keys(call: Call, item: Sent) -> Steps:
    for entry in item.known.named("tool_calls", "function_call", "tool_call_id", "name"):
        message = f"Responses refuses `{entry.key}` in a message"
        is_unset = all(map(is_absent, call.tracer.origins(entry.value)))
        removal = [Keyword(call.request, entry).removed()]
        if is_unset or (entry.key == "name" and "name" in call.request.settings.drop):
            yield from item.repair(message, "remove it", removal, at=entry.holder)
        elif entry.key == "name":
            yield from item.repair(message, "put it in the text, or pass --drop name to lose it", at=entry.holder)
        else:
            remedy = "replay the reply's `output`, or send each call and result as an item of its own"
            adapter = _adapter(item) if all(map(_is_chat_call, item.under("tool_calls", each=True))) else ""
            yield from item.repair(message, remedy, at=entry.holder, adapter=adapter)


def _is_chat_call(tool_call: Sent) -> bool:
    return "function" in tool_call.known.keys
