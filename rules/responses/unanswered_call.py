from functools import partial

from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, answer_of, conditions, frame_of, is_ruled_out, is_tested

from .support.call import CALL, Call
from .support.guards import answer_for
from .support.history import CALLS, RESULTS, is_in_time, makers_of, may_have_type, may_send, of_type

rule = Rule(
    "RM581",
    "unanswered-call",
    "A tool call is sent back with no result",
    """
    Once the history has a `function_call`, the server refuses each request that lacks its `function_call_output`. The
    same goes for a reply that `previous_response_id` names. A result in a user's message does not count.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Time?"}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        history += response.output
        for item in response.output:
            if item.type == "function_call":
                history.append({"role": "user", "content": f"{item.name} says noon"})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        mended="""
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Time?"}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        history += response.output
        for item in response.output:
            if item.type == "function_call":
                history.append({"type": "function_call_output", "call_id": item.call_id, "output": "noon"})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
    ),
)

_ADVICE = "Answer each call with a `function_call_output` item that has its `call_id`."


@rule.on(CALL)
def replayed(call: Call) -> Steps:
    places = [item.node for item in of_type(call, *CALLS)]
    for item in call.replayed:
        makers = makers_of(call, item.value) if may_have_type(call, item, "function_call") else []
        keeping = [maker for maker in makers if not is_ruled_out(item.given, partial(_with_a_call, maker))]
        if any(_goes_on(maker, call) for maker in keeping) and is_in_time(call, item):
            places.append(item.given)
    if places and not may_send(call, *RESULTS):
        yield from (Hold(place, "The history gets tool calls, and never their results", _ADVICE) for place in places)


@rule.on(CALL)
def chained(call: Call) -> Steps:
    for maker in call.earlier:
        is_handed_on = maker.escapes(ResultPart.RESPONSE, ResultPart.ITEM)
        may_answer = is_handed_on or maker.reads(ResultPart.ITEM, "call_id", "id")
        is_unanswered = not may_answer or (call.earlier == [maker] and not may_send(call, *RESULTS))
        if is_unanswered and _goes_on(maker, call) and not any(item.only("type") in RESULTS for item in call.items):
            for entry in call.keywords("previous_response_id"):
                # After a tool's result the model usually answers, though it may call again.
                is_rare = bool(of_type(maker, *RESULTS)) and not maker.forces_a_tool
                yield Hold(entry.holder, "The earlier reply's tool calls get no results", _ADVICE, is_warning=is_rare)


def _goes_on(maker: Call, later: Call) -> bool:
    """Whether a reply may call a tool, and the program then makes the later call. A tool may also end the talk."""
    if not maker.offers_functions:
        return False
    tests_the_text = any(is_tested(use.node) for use in maker.uses(ResultPart.TEXT))
    if maker.forces_a_tool or not (maker.looks_at_items or tests_the_text) or _answers_with_a_message(maker, later):
        return True
    if frame_of(maker.node) is not frame_of(later.node):
        return False
    has_a_call, loop = partial(_with_a_call, maker), later.node.enclosing("For", "While")
    is_repeated = loop is not None and loop.contains(maker.node)
    code = (node for node in frame_of(later.node).walk() if node.start >= maker.node.end)
    between = (node for node in code if node.end <= later.node.start or (loop and is_repeated and loop.contains(node)))
    stops = any(_leaves(node, later.node) and not is_ruled_out(node, has_a_call) for node in between)
    tests = [
        (test, wanted) for test, wanted in conditions(later.node) if test.end > maker.node.end or test.parent is loop
    ]
    return not stops and all(answer_of(test, has_a_call) is wanted for test, wanted in tests)


def _answers_with_a_message(maker: Call, later: Call) -> bool:
    messages = [item.given for item in later.items if "role" in item.known.keys]
    for use, _ in maker.reads(ResultPart.ITEM, "name", "arguments"):
        loop, for_a_call = use.node.enclosing("For"), partial(answer_for, maker.tracer, holder=use.node, kind=CALLS[0])
        inside = [message for message in messages if loop and loop.contains(message) and not loop.contains(maker.node)]
        if any(not is_ruled_out(message, for_a_call) for message in inside):
            return True
    return False


def _leaves(node: Node, later: Node) -> bool:
    loop = node.enclosing("For", "While") if node.is_a("Break", "Continue") else None
    return node.is_a("Return", "Raise") or node.calls("exit") or (loop is not None and loop.contains(later))


def _with_a_call(maker: Call, test: Node) -> bool | None:
    """What a test gives after a reply with a call, if it asks only whether the list of calls is empty."""
    places = maker.outputs.results[maker.request].places
    is_the_list = any(use.node is test and use.within and source.shape is ResultPart.ITEM for use, source in places)
    return True if is_the_list or test.constant is True else None
