"""What code does with a Chat result and all that is inside it, whatever shape the plan gives it in the end."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.calls.request import Request
from migrator.calls.walk import ResultWalk, Source
from migrator.spec.results import CHAT, Shape
from migrator.syntax.contexts import Field, builtin_call, field_read
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import Use
from migrator.trace.writes import changes_list

ChatUses = Iterator[tuple[Use, Source[Shape]]]


def result_uses(request: Request) -> ChatUses:
    if request.site.accessor:
        return uses_as(request.tracer, request.node, Shape.RAW)
    if request.method == "stream":
        return uses_as(request.tracer, request.node, Shape.HELPER_STREAM)
    # Keywords that we cannot see may ask for a stream.
    return uses_as(request.tracer, request.node, Shape.COMPLETION, Shape.STREAM)


def uses_as(tracer: Tracer, made: Node, *shapes: Shape) -> ChatUses:
    walk = ResultWalk(tracer, CHAT)
    for shape in shapes:
        yield from walk.follow(Source(made, shape))


def fields_read(uses: ChatUses, *names: str, of: Shape | None = None) -> list[Field]:
    """The reads of these fields, but not from a dump."""
    holders = (use.node for use, source in uses if not (use.within or source.dump) and of in (None, source.shape))
    return [field for field in map(field_read, holders) if field and field.name in names]


def first_change(tracer: Tracer, made: Node, shape: Shape) -> Node | None:
    """Where code changes a value, or something inside it."""
    for node in (use.node for use, source in uses_as(tracer, made, shape) if not (use.within or source.dump)):
        if (node.role == "value" and is_target(node.parent)) or changes_list(node) or builtin_call(node, "setattr"):
            return node.parent
    return None
