from migrator.rule import Example, Rule, Steps
from migrator.rule.calls import Entry, dict_entries, is_absent
from migrator.rule.edit import Imported, Part, wrap
from migrator.rule.syntax import NOT_CONSTANT, Node, builtin_call, is_target, variable_of
from migrator.rule.trace import ITEM, Box, Instance, Value, constant, outside_bases

from .support.call import CALL, Call

rule = Rule(
    "RM509",
    "tool-output",
    "A tool's output is no string or list of parts",
    """
    The server refuses a dict, a number or a list of data as `output`. Where the value is never text, `fix` sends
    it as JSON.
    """,
    Example(
        """
        history = [
            {"type": "function_call", "call_id": "call_1", "name": "weather", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1", "output": {"celsius": 21}},
        ]
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        """
        history = [
            {"type": "function_call", "call_id": "call_1", "name": "weather", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1", "output": dumps({"celsius": 21})},
        ]
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
    ),
)

_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_NUMBERS = ("len", "int", "float", "round", "sum")


@rule.on(CALL)
def outputs(call: Call) -> Steps:
    for item in call.items:
        is_result = item.only("type") in _OUTPUTS or item.only("role") == "tool"
        entries = item.known.named("output", "content") if is_result and item.is_sure else []
        for entry in () if any(_is_made_text(call, entry) for entry in entries) else entries:
            found = call.tracer.origins(entry.value)
            data = [value for value in found if _is_data(call, value)]
            if entry.value.constant is None or any(_gets_through(call, value, entry.value) for value in data):
                is_json = all(
                    (value in data and not isinstance(value, Instance)) or is_absent(value) for value in found
                )
                is_certain = is_json and not is_target(entry.value)
                edits = [wrap(entry.value, [*_dumps(entry.value), "("], [")"])] if is_certain else []
                yield from item.repair(rule.summary, "send it through `json.dumps`", edits, at=entry.holder)


def _is_made_text(call: Call, output: Entry) -> bool:
    """Whether the code encodes the output in place, as in `item["output"] = json.dumps(item["output"])`."""
    rereads = is_target(output.holder) and any(map(output.holder.is_same_as, output.value.walk()))
    return rereads and not any(_is_data(call, value) for value in call.tracer.origins(output.value))


def _is_data(call: Call, value: Value) -> bool:
    tracer = call.tracer
    if isinstance(value, Instance):
        return not outside_bases(tracer, value.cls)  # the SDK may know how to send another package's class
    if not isinstance(value, Box):
        return isinstance(constant(value), int | float) or (isinstance(value, Node) and _is_computed(value))
    if value.kind == "dict":
        return True
    for element in tracer.contents(value, ITEM):
        entries = dict_entries(tracer, [element], value.node)
        is_untyped_dict = entries.boxes and not entries.gaps and "type" not in entries.keys
        if is_untyped_dict or constant(element) not in (None, NOT_CONSTANT):
            return True
    return False


def _is_computed(node: Node) -> bool:
    is_arithmetic = node.kind == "BinaryOperation" and node.text in ("Subtract", "FloorDivide", "Power")
    return is_arithmetic or node.kind == "Comparison" or (node.kind == "Call" and node["func"].dotted in _NUMBERS)


def _gets_through(call: Call, value: Value, output: Node) -> bool:
    """Code that asks what the value is has a way to deal with it."""
    if isinstance(value, Instance):
        return len(call.tracer.origins(output)) == 1
    made = value.node if isinstance(value, Box) else value
    uses = call.tracer.walk(made, (), _is_asked_about) if isinstance(made, Node) else []
    return any(use.node is output for use in uses)


def _is_asked_about(node: Node) -> bool:
    return node.kind == "Name" and any(builtin_call(read, "isinstance", "type") for read in variable_of(node).reads)


def _imports_json(definition: Node) -> bool:
    return definition.parent.kind == "Import" and definition["name"].dotted == "json"


def _dumps(value: Node) -> list[Part]:
    found = value.module.member(value.module.root, "json")
    imports = found.definitions if found else []
    is_there = len(imports) == 1 and _imports_json(imports[0]) and imports[0].start < value.start
    is_shadowed = any(variable_of(node) is not found for node in value.module.names["json"])
    return ["json.dumps"] if is_there and not is_shadowed else [Imported("json", "dumps")]
