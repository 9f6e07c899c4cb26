from migrator.rule import Example, Hold, Repair, Rule, Shape, Steps
from migrator.rule.edit import Edit, lifted, replace, wrap
from migrator.rule.syntax import conditions, field_read, frame_of, is_in_try
from migrator.rule.trace import Box

from ..request.tools import FUNCTION_KEYS
from .support.call import CALL, Call
from .support.inputs import Sent, edits_among

rule = Rule(
    "RM506",
    "nested-tool",
    "A tool or tool choice sent to Responses is nested",
    """
    Responses wants `name` and the schema beside `type`, not under `function`. `pydantic_function_tool` gives the
    nested shape too, and only `parse` and `stream` convert it. `fix` moves the items up, and leaves `strict` as you
    wrote it. Code that still reads `tool["function"]` from a flat tool raises.
    """,
    Example(
        """
        clock = {"type": "function", "function": {"name": "clock", "parameters": None, "strict": False}}
        client.responses.create(model="gpt-5.5", input="Time?", tools=[clock], store=False)
        """,
        """
        clock = {"type": "function", "name": "clock", "parameters": None, "strict": False}
        client.responses.create(model="gpt-5.5", input="Time?", tools=[clock], store=False)
        """,
    ),
)

_KEYS = {"function": FUNCTION_KEYS, "custom": ({"name"}, {"description", "format"})}
_REMEDY = "move its items up a level"


@rule.on(CALL)
def tools(call: Call) -> Steps:
    # The adapter writes `strict` where it is left out, and that is the author's choice.
    sets_strict = all("strict" in inner.known.keys for tool in call.tools for inner in tool.under("function"))
    for tool in call.tools:
        kind = tool.only("type")
        if kind in _KEYS and kind in tool.known.keys:
            edits, obstacle = _flattened(tool, kind)
            if kind == "custom" and ("grammar" in tool.node.strings or _has_computed_format(tool)):
                obstacle = Hold(tool.node, "Its format may be nested too")
            message = f"The tool is nested under `{kind}`"
            yield from tool.repair(message, _REMEDY, edits, obstacle, adapter="to_tools" * sets_strict)
        elif call.request.method == "create" and _is_from_pydantic(tool):
            message = "`pydantic_function_tool` gives Chat's nested tool"
            edits, obstacle = tool.migrated(Shape.TOOL)
            if obstacle:  # an SDK that lacks the newer helper
                edits, obstacle = [wrap(tool.node, ['{"type": "function", **'], ['["function"]}'])], None
            yield from tool.repair(message, "give Responses the flat tool", edits, obstacle)


def _has_computed_format(tool: Sent) -> bool:
    return any(entry.value.kind != "Dict" for inner in tool.under("custom") for entry in inner.known.named("format"))


def _flattened(tool: Sent, kind: str) -> tuple[list[Edit], Hold | None]:
    """A `strict` beside `type` did nothing on Chat, and is where Responses wants it."""
    is_twice = any("strict" in inner.known.keys for inner in tool.under(kind))
    in_place = [entry.holder for entry in tool.known.named("strict") if not is_twice]
    steps = lifted(tool, kind, *_KEYS[kind], {})
    return edits_among(step for step in steps if not (isinstance(step, Hold) and step.node in in_place))


def _is_from_pydantic(tool: Sent) -> bool:
    is_call = tool.node is tool.value and tool.node.kind == "Call"
    return is_call and tool.tracer.outside_names(tool.node["func"]) == ["openai.pydantic_function_tool"]


@rule.on(CALL)
def choice(call: Call) -> Steps:
    for given in call.given("tool_choice"):
        for one in (given, *given.under("tools", each=True)):
            kind = one.only("type")
            if kind in (*_KEYS, "allowed_tools") and kind in one.known.keys:
                edits, obstacle = edits_among(lifted(one, kind, {"name"}, set(), {})) if kind in _KEYS else ([], None)
                message = f"The tool choice is nested under `{kind}`"
                yield from one.repair(message, _REMEDY, edits, obstacle, adapter="to_tool_choice")


@rule.on(CALL)
def nested_reads(call: Call) -> Steps:
    flat = [tool for tool in call.tools if tool.only("type") == "function" and "function" not in tool.known.keys]
    for node in (use.node for tool in flat for use in call.tracer.uses(tool.node) if not use.within):
        field = field_read(node)
        if not field or (field.name, field.spelling) != ("function", "key") or is_in_try(node):
            continue
        others = set(call.tracer.origins(node)) - {tool.value for tool in flat}
        is_tested = any(part.is_same_as(node) for test, _ in conditions(node) for part in test.walk())
        # Unseen tools may be nested, but in the call's own function they would be refused.
        is_near = frame_of(node) is frame_of(call.node) and not any(isinstance(other, Box) for other in others)
        if not is_tested and (not others or is_near):
            edits = [] if others else [replace(field.node, node)]
            yield Repair(field.node, "This tool is flat, and has no `function`", edits, "use the tool itself")
