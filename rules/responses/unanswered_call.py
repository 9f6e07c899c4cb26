from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import frame_of

from .support.call import CALL, Call
from .support.guards import may_be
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
        is_a_call = may_have_type(call, item, "function_call")
        if is_a_call and any(_goes_on(maker, call) for maker in makers_of(call, item.value)) and is_in_time(call, item):
            places.append(item.given)
    if places and not may_send(call, *RESULTS):
        yield from (Hold(place, "The history gets tool calls, and never their results", _ADVICE) for place in places)


@rule.on(CALL)
def chained(call: Call) -> Steps:
    for maker in call.earlier:
        may_answer = maker.reads(ResultPart.ITEM, "call_id", "id") or maker.escapes(
            ResultPart.RESPONSE, ResultPart.ITEM
        )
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
    if maker.forces_a_tool or not maker.looks_at_items:
        return True
    reads = [use.node for use, _ in maker.reads(ResultPart.ITEM, "type", "name", "arguments")]
    handling = [node for node in reads if not may_be(maker.tracer, node, "message") or node.parent.text != "type"]
    loops = [loop for node in handling if (loop := node.enclosing("For")) and not loop.contains(maker.node)]
    if any(loop.contains(item.given) for loop in loops for item in later.items if "role" in item.known.keys):
        return True
    code = (node for frame in set(map(frame_of, reads)) for node in frame.walk())
    can_stop = any(node.is_a("Break", "Continue", "Return", "Raise") or node.calls("exit") for node in code)
    return bool(handling) and not can_stop and not later.node.enclosing("If")
