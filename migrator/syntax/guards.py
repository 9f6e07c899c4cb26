"""What guards a node: the tests on the way to it, what those give under an assumption, and the `try` around it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import takewhile

from migrator.syntax.contexts import comparison_of, is_negation, none_test
from migrator.syntax.kinds import Kind
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of
from migrator.syntax.tree import Node

# What a test without `and`, `or` and `not` gives; None where the assumption does not decide it.
Assumption = Callable[[Node], bool | None]


def terms(test: Node, operator: str) -> list[Node]:
    """The operands of a chain of `and` or of `or`."""
    if test.kind == "BooleanOperation" and test.text == operator:
        return [*terms(test["left"], operator), *terms(test["right"], operator)]
    return [test]


def falls_through(block: list[Node]) -> bool:
    """Whether control may run off the end of a block."""
    if not block:
        return True
    last = block[-1]
    if last.kind == "If":
        return falls_through(last.all("body")) or falls_through(last.all("orelse"))
    if last.kind == "Try":
        branches = [last.all("orelse") or last.all("body"), *(handler.all("body") for handler in last.all("handlers"))]
        return any(map(falls_through, branches))
    return not last.is_a("Return", "Raise", "Continue", "Break")


def conditions(node: Node) -> Iterator[tuple[Node, bool]]:
    """Each test that decides whether a node is evaluated within its function, and the outcome that lets it be."""
    frame = frame_of(node)
    for above in (node, *node.ancestors()):
        parent = above.parent
        if above is frame:
            return
        if parent.is_a("If", "IfExp", "While") and above.has_role("body", "orelse"):
            yield parent["test"], above.role == "body"
        elif above.is_in("BooleanOperation", "right"):
            yield parent["left"], parent.text == "And"
        elif above.has_role("elt", "key", "value") and (loop := parent.get("for_in")):
            yield from ((test, True) for test in loop.walk() if test.role == "ifs")
        elif above.has_role("for_in", "ifs") and parent.kind == "CompFor":
            yield from ((test, True) for test in parent.all("ifs") if test.end <= above.start)
        if not above.is_statement:
            continue
        for earlier in above.siblings[: above.siblings.index(above)]:
            if earlier.kind == "Assert":
                yield earlier["test"], True
            elif earlier.kind == "If" and not falls_through(earlier.all("body")):
                yield earlier["test"], False


def known_tests(node: Node) -> Iterator[tuple[Node, bool]]:
    """Like `conditions`, with `and`, `or` and `not` taken apart."""
    for test, answer in conditions(node):
        yield from _implied(test, answer)


def _implied(test: Node, answer: bool) -> Iterator[tuple[Node, bool]]:
    if is_negation(test):
        yield from _implied(test["expression"], not answer)
    elif test.kind == "BooleanOperation" and test.text == ("And" if answer else "Or"):
        yield from _implied(test["left"], answer)
        yield from _implied(test["right"], answer)
    else:
        yield test, answer


def is_known_set(node: Node, *attributes: str) -> bool:
    """Whether a test on the way to an expression has shown that it, or these attributes of it, is not None."""
    for test, answer in known_tests(node):
        subject = test["left"] if test.kind == "Comparison" else test
        compared = none_test(subject) if subject is not test else None
        is_set = answer != compared[1] if compared else answer and subject is test
        if is_set and subject.is_attribute_of(node, *attributes) and not _is_rebound(subject, node):
            return True
    return False


def _is_rebound(tested: Node, used: Node) -> bool:
    """Whether a variable of an expression may have got a new value since the same expression was tested."""
    before, after = ([node for node in whole.walk() if node.kind == "Name"] for whole in (tested, used))
    return any(
        not set(variable_of(new).reaching(new)) <= set(variable_of(old).reaching(old))
        for old, new in zip(before, after, strict=False)
    )


def is_script_only(node: Node) -> bool:
    """Whether a node runs only under `if __name__ == "__main__"`."""
    for test, answer in known_tests(node):
        compared = comparison_of(test["left"]) if test.kind == "Comparison" else None
        if compared and compared.operator == ("Equal" if answer else "NotEqual"):
            sides = test["left"], compared.other
            if {side.dotted or side.string for side in sides} == {"__name__", "__main__"}:
                return True
    return False


def answer_of(test: Node, assumption: Assumption) -> bool | None:
    """What a whole test gives under an assumption. None if that does not decide it."""
    if is_negation(test):
        answer = answer_of(test["expression"], assumption)
        return None if answer is None else not answer
    if test.kind != "BooleanOperation":
        return assumption(test)
    answers, deciding = {answer_of(side, assumption) for side in test.children}, test.text == "Or"
    if deciding in answers:
        return deciding
    return None if None in answers else not deciding


def is_ruled_out(node: Node, assumption: Assumption) -> bool:
    """Whether a test on the way to a node fails under an assumption."""
    return any(answer_of(test, assumption) is (not wanted) for test, wanted in conditions(node))


def are_alternatives(one: Node, other: Node) -> bool:
    """Whether two nodes lie in opposite branches of an `if`."""
    for node in (one, *one.ancestors()):
        if node.parent.is_a("If", "IfExp") and node.has_role("body", "orelse"):
            opposite = node.parent.all("orelse" if node.role == "body" else "body")
            if any(branch.contains(other) for branch in opposite):
                return True
    return False


def blocks_around(node: Node, kind: Kind) -> Iterator[Node]:
    """Each statement of this kind, in the same function, whose body holds a node."""
    frame = frame_of(node)
    inside = takewhile(lambda above: above is not frame, (node, *node.ancestors()))
    return (above.parent for above in inside if above.is_in(kind, "body"))


def except_clauses(node: Node) -> list[Node]:
    """Those of each `try` whose body holds a node, also through a lambda or an inner function."""
    attempts = (above.parent for above in (node, *node.ancestors()) if above.is_in("Try", "body"))
    return [clause for attempt in attempts for clause in attempt.all("handlers")]


def is_in_try(node: Node) -> bool:
    """`with suppress(...)` counts as one."""
    managers = (item["item"] for block in blocks_around(node, "With") for item in block.all("items"))
    is_suppressed = any(manager.calls("suppress") for manager in managers)
    return is_suppressed or any(attempt.all("handlers") for attempt in blocks_around(node, "Try"))
