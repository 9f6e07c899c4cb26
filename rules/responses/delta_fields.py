from migrator.index.contexts import assigned_name, is_tested
from migrator.index.module import variable_of
from migrator.index.tree import Node
from migrator.lint.call import CALL, Call
from migrator.lint.guards import ANY_OTHER, conditions, may_be
from migrator.lint.outputs import Sort
from migrator.rule import Example, Hold, Rule, Steps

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
    ),
)

_EVENTS = ("response.function_call_arguments.delta", "response.function_call_arguments.done")


@rule.on(CALL)
def reads(call: Call) -> Steps:
    for sight, field in call.reads(Sort.EVENT, "name", "call_id", "item"):
        has_fallback = field.spelling == "hasattr" or (field.spelling != "attribute" and _has_fallback(field.node))
        if has_fallback or not call.outputs.is_sure(sight.node) or may_be(call.tracer, sight.node, ANY_OTHER):
            continue
        kinds = [kind for kind in _EVENTS if may_be(call.tracer, sight.node, kind)]
        if kinds and not any("attr(" in test.code for test, _ in conditions(field.node)):
            advice = "Take it from `event.item` of `response.output_item.added` or `.done`."
            yield Hold(field.node, f"`{kinds[0]}` has no `{field.name}`", advice)


def _has_fallback(read: Node) -> bool:
    name = assigned_name(read)
    places = [read, *(variable_of(name).reads if name else ())]
    return any(is_tested(node) or node.is_in("BooleanOperation", "left") for node in places)
