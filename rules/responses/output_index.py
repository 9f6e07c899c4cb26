from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, builtin_call, conditions, field_read, frame_of, is_in_try

from .support.call import CALL, Call
from .support.picks import takes_one

rule = Rule(
    "RM601",
    "output-index",
    "An output item is taken by position with no test, or not taken at all",
    """
    `output` lists items of many kinds, and the first is often reasoning, which has no text and no arguments. Read
    `output_text`, or pick items by `type`. Likewise a reasoning item's `summary` and a text's `annotations` are often
    empty, so test them before you take the first. `output` itself has no text, so `hasattr` never finds one there.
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


@rule.on(CALL)
def maybe_empty(call: Call) -> Steps:
    summaries = [field for _, field in call.reads(ResultPart.ITEM, "summary")]
    for field in (*summaries, *(field for _, field in call.typed_reads if field.name == "annotations")):
        uses = [use.node for use in call.tracer.uses(field.node) if not use.within]
        for node in (node for node in uses if node.is_in("Subscript", "value") and takes_one(node.parent)):
            tested = (part for test, _ in conditions(node) for part in test.walk())
            is_guarded = any(part in uses or field.name in (part.text, part.string) for part in tested)
            if not is_guarded and not is_in_try(node) and not call.tracer.in_tests(node):
                yield Hold(node.parent, f"`{field.name}` may be empty", "Test that it is not, or loop over it.")


def _tests_type(item: Node) -> bool:
    found = field_read(item)
    is_asked = found is not None and (found.name == "type" or found.spelling == "hasattr")
    return is_asked or item.is_in("Match", "subject") or bool(builtin_call(item, "isinstance"))


@rule.on(CALL)
def probed(call: Call) -> Steps:
    """Code that asks the list itself for a text never raises, and never finds one."""
    if call.reads(ResultPart.RESPONSE, "output_text") or call.uses(ResultPart.ITEM):
        return
    for use, field in call.reads(ResultPart.OUTPUT, "content", "text", "output_text"):
        if (field.spelling == "hasattr" or field.default) and call.outputs.is_sure(use.node):
            yield Hold(field.node, f"`output` is a list, so it never has `{field.name}`", "Read `output_text`.")
