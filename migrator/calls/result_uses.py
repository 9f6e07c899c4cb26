"""What code does with a result and all that is inside it, whatever shape the plan gives it in the end."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.syntax.contexts import builtin_call, field_read
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import ITEM
from migrator.trace.writes import changes_list

_OBJECTS = (
    "choices", "message", "delta", "tool_calls", "function", "function_call", "annotations", "usage",
    "prompt_tokens_details", "completion_tokens_details",
)  # fmt: skip


def places(tracer: Tracer, made: Node) -> Iterator[Node]:
    """Each expression that has the value, one of its elements, or an object that is read from those."""
    waiting = [made]
    for start in waiting:
        for use in (*tracer.uses(start), *tracer.uses(start, (ITEM,))):
            if not use.within:
                yield use.node
                if (found := field_read(use.node)) and found.name in _OBJECTS and found.node not in waiting:
                    waiting.append(found.node)


def first_change(tracer: Tracer, made: Node) -> Node | None:
    """Where code changes a value, or something inside it."""
    for node in places(tracer, made):
        if (node.role == "value" and is_target(node.parent)) or changes_list(node) or builtin_call(node, "setattr"):
            return node.parent
    return None
