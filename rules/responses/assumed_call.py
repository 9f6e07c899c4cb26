from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import NOT_CONSTANT, Node, conditions, is_in_try

from .support.call import CALL, Call
from .support.order import places_of
from .support.picks import is_pick, takes_one, way_back

rule = Rule(
    "RM641",
    "assumed-call",
    "The reply is taken to hold a tool call",
    """
    Unless `tool_choice` forces a tool, the model may answer in words or ask a question. Code that takes the first call
    with no test then raises.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        response = client.responses.create(model="gpt-5.5", input="Time?", tools=tools, store=False)
        call = next(item for item in response.output if item.type == "function_call")
        print(call.arguments)
        """,
        mended="""
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        response = client.responses.create(model="gpt-5.5", input="Time?", tools=tools, store=False)
        call = next((item for item in response.output if item.type == "function_call"), None)
        print(call.arguments if call else response.output_text)
        """,
    ),
    Severity.WARNING,
)


@rule.on(CALL)
def picks(call: Call) -> Steps:
    is_free = all(choice in (None, "auto") for choice in call.request.literals("tool_choice"))
    if not call.offers_functions or not is_free or call.request.entries.gaps or call.tracer.in_tests(call.node):
        return
    for use, _ in call.reads(ResultPart.ITEM, "name", "arguments", "parsed_arguments", "call_id"):
        way = way_back(call, use.node)
        for pick in (node for node in way if is_pick(call, node)):
            # `output-index` reports an index into `output` itself.
            is_direct = pick.kind == "Subscript" and call.outputs.pieces_at(pick["value"], ResultPart.OUTPUT)
            may_be_none = None in call.tracer.constants(use.node)
            risks = [node for node in way if node.role != "target"][:1] if may_be_none else [pick]
            is_assumed = (takes_one(pick) and not is_direct) or may_be_none
            if is_assumed and not any(_is_guarded(call, place) for node in risks for place in _places(call, node)):
                advice = 'Test that there is one, or pass `tool_choice="required"`.'
                yield Hold(pick if takes_one(pick) else use.node, "The model may answer without a tool call", advice)


def _places(call: Call, node: Node) -> list[Node]:
    return [place for place in places_of(call.tracer, node) if place not in places_of(call.tracer, call.node)]


def _is_guarded(call: Call, node: Node) -> bool:
    """Any test since the call counts, but for one of the status."""
    tests = (test for test, _ in conditions(node) if test.constant is NOT_CONSTANT)
    return is_in_try(node) or any(not test.mentions("status", "__name__") for test in tests)
