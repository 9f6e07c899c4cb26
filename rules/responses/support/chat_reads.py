"""Where a Response is read as if it were Chat's result."""

from __future__ import annotations

from migrator.rule import ChatReads, Fact, Follow, Hold, InHistory, Shape
from migrator.rule.calls import Trait
from migrator.rule.spec import DICT_DUMPS, ResultPart
from migrator.rule.syntax import Field, Node, comparison_of

from .call import Call
from .inputs import Sent
from .ownership import other_user

_MOVED_FIELDS = {"choices": ("output", "output_text"), "created": ("created_at",)}
_HELPER_EVENTS = ("content.", "refusal.", "tool_calls.", "logprobs.")


def response_reads(call: Call) -> list[tuple[Node, Field]]:
    found = (
        pair for name, instead in _MOVED_FIELDS.items() for pair in call.misreads(ResultPart.RESPONSE, name, *instead)
    )
    return [(use.node, field) for use, field in found]


def chunk_reads(call: Call) -> list[Field]:
    return [
        field for name in ("choices", "usage") for _, field in call.misreads(ResultPart.EVENT, name, "type", "response")
    ]


def helper_reads(call: Call) -> list[Node]:
    """Chat's names for the events and the result of the `.stream()` helper."""
    compared = (
        comparison_of(f.node) for use, f in call.reads(ResultPart.EVENT, "type") if call.outputs.is_sure(use.node)
    )
    names = [found.other for found in compared if found and (found.other.string or "").startswith(_HELPER_EVENTS)]
    return [*names, *(field.node for _, field in call.misreads(ResultPart.STREAM, "get_final_completion"))]


def chat_reads(call: Call) -> ChatReads:
    request = call.request
    request.traits |= _traits(call)
    is_plain_stream = request.streams and not request.parses and not request.site.accessor
    if chunk_reads(call) and (not is_plain_stream or call.reads(ResultPart.EVENT, "type", "response", "delta", "item")):
        return ChatReads([], [Hold(call.node, "The result is not read only as a stream of chunks")], set(), set())
    starts = [Follow(node, shape) for node, shape in _starts(call)]
    mixed = [Hold(one.node, "Other values reach this code too") for one in starts if not call.outputs.is_sure(one.node)]
    replies = [item for other in call.review.calls for item in other.items if _may_be_a_reply(item)]
    facts: set[Fact] = {
        InHistory(item.given) for item in replies if not other_user(item.request, item.given, resizes=True)
    }
    return ChatReads(
        starts, mixed, facts, {node.module for item in replies for node in (item.given, item.request.node)}
    )


def _traits(call: Call) -> Trait:
    """What Responses' own keywords say of the result. A stored reply of unknown origin may call tools."""
    traits = Trait(0) if call.makers else Trait.TOOLS | Trait.NEW_TOOLS
    for maker in call.makers:
        traits |= maker.request.traits
    return traits


def _starts(call: Call) -> list[tuple[Node, Shape]]:
    starts = [(node, Shape.COMPLETION) for node, _ in response_reads(call)]
    if chunk_reads(call):
        starts.append((call.node, Shape.STREAM))
    if helper_reads(call):
        starts += [(use.node, Shape.HELPER_STREAM) for use, _ in call.reads(ResultPart.STREAM, "get_final_completion")]
        for use, field in ((use, use.field) for use in call.uses(ResultPart.EVENT)):
            compared = field and comparison_of(field.node)
            if field and not (compared and (compared.other.string or "").startswith(("response.", "error"))):
                starts.append((use.node, Shape.HELPER_EVENT))
    return starts


def _may_be_a_reply(item: Sent) -> bool:
    node = item.node
    is_dump = node.kind == "Call" and node["func"].text in DICT_DUMPS
    return is_dump or "tool_calls" in item.known.keys or (node.kind == "Attribute" and node.text == "message")
