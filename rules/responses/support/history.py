"""What a call's input holds of earlier replies, and what it lacks."""

from __future__ import annotations

from migrator.rule.spec import ResultPart
from migrator.rule.syntax import NOT_CONSTANT, Node, comparison_of
from migrator.rule.trace import ITEM, Box, Value, is_inert

from .call import Call
from .guards import may_be, strings_in
from .inputs import Sent
from .order import comes_too_late
from .ownership import loses_a_key

CALLS = ("function_call", "custom_tool_call")
RESULTS = ("function_call_output", "custom_tool_call_output")
SERVER_STATE = ("previous_response_id", "conversation", "extra_body")


def of_type(call: Call, *kinds: str) -> list[Sent]:
    """The dicts of these types that the server gets as they are written."""
    return [item for item in call.items if item.only("type") in kinds and item.is_sure and is_in_time(call, item)]


def is_in_time(call: Call, item: Sent) -> bool:
    return not comes_too_late(call.tracer, item.given, call.node, call.histories)


def sees_all_items(call: Call) -> bool:
    tracer, known = call.tracer, {item.value for item in call.items}
    given = [value for entry in call.keywords("input") for value in tracer.origins(entry.value)]
    are_known = (
        known.issuperset(tracer.contents(one, ITEM)) if isinstance(one, Box) else is_inert(one) for one in given
    )
    return bool(given) and not call.request.entries.gaps and all(are_known)


def may_send(call: Call, *kinds: str) -> bool:
    return not sees_all_items(call) or any(may_have_type(call, item, kind) for item in call.items for kind in kinds)


def may_have_type(call: Call, item: Sent, kind: str) -> bool:
    if piece := call.piece(item, ResultPart.ITEM):
        holder = piece.base if piece.base and is_own_dump(call, item) else item.given
        return kind not in RESULTS and (comes_with_all_output(item) or may_be(call.tracer, holder, kind))
    if types := item.constants("type"):
        return not types.isdisjoint({kind, "item_reference", NOT_CONSTANT})
    is_message = "role" in item.known.keys and item.known.keys.isdisjoint({"tool_calls", "tool_call_id"})
    return kind == "message" or not is_message


def comes_with_all_output(replayed: Sent) -> bool:
    return replayed.value not in replayed.tracer.origins(replayed.given)


def is_own_dump(call: Call, replayed: Sent) -> bool:
    """Whether the item was dumped by itself, and not with its whole Response."""
    piece = call.outputs.pieces[replayed.value]
    taken_from = call.tracer.origins(piece.base) if piece.dump and piece.base else []
    return any((whole := call.outputs.pieces.get(one)) and whole.shape is ResultPart.ITEM for one in taken_from)


def makers_of(call: Call, *values: Value) -> list[Call]:
    """The calls whose results these values are parts of."""
    pieces = filter(None, map(call.outputs.pieces.get, values))
    return [call.review.by_request[request] for piece in pieces for request in piece.requests]


def never_stores(call: Call) -> bool:
    return call.request.always_sets("store") and all(value is False for value in call.request.literals("store"))


def dumps_without(call: Call, kind: str, key: str) -> list[Node]:
    """The dumps in the input that leave a field out of the items of this type, or whose copies do."""
    own = (item for item in call.replayed if is_own_dump(call, item) and may_have_type(call, item, kind))
    copies = (item.node["for_in"] for item in call.items if item.node.kind == "DictComp")
    methods = (loop["iter"] for loop in copies if _is_filtered_out(call, loop, key) and loop["iter"].calls("items"))
    copied = (dump for method in methods for dump in call.tracer.origin_nodes(method["func"]["value"], "Call"))
    dumps = [item.node for item in own if _leaves_out(call, item.node, key)]
    return dumps + [dump for dump in copied if dump in call.outputs.pieces]


def _is_filtered_out(call: Call, loop: Node, key: str) -> bool:
    """Whether `for name, value in ... if name != "key"` skips this key."""
    tests = (test for test in loop.all("ifs") if test.kind == "Comparison")
    found = filter(None, (comparison_of(test["left"]) for test in tests))
    return any(one.operator in ("NotEqual", "NotIn") and key in strings_in(call.tracer, one.other) for one in found)


def _leaves_out(call: Call, dump: Node, key: str) -> bool:
    if (excluded := dump.keyword("exclude")) and key in [*excluded.strings, *strings_in(call.tracer, excluded)]:
        return True
    if included := dump.keyword("include"):
        return {key, NOT_CONSTANT}.isdisjoint(strings_in(call.tracer, included))
    return any(
        not use.within and key in use.node.statement.strings and loses_a_key(use.node, key)
        for use in call.tracer.uses(dump)
    )


def is_parsed(call: Call, replayed: Sent) -> bool:
    """Whether the SDK's helpers have added their fields to the item. They add none to the `item` of an event."""
    piece = call.outputs.pieces[replayed.value]
    items = call.tracer.origins(piece.base) if piece.base and is_own_dump(call, replayed) else [replayed.value]
    is_from_event = all(isinstance(item, Node) and item.text == "item" for item in items)
    return not is_from_event and any(request.parses for request in piece.requests)
