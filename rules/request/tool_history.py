from migrator.rule import Built, Example, Rewrite, Rule, Shape, Steps
from migrator.rule.edit import (
    Edit,
    Part,
    each_after,
    indent_step,
    indentation,
    is_multiline,
    rename,
    replace,
    starts_line,
)
from migrator.rule.syntax import Node, passed_to
from migrator.rule.trace import may_have_effect, position

from ..mocks.support.survey import survey_for

rule = Rule(
    "RM214",
    "tool-history",
    "An assistant message with `tool_calls` is written out",
    """
    In Responses each call is a `function_call` item of its own, after the assistant's text if there is any.

    Where the text or the list of calls is known only at run time, or a test mocks the call, the history keeps its Chat
    shape and is converted at the call.
    """,
    Example(
        """
        messages = [
            {"role": "user", "content": "What time is it?"},
            {
                "role": "assistant",
                "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}],
            },
            {"role": "tool", "tool_call_id": "c1", "content": "noon"},
        ]
        reply = client.chat.completions.create(model="gpt-5.5", messages=messages)
        print(reply.choices[0].message.content)
        """,
        """
        messages = [
            {"role": "user", "content": "What time is it?"},
            {"type": "function_call", "call_id": "c1", "name": "clock", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c1", "output": "noon"},
        ]
        reply = client.responses.create(model="gpt-5.5", input=messages, store=False)
        print(reply.output_text)
        """,
    ),
)

Item = list[Part]


@rule.builds(Shape.MESSAGE)
def assistant_calls(built: Built) -> Steps:
    fields = {key: entry.value for key, entry in (built.items or {}).items()}
    if fields.keys() - {"content"} != {"role", "tool_calls"} or fields["role"].string != "assistant":
        return
    said = _text_items(fields.get("content"))
    listed = fields["tool_calls"].children if fields["tool_calls"].kind == "List" else []
    calls = [_call_item(built, call) for call in listed]
    if said is None or not calls or not all(calls) or built.node is not built.given:
        return
    if survey_for(built.request).mocks[built.request]:
        return  # a test may look for a message by its place
    items = said + calls
    values = [part for item in items for part in item if isinstance(part, Node)]
    is_reordered = values != sorted(values, key=position)
    if is_reordered and sum(may_have_effect(built.tracer, value) for value in values) > 1:
        return
    if edits := _in_place(built.node, items):
        remedy = "make each call a `function_call` item"
        yield Rewrite(built.node, "Chat's `tool_calls` in a message", edits, remedy, resizes=len(items) > 1)


def _text_items(content: Node | None) -> list[Item] | None:
    """None if only a run can tell whether there is any text."""
    if content is None or content.constant in (None, ""):
        return []
    is_text = content.string or content.kind == "FormattedString"
    return [['{"role": "assistant", "content": ', content, "}"]] if is_text else None


def _call_item(built: Built, display: Node) -> Item:
    call = built.items_in(display) or {}
    if call.keys() != {"id", "type", "function"} or call["type"].value.string != "function":
        return []
    function = built.items_in(call["function"].value) or {}
    if function.keys() != {"name", "arguments"}:
        return []
    fields: Item = [', "name": ', function["name"].value, ', "arguments": ', function["arguments"].value]
    return ['{"type": "function_call", "call_id": ', call["id"].value, *fields, "}"]


def _in_place(message: Node, items: list[Item]) -> list[Edit]:
    holder, margin = message.parent, "\n" + indentation(message)
    if message.is_in("List", "elements"):
        return [replace(message, *_joined(items, f",{margin}" if starts_line(message) else ", "))]
    if not passed_to(message, "append"):
        return []
    if len(items) == 1:
        return [replace(message, *items[0])]
    parts = _joined(items, ", ")
    if is_multiline(message):
        inner = margin + indent_step(message.module)
        parts = [inner, *_joined(items, f",{inner}"), f",{margin}"]
    return [rename(holder.parent["func"], "extend"), replace(message, "[", *parts, "]")]


def _joined(items: list[Item], separator: str) -> list[Part]:
    return each_after(separator, items)[1:]
