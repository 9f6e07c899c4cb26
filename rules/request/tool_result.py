from migrator.rule import Built, Example, Inspect, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.edit import Edit, Removal, restring
from migrator.rule.spec import Floor
from migrator.rule.trace import Box, may_have_effect

from .content_parts import unseen_parts

rule = Rule(
    "RM203",
    "tool-result",
    "A tool's result is a message with the role `tool`",
    """
    In Responses it is a `function_call_output` item, paired with its call by `call_id`. A `name` on it just goes.
    """,
    Example(
        """
        messages = [{"role": "user", "content": "What time is it?"}]
        tools = [{"type": "function", "function": {"name": "clock"}}]
        reply = client.chat.completions.create(model="gpt-5.5", messages=messages, tools=tools).choices[0].message
        messages.append(reply)
        for call in reply.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": "noon"})
        """,
        """
        messages = [{"role": "user", "content": "What time is it?"}]
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        reply = client.responses.create(model="gpt-5.5", input=messages, tools=tools, store=False)
        if reply.status == "failed":
            raise RuntimeError(reply.error)
        if reply.output and reply.output[-1].type != "reasoning":
            messages.extend(reply.output)
        tool_calls = [item for item in reply.output if item.type == "function_call"]
        for call in tool_calls:
            messages.append({"type": "function_call_output", "call_id": call.call_id, "output": "noon"})
        """,
    ),
)


@rule.builds(Shape.MESSAGE)
def tool_result(built: Built) -> Steps:
    items = built.items or {}
    if items.keys() - {"name"} != {"role", "tool_call_id", "content"} or items["role"].value.string != "tool":
        return
    if "name" in items and may_have_effect(built.tracer, items["name"].value):
        return
    if Trait.CUSTOM_TOOLS in built.request.traits:
        return  # only the call that it answers says whose output it is, so that is left to the adapter
    output = items["content"].value
    has_parts = any(isinstance(value, Box) and value.kind != "dict" for value in built.tracer.origins(output))
    if has_parts and not built.request.allows_sdk(Floor.LISTED_TOOL_OUTPUT):
        return
    edits: list[Edit] = [
        restring(items["role"].name, "type"),
        restring(items["role"].value, "function_call_output"),
        restring(items["tool_call_id"].name, "call_id"),
        restring(items["content"].name, "output"),
    ]
    if "name" in items:
        edits.append(Removal(items["name"].holder))
    floor = Floor.LISTED_TOOL_OUTPUT if has_parts else ""
    yield Rewrite(built.node, "Chat's `tool` message", edits, "make it a `function_call_output` item", floor)
    yield from unseen_parts(built, output)
    if has_parts:
        yield Inspect(output, Shape.PART, each=True)
