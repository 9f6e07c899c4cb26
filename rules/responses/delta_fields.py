from migrator.rule import Example, Rule, Steps
from migrator.rule.spec import TYPES, field_names, kind_of

from .support.call import CALL, Call
from .support.guards import has_fallback
from .support.misreads import EVENTS, described, is_of_another_event, lacking, path_to, raises
from .support.names import Guess, unknown_name

rule = Rule(
    "RM516",
    "delta-fields",
    "An event is read for a field that only other events have",
    """
    Each type of event has its own fields: a piece of text is `delta`, and only `response.output_text.done` has the
    `text`. The `response.function_call_arguments` events carry no `name` or `call_id`. Those are on `event.item` of
    `response.output_item.added`, and `response.output_item.done` has the whole call.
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

_OF_THE_CALL = ("name", "call_id", "item")
_POSITIONS = {"type", "sequence_number", "item_id", "output_index", "content_index", "summary_index"}


@rule.on(CALL)
def reads(call: Call) -> Steps:
    for holder, field, types in lacking(call):
        name = field.name
        is_for_the_call = name in _OF_THE_CALL and any("arguments" in kind_of(one) for one in types)
        is_silent = field.spelling == "getattr" and is_for_the_call and len(types) <= 2 and not has_fallback(field.node)
        if not is_of_another_event(types, name) or not (raises(field) or is_silent):
            continue
        if is_for_the_call:
            remedy = "take it from `event.item` of `response.output_item.added` or `.done`"
        elif path := path_to(types, name):
            remedy = f"read `{path}`"
        elif any(name in TYPES[one] and kind_of(one) in map(kind_of, types) for one in EVENTS):
            remedy = "call `responses.stream`, whose events have it"
        else:
            own = ", ".join(f"`{one}`" for one in sorted(field_names(types) - _POSITIONS))
            remedy = f"read a field that it has: {own}" if own and len(types) <= 2 else "test for an event that has it"
        yield from unknown_name(
            call, field.node, f"{described(holder, types)} has no `{name}`", remedy, Guess(is_mistake=True)
        )
