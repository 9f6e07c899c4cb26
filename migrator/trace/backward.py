"""From an expression back to the values that it may have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.library import may_change
from migrator.trace.solver import bounded
from migrator.trace.values import (
    ANY,
    ITEM,
    SAME,
    Box,
    Edge,
    Element,
    Slot,
    Slots,
    Unknown,
    Use,
    Value,
    constant,
    overlap,
    too_wide,
)
from migrator.trace.writes import writes_through

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

MOST_VALUES = 200


@bounded(too_wide)
def origins(tracer: Tracer, node: Node) -> Iterator[Value]:
    found: dict[Value, None] = {}
    for feed in tracer.feeds(node):
        if not isinstance(feed, Edge):
            found[feed] = None
        elif not feed.put:
            values = _taken(tracer, feed.source, feed.take, node)
            if node.kind == "BooleanOperation" and feed.source.role == "left":
                values = [value for value in values if constant(value)]
            found.update(dict.fromkeys(values))
    yield from list(found)[:MOST_VALUES]
    if len(found) > MOST_VALUES:
        tracer.solver.give_up()
        yield Unknown(node, "too many values meet here")


@bounded(too_wide)
def edges_into(tracer: Tracer, box: Box) -> Iterator[Edge | Unknown]:
    """All that is put into a container, when it is made or later."""
    for feed in tracer.feeds(box.node):
        if (isinstance(feed, Edge) and feed.put) or (isinstance(feed, Unknown) and box.node.kind == "Param"):
            yield feed
    for use in tracer.uses_where(_may_write, box.node):
        if not use.within and (writes := writes_through(use.node)):
            yield from writes
        else:
            yield Unknown(use.node, use.why or "code that we cannot read may change it")


def _may_write(tracer: Tracer, use: Use) -> bool:
    return bool(not use.within and writes_through(use.node)) or may_change(tracer, use)


@bounded(too_wide)
def contents(tracer: Tracer, box: Box, slot: Slot) -> Iterator[Value]:
    if box.kind == "dict" and slot is ITEM:
        yield Unknown(box.node, "it is a key of this dict")
        return
    for edge in edges_into(tracer, Box(box.node, "other") if box.kind == "row" else box):
        if isinstance(edge, Unknown):
            yield edge
            continue
        put = edge.put[1:] if box.kind == "row" else edge.put
        if put == (SAME,):
            yield from _taken(tracer, edge.source, (slot,), box.node)
        elif put and overlap(put[0], slot):
            yield from _taken(tracer, edge.source, edge.take, box.node) if len(put) == 1 else [Box(box.node, "row")]


def _taken(tracer: Tracer, source: Node, slots: Slots, reader: Node) -> list[Value]:
    values = origins(tracer, source)
    for slot in slots:
        values = list(dict.fromkeys(inner for value in values for inner in _inside(tracer, value, slot, reader)))
    return values


def _inside(tracer: Tracer, value: Value, slot: Slot, reader: Node) -> list[Value]:
    if isinstance(value, Box):
        return contents(tracer, value, slot)
    if constant(value) is None:
        return []
    if isinstance(value, Node) and constant(value) is NOT_CONSTANT and not isinstance(slot, str):
        return [Element(value)]
    if reader.is_a("Subscript", "Call") and slot is not ITEM and slot is not ANY:
        return [reader]
    return [value if isinstance(value, Unknown) else Unknown(reader, "it comes out of something that we cannot read")]
