from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, builtin_call, field_read, frame_of

from .support.call import CALL, Call

rule = Rule(
    "RM601",
    "output-index",
    "An output item is taken by position with no test of its type",
    """
    `output` lists items of many kinds, and the first is often reasoning, which has no text and no arguments. Read
    `output_text`, or pick items by `type`.
    """,
    Example(
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(response.output[0].content[0].text)
        """,
        mended="""
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(response.output_text)
        """,
    ),
    Severity.WARNING,
)

_ON_EVERY_ITEM = ("type", "id", "model_dump", "model_dump_json", "to_dict", "to_json")


@rule.on(CALL)
def indexed(call: Call) -> Steps:
    for output in (use.node for use in call.uses(ResultPart.OUTPUT) if use.node.is_in("Subscript", "value")):
        item = output.parent
        index = item["slice"].constant
        # Without functions to call, the last item is the message.
        if not isinstance(index, int) or (index == -1 and not call.offers_functions):
            continue
        twins = [node for node in frame_of(item).walk() if node.kind == "Subscript" and node.is_same_as(item)]
        is_checked = any(
            _tests_type(later.node) for twin in twins for later in call.tracer.uses(twin) if not later.within
        )
        fields = (field_read(later.node) for later in call.tracer.uses(item) if not later.within)
        if not is_checked and any(f and f.name not in _ON_EVERY_ITEM and f.default is None for f in fields):
            advice = "Read `output_text`, or pick the item by its `type`."
            yield Hold(item, f"`output[{index}]` may be another kind of item, such as reasoning", advice)


def _tests_type(item: Node) -> bool:
    found = field_read(item)
    is_asked = found is not None and (found.name == "type" or found.spelling == "hasattr")
    return is_asked or item.is_in("Match", "subject") or bool(builtin_call(item, "isinstance"))
