"""Takes out conditions whose answer is now always the same."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.edit.build import replace, unwrap
from migrator.edit.lines import owns_lines
from migrator.edit.model import Decision, Edit, Removal, Splice
from migrator.syntax.contexts import is_negation, is_tested
from migrator.syntax.tree import Node


def settle(test: Node, truth: bool) -> list[Edit] | None:
    """The edit that takes a test out. None if we have no tidy way."""
    return [Decision(test, truth)] if _without(*_widest(test, {test: truth})) else None


def resolved(decisions: list[Decision]) -> Iterator[Edit]:
    """Plain edits for all decisions together, since `a and b` may lose both its sides."""
    known = {decision.anchor: decision.truth for decision in decisions}
    for test in sorted(known, key=lambda node: node.end):
        widest, truth = _widest(test, known)
        known[widest] = truth
    for test, truth in known.items():
        if _widest(test, known)[0] is test:
            yield _without(test, truth) or replace(test, str(truth))


def is_dead(node: Node, decision: Decision) -> bool:
    """Whether the node is in the branch that a decision takes out."""
    test, truth = _widest(decision.anchor, {decision.anchor: decision.truth})
    branch = test.parent.all("orelse" if truth else "body") if test.role == "test" else []
    return any(part.contains(node) for part in branch)


def _other_side(test: Node) -> Node:
    return test.parent["right" if test.role == "left" else "left"]


def _widest(test: Node, known: dict[Node, bool]) -> tuple[Node, bool]:
    """The largest condition that is decided along with this one."""
    truth = known[test]
    while True:
        parent = test.parent
        if is_negation(parent):
            truth = not truth
        elif parent.kind != "BooleanOperation" or not is_tested(parent):
            return test, truth
        elif truth == (parent.text == "And"):
            if _other_side(test) not in known:
                return test, truth
            truth = known[_other_side(test)]
        elif test.role == "right" and any(node.is_a("Call", "NamedExpr") for node in parent["left"].walk()):
            return test, truth
        test = parent


def _without(test: Node, truth: bool) -> Edit | None:
    parent = test.parent
    if parent.kind == "BooleanOperation":
        is_neutral = truth == (parent.text == "And") and (test.role == "left" or is_tested(parent))
        return replace(parent, _other_side(test)) if is_neutral else None
    if test.is_in("IfExp", "test"):
        return replace(parent, parent["body" if truth else "orelse"])
    if test.role == "ifs" and truth:
        return Splice(test, parent.children[parent.children.index(test) - 1].hi, test.hi, ())
    if not test.is_in("If", "test"):
        return None
    if any(node.kind == "Yield" for dead in parent.all("orelse" if truth else "body") for node in dead.walk()):
        return None  # it may be what makes the function a generator
    block = parent.all("body" if truth else "orelse")
    if not block:
        return Removal(parent) if owns_lines(parent) and parent.mark != "elif" else None
    if block[0].mark == "elif":
        start = parent.start + len("el") if parent.mark == "elif" else parent.start
        return Splice(parent, start, block[0].start + len("elif"), ("if",))
    return unwrap(parent, block)
