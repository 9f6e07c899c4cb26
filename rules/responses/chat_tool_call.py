from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.edit import replace, restring
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, comparison_of, field_read
from migrator.rule.trace import How

from .support.call import CALL, Call
from .support.guards import strings_in

rule = Rule(
    "RM513",
    "chat-tool-call",
    "An output item is read as a Chat tool call",
    """
    A call's `name` and `arguments` are on the item itself, not under `function`. Its type is `function_call`, so a
    comparison with `"function"` is silently false.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        response = client.responses.create(model="gpt-5.5", input="Time?", tools=tools, store=False)
        for item in response.output:
            if item.type == "function":
                print(item.function.name)
        """,
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        response = client.responses.create(model="gpt-5.5", input="Time?", tools=tools, store=False)
        for item in response.output:
            if item.type == "function_call":
                print(item.name)
        """,
    ),
)

_FIELDS = ("name", "arguments", "parsed_arguments")
CHAT_TYPES = ("function", "tool_call", "tool_calls")


@rule.on(CALL)
def function(call: Call) -> Steps:
    for use, field in call.misreads(ResultPart.ITEM, "function", *_FIELDS):
        is_plain = field.spelling in (("key", "get") if use.dump else ("attribute", "getattr"))
        edits = [replace(field.node, use.node)] if is_plain and _only_fields_are_read(call, field.node) else []
        remedy = "read `name` and `arguments` from the item itself"
        yield Repair(field.node, "An output item has no `function`", edits, remedy, obstacle=call.mixed(use))
    for _, field in call.misreads(ResultPart.ITEM, "tool_calls", "type"):
        yield Repair(field.node, "An output item has no `tool_calls`", [], "take the `function_call` items of `output`")


def _only_fields_are_read(call: Call, function: Node) -> bool:
    uses = (later for later in call.tracer.uses(function) if later.how is not How.MOVED)
    return all(not later.within and (found := field_read(later.node)) and found.name in _FIELDS for later in uses)


@rule.on(CALL)
def kind(call: Call) -> Steps:
    compared = [
        found
        for use, field in call.reads(ResultPart.ITEM, "type")
        if (found := comparison_of(field.node)) and call.outputs.is_sure(use.node)
    ]
    for found in compared:
        nearby = (other.other for other in compared if other.node.statement is found.node.statement)
        is_covered = any("function_call" in strings_in(call.tracer, other) for other in nearby)
        if found.other.string in CHAT_TYPES and found.operator in ("Equal", "NotEqual") and not is_covered:
            message = f"No output item has the type `{found.other.string}`"
            yield Repair(found.node, message, [restring(found.other, "function_call")], "compare with `function_call`")
