from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import conditions

from .support.call import CALL, Call
from .support.guards import ANY_OTHER, has_fallback, may_be

rule = Rule(
    "RM516",
    "delta-fields",
    "`name` or `call_id` is read from an arguments event",
    """
    The `response.function_call_arguments` events carry only the arguments, `item_id` and `output_index`. The
    call's name and id are on `event.item` of `response.output_item.added`, and `response.output_item.done` has the
    whole call.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        for event in client.responses.create(model="gpt-5.5", input="Time?", tools=tools, stream=True, store=False):
            if event.type == "response.function_call_arguments.delta":
                print(event.name, event.delta)
        """,
        mended="""
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        for event in client.responses.create(model="gpt-5.5", input="Time?", tools=tools, stream=True, store=False):
            if event.type == "response.output_item.done" and event.item.type == "function_call":
                print(event.item.name, event.item.arguments)
        """,
    ),
)

_EVENTS = ("response.function_call_arguments.delta", "response.function_call_arguments.done")


@rule.on(CALL)
def reads(call: Call) -> Steps:
    for use, field in call.reads(ResultPart.EVENT, "name", "call_id", "item"):
        is_probed = field.spelling != "attribute" and has_fallback(field.node)
        if is_probed or not call.outputs.is_sure(use.node) or may_be(call.tracer, use.node, ANY_OTHER):
            continue
        kinds = [kind for kind in _EVENTS if may_be(call.tracer, use.node, kind)]
        has_an_item = may_be(call.tracer, use.node, "response.output_item.done")
        if (
            kinds
            and not has_an_item
            and not any(test.mentions("getattr", "hasattr") for test, _ in conditions(field.node))
        ):
            advice = "Take it from `event.item` of `response.output_item.added` or `.done`."
            yield Hold(field.node, f"`{kinds[0]}` has no `{field.name}`", advice)
