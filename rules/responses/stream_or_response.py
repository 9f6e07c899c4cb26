from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.syntax import Node, builtin_call

from .support.call import CALL, Call
from .support.misreads import is_of_the_other_result, lacking, raises
from .support.typed import RESPONSES, STREAMS

rule = Rule(
    "RM544",
    "stream-or-response",
    "A stream is read as a Response, or a Response as a stream",
    """
    With `stream=True` a call gives events, and the Response is `event.response` of the last one. Without it, a loop
    over the result gives pairs of field names and values. `responses.stream` gives its stream only to a `with`, and
    only that stream has `get_final_response()`.
    """,
    Example(
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", stream=True, store=False)
        print(response.output_text)
        """,
        mended="""
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(response.output_text)
        """,
    ),
)

_USE_THE_HELPER = "open `responses.stream(...)` in a `with`, and call `get_final_response()` on that"


@rule.on(CALL)
def fields(call: Call) -> Steps:
    for _, field, types in lacking(call):
        if not raises(field) or not is_of_the_other_result(types, field.name):
            continue
        if types <= RESPONSES:
            yield Repair(field.node, f"A Response is no stream, and has no `{field.name}`", [], "read it as it is")
            continue
        remedy = "leave `stream=True` out, or read `event.response` of the `response.completed` event"
        if "ResponseStream" in types:
            remedy = "read it from `get_final_response()`"
        elif field.name in ("get_final_response", "until_done"):
            remedy = _USE_THE_HELPER
        yield Repair(field.node, f"This stream has no `{field.name}`", [], remedy)


@rule.on(CALL)
def loops(call: Call) -> Steps:
    holders = call.typed.holders(call.request)
    for holder in filter(_is_used_as_a_stream, holders):
        types = call.typed.at(holder)
        if types and types <= RESPONSES:
            remedy = "pass `stream=True` for events, or loop over its `output` for items"
            yield Repair(holder, "A Response is no stream", [], remedy)
        elif types and types <= STREAMS and _is_never_opened(call, holder):
            yield Repair(holder, "`responses.stream` gives its events only inside a `with`", [], "open it in a `with`")


def _is_used_as_a_stream(node: Node) -> bool:
    is_looped = node.role == "iter" and node.parent["target"].kind == "Name"
    return is_looped or node.is_in("WithItem", "item") or bool(builtin_call(node, "next", "anext"))


def _is_never_opened(call: Call, holder: Node) -> bool:
    if call.request.method != "stream" or call.tracer.origins(holder) != [call.node]:
        return False
    return not any(use.node.is_in("WithItem", "item") for use in call.tracer.uses(call.node))
