from migrator.rule import Example, Rule, Steps
from migrator.rule.edit import Layer, add_pair, wrap
from migrator.rule.spec import field_of, values_of

from .support.call import CALL, Call
from .support.inputs import Sent
from .support.names import listed

rule = Rule(
    "RM552",
    "bare-tool-choice",
    "`tool_choice` is a tool's bare name",
    """
    As a string it can only be `none`, `auto` or `required`. One tool is chosen with a dict that has its `type`, and a
    function's `name`. `fix` writes that dict for a tool that the call offers.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        client.responses.create(
            model="gpt-5.5", input="Time?", tools=tools, tool_choice="clock", store=False
        )
        """,
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        client.responses.create(
            model="gpt-5.5",
            input="Time?",
            tools=tools,
            tool_choice={"type": "function", "name": "clock"},
            store=False,
        )
        """,
    ),
)

_MODES = values_of(field_of(["responses.create"], "tool_choice"))
_HOSTED = values_of(field_of(["ToolChoiceTypesParam"], "type"))


@rule.on(CALL)
def choice(call: Call) -> Steps:
    for given in call.given("tool_choice") if call.has_openais_api else []:
        if (name := given.string) and name not in _MODES:
            yield from _bare_name(call, given, name)
        elif given.entries and given.known.keys == {"name"}:
            is_certain = given.items and given.only("name") in _functions(call)
            edits = [add_pair(given.node, "type", '"function"')] if is_certain else []
            yield from given.repair("The tool choice has no `type`", 'add `"type": "function"`', edits)


def _bare_name(call: Call, given: Sent, name: str) -> Steps:
    opening = ""
    if name in _functions(call):
        opening = '{"type": "function", "name": '
    elif name in _HOSTED and any(tool.only("type") == name for tool in call.tools):
        opening = '{"type": '
    is_certain = opening and len(call.tracer.origins(given.given)) == 1
    edits = [wrap(given.given, [opening], ["}"], layer=Layer.ENCLOSE)] if is_certain else []
    remedy = f'write `{opening}"{name}"}}`' if opening else f"write {listed(_MODES)}, or a dict with `type` and `name`"
    yield from given.repair(f"`{name}` is no tool choice", remedy, edits, at=given.keyword.holder)


def _functions(call: Call) -> set[str]:
    return {tool.only("name") for tool in call.tools if tool.only("type") == "function"}
