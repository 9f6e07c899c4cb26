"""What a rule for Responses code can say: a `Hold` for what it only reports, and a `Repair` for what it can mend."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from migrator.edit.model import Edit
from migrator.rule import Hold, Inspect, Opaque, Rewrite
from migrator.syntax.tree import Node


class Obstacle(Struct, frozen=True):
    node: Node
    why: str


class Repair(Rewrite, frozen=True, kw_only=True):
    """An error and its edits, if it has any. `remedy` must also do as advice to a person.

    Where the edits cannot be made, `conversion` passes the value through a generated function at the call.
    Repairs that share an edit are made together or not at all.
    """

    obstacle: Obstacle | None = None
    conversion: Edit | None = None


def edits_among(steps: Iterable[object]) -> tuple[list[Edit], Obstacle | None]:
    """What a migration rule would write, and the first thing that it says is in the way."""
    edits: list[Edit] = []
    for step in steps:
        if isinstance(step, Rewrite):
            edits += step.edits
        elif isinstance(step, Hold):
            return [], Obstacle(step.node, f"{step.reason} {step.way_forward}".rstrip("."))
        elif isinstance(step, Opaque):
            return [], Obstacle(step.node, step.why)
        elif isinstance(step, Inspect):
            return [], Obstacle(step.node, "Its parts must change too")
    return edits, None
