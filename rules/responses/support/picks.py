"""How code gets at one call among a reply's items."""

from __future__ import annotations

from migrator.rule.syntax import Node
from migrator.rule.trace import Edge

from .call import Call


def way_back(call: Call, node: Node) -> list[Node]:
    """The nodes by which an item, or a field of it, came to an expression since it was taken out of a sequence."""
    way = [node]
    for at in way:
        if is_pick(call, at):
            continue
        piece = call.outputs.pieces.get(at)
        sources = [feed.source for feed in call.tracer.feeds(at) if isinstance(feed, Edge) and not feed.put]
        way += [source for source in ([piece.base] if piece and piece.base else sources) if source not in way]
    return way


def is_pick(call: Call, node: Node) -> bool:
    """Whether this takes something out of a container: an index, `next`, or the target of a loop."""
    takes = any(isinstance(feed, Edge) and feed.take for feed in call.tracer.feeds(node))
    return takes and node not in call.outputs.pieces


def takes_one(pick: Node) -> bool:
    """Whether it is `items[0]`, `next(items)` or `[item] = items`, and so takes the same item each time."""
    is_unpacked = pick.parent.is_in("Assign", "target") and pick.parent.children == [pick]
    return is_unpacked or pick.calls("next") or (pick.kind == "Subscript" and isinstance(pick["slice"].constant, int))
