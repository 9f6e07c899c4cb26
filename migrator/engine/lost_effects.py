"""Finds what a plan's edits would take out of the program, though it does more than give a value."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.edit.model import Addition, Edit, Span, Splice, parts_of
from migrator.engine.call_plan import Plan, excerpt
from migrator.rule import Hold
from migrator.rule.effects import may_have_effect, runs_impure_code
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer


def lost_effects(tracer: Tracer, plan: Plan) -> Iterator[Hold]:
    """Of a `Decision` only the test counts, since the branch that goes with it would never run."""
    edits = plan.edits
    for rule, rewrite in plan.rewrites:
        if rewrite.answers_for_effects:
            continue
        for edit in rewrite.edits:
            # Most edits drop nothing by their own quotes, and then the other edits need no look.
            if _first_lost(tracer, edit, _quotes(edit)) and (node := _first_lost(tracer, edit, _kept(edit, edits))):
                reason = f"Rewriting this would drop `{excerpt(node)}`, which may do more than give a value."
                yield Hold(
                    node,
                    reason,
                    "Work it out in a statement of its own, and use the variable here.",
                    can_bridge=True,
                    rule=rule.name,
                )


def _first_lost(tracer: Tracer, edit: Edit, kept: list[Span]) -> Node | None:
    if isinstance(edit, Addition):
        return None
    return next((node for code in _operands(edit.anchor) for node in _lost(tracer, code, _range(edit), kept)), None)


def _range(code: Edit | Node) -> Span:
    if isinstance(code, Splice):
        return Span(code.start, code.end)
    node = code if isinstance(code, Node) else code.anchor
    return Span(node.start, node.end)


def _holds(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _quotes(edit: Edit) -> list[Span]:
    return [
        part if isinstance(part, Span) else _range(part) for part in parts_of(edit) if isinstance(part, Node | Span)
    ]


def _kept(edit: Edit, edits: list[Edit]) -> list[Span]:
    """The text that an edit quotes, and that which the edits outside it move out of its range."""
    whole = _range(edit)
    outside = (
        other for other in edits if other.anchor.module is edit.anchor.module and not _holds(whole, _range(other))
    )
    return [*_quotes(edit), *(quote for other in outside for quote in _quotes(other) if not _holds(quote, whole))]


def _operands(code: Node) -> list[Node]:
    """To take out a statement that sets a key is to edit a dict. What it works out on the way must not be lost."""
    if code.kind == "Assign" and all(one.kind == "Subscript" and one["slice"].string for one in code.all("target")):
        return [code["value"], *(target["value"] for target in code.all("target"))]
    if code.kind == "Expr" and code["value"].kind == "Call" and code["value"]["func"].text == "setdefault":
        return code["value"].children
    return [code]


def _lost(tracer: Tracer, node: Node, replaced: Span, kept: list[Span]) -> Iterator[Node]:
    def is_gone(code: Node) -> bool:
        return _holds(replaced, _range(code)) and not any(_overlap(quote, _range(code)) for quote in kept)

    if not _overlap(replaced, _range(node)) or any(_holds(quote, _range(node)) for quote in kept):
        return
    if is_gone(node):
        if may_have_effect(tracer, node):
            yield node
    elif node.kind == "Call" and is_gone(node["func"]) and runs_impure_code(tracer, node):
        yield node
    else:
        for child in node.children:
            yield from _lost(tracer, child, replaced, kept)
