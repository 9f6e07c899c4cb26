from migrator.rule import Example, Hold, Rule, Steps

from .support.call import CALL, Call
from .support.guards import ANY_OTHER
from .support.history import CALLS, RESULTS, SERVER_STATE, is_in_time, may_have_type, may_send, of_type, sees_all_items
from .support.inputs import Sent

rule = Rule(
    "RM580",
    "orphan-item",
    "An item is sent without the one that it belongs to",
    """
    The server refuses a tool's result unless it has the call: earlier in `input`, or through `previous_response_id`
    or a conversation. It also refuses a reasoning item without the message or call that followed it.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Time?"}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        for item in response.output:
            if item.type == "function_call":
                history.append({"type": "function_call_output", "call_id": item.call_id, "output": "noon"})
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

_ADVICE = "Add the reply's whole `output` to the history"


@rule.on(CALL)
def results(call: Call) -> Steps:
    for item in of_type(call, *RESULTS):
        # A list that several calls share may hold the result only by the time of another one.
        if _lacks_calls(call) and all(map(_lacks_calls, _receivers(call, item))):
            advice = f"{_ADVICE} before the results, or pass `previous_response_id`."
            yield Hold(item.node, "The call that this result answers is never sent", advice)


def _lacks_calls(call: Call) -> bool:
    return call.lacks(*SERVER_STATE) and not may_send(call, *CALLS, "tool_search_call")


def _receivers(call: Call, item: Sent) -> list[Call]:
    return [other for other in call.review.calls if any(one.value == item.value for one in of_type(other, *RESULTS))]


@rule.on(CALL)
def reasoning(call: Call) -> Steps:
    kept = [item for item in call.replayed if may_have_type(call, item, "reasoning")]
    if kept and call.goes_to_openai and not any(_may_follow(call, item) for item in call.items):
        for item in kept:
            if sees_all_items(call) and is_in_time(call, item):
                yield Hold(item.given, "Reasoning is sent without the item that followed it", f"{_ADVICE}.")


def _may_follow(call: Call, item: Sent) -> bool:
    """A message that was rebuilt without its id does not count."""
    is_bare_message = "role" in item.known.keys and "id" not in item.known.keys and not item.known.gaps
    return not is_bare_message and any(may_have_type(call, item, kind) for kind in (*CALLS, "message", ANY_OTHER))
