from typing import Any

from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.calls import is_absent
from migrator.rule.syntax import NOT_CONSTANT
from migrator.rule.trace import ITEM, Box

from .support.call import CALL, Call
from .support.inputs import Sent

rule = Rule(
    "RM523",
    "tool-not-offered",
    "`tool_choice` names a tool that is not offered",
    """
    The server refuses the request, as it does `required` with no tools. Tools are not inherited through
    `previous_response_id` or a conversation, so each call must list its own.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        choice = {"type": "function", "name": "get_time"}
        client.responses.create(model="gpt-5.5", input="Time?", tools=tools, tool_choice=choice, store=False)
        """,
        mended="""
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        choice = {"type": "function", "name": "clock"}
        client.responses.create(model="gpt-5.5", input="Time?", tools=tools, tool_choice=choice, store=False)
        """,
    ),
)

_BRING_MORE = ("mcp", "namespace", "tool_search", "additional_tools", "tool_search_output")


@rule.on(CALL)
def choice(call: Call) -> Steps:
    given = call.given("tool_choice")
    chosen = [one for choice in given for one in (choice, *choice.under("tools", each=True))]
    named = [(one, _names(one)) for one in chosen if one.only("type") in ("function", "custom")]
    offered = _offered(call) if named else None
    if offered is None:
        return
    for one, names in named:
        if one.is_sure and names and NOT_CONSTANT not in names and names.isdisjoint(offered):
            advice = "Add the tool to `tools`, or name one that is there."
            yield Hold(one.keyword.holder, f"`{min(map(str, names))}` is not among the call's tools", advice)


@rule.on(CALL)
def required(call: Call) -> Steps:
    given = call.given("tool_choice")
    if given and all(one.node.string == "required" for one in given) and not call.tools and _offered(call) == set():
        yield Hold(
            given[0].keyword.holder,
            "A tool is required, and none is offered",
            "Pass `tools`, or leave `tool_choice` out.",
        )


def _names(tool: Sent) -> set[Any]:
    return {name for one in (tool, *tool.under("function"), *tool.under("custom")) for name in one.constants("name")}


def _offered(call: Call) -> set[Any] | None:
    """None if we cannot tell them all."""
    tracer, names = call.tracer, set()
    if not call.lacks("functions", "extra_body", "prompt") or any(i.only("type") in _BRING_MORE for i in call.items):
        return None
    for given in (given for given in call.given("tools") if not is_absent(given.value)):
        if not isinstance(given.value, Box):
            return None
    for entry in call.request.entries.named("tools"):
        boxes = (value for value in tracer.origins(entry.value) if isinstance(value, Box))
        if {value for box in boxes for value in tracer.contents(box, ITEM)} - {tool.value for tool in call.tools}:
            return None
    for tool in call.tools:
        kind = tool.only("type")
        own = _names(tool) or ({NOT_CONSTANT} if kind in ("function", "custom") else set())
        if tool.known.gaps or not isinstance(kind, str) or kind in _BRING_MORE or NOT_CONSTANT in own:
            return None
        names |= own
    return names
