"""Which library an object that we cannot see into belongs to."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrator.syntax.tree import Node
from migrator.trace.values import Element, Outside, Value, node_of

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_MOST_STEPS = 8


def library_of(tracer: Tracer, value: Value, steps: int = 0) -> str:
    """`logging` for `logging.getLogger().info`, and its own name for a builtin. Empty unless that is certain."""
    if isinstance(value, Outside):
        return value.name.partition(".")[0]
    made = node_of(value) if isinstance(value, Node | Element) else None
    if made is None or not made.is_a("Call", "Attribute") or steps > _MOST_STEPS:
        return ""
    maker = made["func"] if made.kind == "Call" else made["value"]
    libraries = {library_of(tracer, origin, steps + 1) for origin in tracer.origins(maker)}
    return libraries.pop() if len(libraries) == 1 else ""
