from collections.abc import Iterator

from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import NOT_CONSTANT, Node, conditions, frame_of, is_in_try, variable_of
from migrator.rule.trace import position

from .support.call import CALL, Call
from .support.history import makers_of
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
    if not _may_answer_in_words(call) or call.tracer.in_tests(call.node):
        return
    items = (use.node for use, _ in call.reads(ResultPart.ITEM, "name", "arguments", "parsed_arguments", "call_id"))
    # A helper may be given forced replies too.
    free = (item for item in items if all(map(_may_answer_in_words, makers_of(call, *call.tracer.origins(item)))))
    first: dict[Node, Node] = {}  # in each function
    for risk in sorted((risk for item in free for risk in _risks(call, item)), key=position):
        if not any(_is_guarded(call, place) for place in _places(call, risk)):
            first.setdefault(frame_of(risk), risk)
    advice = 'Test that there is one, or pass `tool_choice="required"`.'
    yield from (Hold(risk, "The model may answer without a tool call", advice) for risk in first.values())


def _may_answer_in_words(call: Call) -> bool:
    is_free = all(choice in (None, "auto") for choice in call.request.literals("tool_choice"))
    return is_free and call.offers_functions and not call.request.entries.gaps


def _risks(call: Call, item: Node) -> Iterator[Node]:
    """Where code that reads this item fails if there is no call."""
    for pick in (node for node in way_back(call, item) if is_pick(call, node)):
        # `output-index` reports an index into `output` itself.
        is_direct = pick.kind == "Subscript" and call.outputs.pieces_at(pick["value"], ResultPart.OUTPUT)
        is_after_its_loop = (
            pick.is_in("For", "target") and pick.parent.end <= item.start and frame_of(pick) is frame_of(item)
        )
        if None in call.tracer.constants(item) or is_after_its_loop:
            yield item
        elif takes_one(pick) and not is_direct:
            yield pick
        elif pick.is_in("For", "target") and item.statement.kind == "Assign" and not pick.parent.get("orelse"):
            yield from _reads_after(pick.parent, item.statement["target"])


def _reads_after(loop: Node, name: Node) -> list[Node]:
    """The first read, after a loop, of a variable that only this loop sets."""
    if name.kind != "Name" or variable_of(name).definitions != [name]:
        return []
    return [read for read in variable_of(name).reads if read.start >= loop.end and frame_of(read) is frame_of(loop)][:1]


def _places(call: Call, node: Node) -> list[Node]:
    return [place for place in places_of(call.tracer, node) if place not in places_of(call.tracer, call.node)]


def _is_guarded(call: Call, node: Node) -> bool:
    """Any test since the call counts, but for one of the status."""
    tests = (test for test, _ in conditions(node) if test.constant is NOT_CONSTANT)
    return is_in_try(node) or any(not test.mentions("status", "__name__") for test in tests)
