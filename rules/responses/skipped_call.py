from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, comparison_of, frame_of, is_ruled_out, is_target, variable_of

from .support.call import CALL, Call
from .support.history import RESULTS, comes_with_all_output, makers_of, of_type
from .support.inputs import Sent
from .support.order import places_of
from .support.picks import is_pick, takes_one, way_back

rule = Rule(
    "RM640",
    "skipped-call",
    "Some of a reply's calls may get no result",
    """
    A reply can hold several calls, and the server refuses the next request unless each has its result. This fires
    where all of them are sent back, and the code answers only the first or the last, asks again after each, or skips
    a tool or a call that raised. It also fires where a global holds the `call_id`, since any other call overwrites
    that.
    """,
    Example(
        """
        tools = [{"type": "function", "name": name, "parameters": None, "strict": False} for name in ("date", "time")]
        history = [{"role": "user", "content": "Date and time?"}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        history += response.output
        calls = [item for item in response.output if item.type == "function_call"]
        if calls:
            history.append({"type": "function_call_output", "call_id": calls[0].call_id, "output": "12"})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        mended="""
        tools = [{"type": "function", "name": name, "parameters": None, "strict": False} for name in ("date", "time")]
        history = [{"role": "user", "content": "Date and time?"}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        history += response.output
        for call in [item for item in response.output if item.type == "function_call"]:
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": "12"})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
    ),
    Severity.WARNING,
)

_ANSWER_ALL = "Answer every call before the next request, or pass `parallel_tool_calls=False`."


@rule.on(CALL)
def results(call: Call) -> Steps:
    sends_all = any(map(comes_with_all_output, call.replayed)) or bool(call.keywords("conversation") or call.earlier)
    for result in of_type(call, *RESULTS):
        for entry in result.known.named("call_id"):
            if not call.outputs.pieces_at(entry.value, ResultPart.CALL_ID):
                continue
            makers, way = makers_of(call, *call.tracer.origins(entry.value)), way_back(call, entry.value)
            picks = [node for node in way if is_pick(call, node)]
            if any(_is_global_set_elsewhere(node, result) for node in way):
                yield Hold(entry.value, "A global holds only the latest `call_id`", "Pass the id along with its call.")
            elif sends_all and picks:
                if any(map(_may_call_several, makers)) and all(_is_one_only(call, pick, result) for pick in picks):
                    yield Hold(entry.value, "Only one of the reply's calls is answered", _ANSWER_ALL)
                for handler in (one for pick in picks for one in _skipping_handlers(call, pick, result)):
                    yield Hold(handler, "A call whose tool raises gets no result", "Send the error as its result.")
                for name in (one for pick in picks for one in _forgotten(call, pick, makers)):
                    yield Hold(result.node, f"A call of `{name}` gets no result", "Answer each tool that is offered.")


def _is_global_set_elsewhere(node: Node, result: Sent) -> bool:
    is_set = node.kind == "Name" and is_target(node) and variable_of(node).scope.kind == "Module"
    return is_set and frame_of(node) not in (node.module.root, frame_of(result.node))


def _may_call_several(maker: Call) -> bool:
    is_named = any(choice.only("type") in ("function", "custom") for choice in maker.given("tool_choice"))
    is_parallel = all(value is True for value in maker.request.literals("parallel_tool_calls"))
    return is_parallel and not is_named and not maker.request.entries.gaps


def _is_one_only(call: Call, pick: Node, result: Sent) -> bool:
    if not pick.is_in("For", "target"):
        return takes_one(pick)
    loop = pick.parent
    inside = [place for place in places_of(call.tracer, result.node) if loop.contains(place)]
    if not inside:
        return True
    is_over_events = any(use.node is pick for other in call.review.calls for use in other.uses(ResultPart.EVENT))
    leaves = all(place.statement.siblings[-1].is_a("Break", "Return") for place in inside)
    return leaves or (loop.contains(call.node) and not is_over_events)


def _skipping_handlers(call: Call, pick: Node, result: Sent) -> list[Node]:
    """The `except` clauses in the loop over the calls after which the call has no result."""
    loop, found = pick.parent, []
    if loop.kind != "For" or not loop.contains(result.given):
        return []
    places = [item.given for item in call.items if item.only("type") in RESULTS]
    for handler in (node for node in loop.walk() if node.kind == "ExceptHandler"):
        last = handler.all("body")[-1]
        is_tried = any(statement.contains(result.given) for statement in handler.parent.all("body"))
        is_skipped = last.kind == "Continue" or (is_tried and not last.is_a("Raise", "Return"))
        if is_skipped and not any(map(handler.contains, places)):
            found.append(handler.get("type") or handler)
    return found


def _forgotten(call: Call, pick: Node, makers: list[Call]) -> list[str]:
    """The tools that a loop never names, though it gives results only to those that it does."""
    loop = pick.parent
    names = {field.node for maker in makers for _, field in maker.reads(ResultPart.ITEM, "name")}

    def for_another_tool(test: Node) -> bool | None:
        compared = comparison_of(test["left"]) if test.kind == "Comparison" and test["left"] in names else None
        return compared.operator == "NotEqual" if compared and compared.other.string else None

    results = [item.given for item in call.items if item.only("type") in RESULTS]
    if loop.kind != "For" or not all(loop.contains(one) and is_ruled_out(one, for_another_tool) for one in results):
        return []
    offered = (tool.only("name") for maker in makers for tool in maker.tools if tool.only("type") == "function")
    return [name for name in offered if isinstance(name, str) and name not in loop.strings]
