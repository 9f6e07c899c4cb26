from collections.abc import Iterator

from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.spec import TYPES, Types, kind_of
from migrator.rule.syntax import NOT_CONSTANT, Field

from .support.call import CALL, Call
from .support.misreads import family_of, raises
from .support.names import listed
from .support.narrowing import surely_arrives

rule = Rule(
    "RM545",
    "untested-type",
    "A field is read from events, items or parts that may lack it",
    """
    A stream has events of many types, `output` has items of many, and a message may have a refusal among its parts.
    A field that only some of them have raises an `AttributeError` on the others, so test `type` first.

    It is an error where the type that lacks the field comes with every reply, and a warning where it may come.
    """,
    Example(
        """
        for event in client.responses.create(model="gpt-5.5", input="Hi", stream=True, store=False):
            print(event.delta, end="")
        """,
        mended="""
        for event in client.responses.create(model="gpt-5.5", input="Hi", stream=True, store=False):
            if event.type == "response.output_text.delta":
                print(event.delta, end="")
        """,
    ),
)

_USUAL_EVENTS = ("response.created", "response.output_item.added", "response.output_item.done", "response.completed")
_USUAL_KINDS = ("response.output_text.delta", "response.completed", "function_call", "message", "output_text")


@rule.on(CALL)
def reads(call: Call) -> Steps:
    for holder, field in call.typed_reads:
        types = call.typed.at(holder)
        having = {kind_of(one) for one in types if _has(one, field)}
        if not raises(field) or not having or all(_has(one, field) for one in types):
            continue
        lacking = {kind_of(one): one for one in sorted(types) if not _has(one, field)}
        for kind, is_certain in _expected(call, types):
            if kind in lacking and surely_arrives(call.tracer, holder, lacking[kind]):
                wanted = listed([one for one in _USUAL_KINDS if one in having][:1] or sorted(having)[:3])
                is_empty = field.name in TYPES[lacking[kind]]
                message = f"`{kind}` gets here too, and {'may have' if is_empty else 'has'} no `{field.name}`"
                advice = f"Test first that `type` is one that has it, such as {wanted}."
                yield Hold(field.node, message, advice, is_warning=is_empty or not is_certain)
                break


def _has(cls: str, field: Field) -> bool:
    # Reasoning declares `content`, and often leaves it None.
    is_opened = field.node.role == "iter" or field.node.is_in("Subscript", "value")
    return field.name in TYPES.get(cls, ()) and not (
        kind_of(cls) == "reasoning" and field.name == "content" and is_opened
    )


def _expected(call: Call, types: Types) -> Iterator[tuple[str, bool]]:
    """The types that this call may give, and whether it nearly always does."""
    if family_of(types) == "event":
        yield from ((kind, True) for kind in _USUAL_EVENTS)
        return
    yield "output_text", True
    if call.reasons or NOT_CONSTANT in call.request.literals("model"):
        yield "reasoning", call.reasons
    if not call.forces_a_tool:
        yield "message", not call.tools
    for kind in (tool.only("type") for tool in call.tools):
        yield {"custom": "custom_tool_call", "web_search_preview": "web_search_call"}.get(kind, f"{kind}_call"), False
    yield "refusal", False
