"""What the code around an expression does with it, as far as syntax can tell."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of, is_target
from migrator.syntax.tree import Node

_EQUALITIES = {"Is": True, "Equal": True, "IsNot": False, "NotEqual": False}
_SIZE_TESTS = {
    ("Equal", 0): True,
    ("LessThan", 1): True,
    ("NotEqual", 1): True,
    ("GreaterThan", 1): True,
    ("Equal", 1): False,
    ("NotEqual", 0): False,
    ("GreaterThan", 0): False,
    ("GreaterThanEqual", 1): False,
}


class Comparison(NamedTuple):
    node: Node
    operator: str
    other: Node


def comparison_of(operand: Node) -> Comparison | None:
    """The two-sided comparison that an expression is one side of."""
    whole = operand.parent.parent if operand.role == "comparator" else operand.parent
    if whole.kind != "Comparison" or len(whole.children) != 2:
        return None
    left, right = whole.children
    return Comparison(whole, right.text, right["comparator"] if operand is left else left)


def none_test(operand: Node) -> tuple[Node, bool] | None:
    """The test, and whether it is true for None, if the expression is compared with None."""
    found = comparison_of(operand)
    if found and found.operator in _EQUALITIES and found.other.constant is None:
        return found.node, _EQUALITIES[found.operator]
    return None


def is_condition(node: Node) -> bool:
    """Whether only the truth of an expression matters."""
    parent = node.parent
    if node.has_role("test", "ifs", "guard") or is_negation(parent) or builtin_call(node, "bool"):
        return True
    if parent.kind == "BooleanOperation":
        return is_condition(parent)
    return False


def is_tested(node: Node) -> bool:
    """Whether an expression is only tested for truth, or for being None."""
    guards_next = node.is_in("BooleanOperation", "left") and node.parent.text == "And"
    return is_condition(node) or guards_next or none_test(node) is not None


def emptiness_test(sequence: Node) -> tuple[Node, bool] | None:
    """The test, and whether it is false for a sequence of one, if the sequence or its length is tested."""
    size = builtin_call(sequence, "len") or sequence
    if found := none_test(sequence):
        return found
    if (compared := comparison_of(size)) and size is not sequence and size.role == "left":
        verdict = _SIZE_TESTS.get((compared.operator, compared.other.constant))
        return None if verdict is None else (compared.node, verdict)
    return (size, False) if is_tested(size) else None


def in_annotation(node: Node) -> bool:
    return any(part.has_role("annotation", "returns") for part in (node, *node.ancestors()))


def is_negation(node: Node) -> bool:
    return node.kind == "UnaryOperation" and node.text == "Not"


def builtin_call(argument: Node, *names: str) -> Node | None:
    """The call, if the expression is the first argument of one of these builtins."""
    call = argument.parent.parent
    if argument.parent.kind == "Arg" and call.kind == "Call" and call.positional[:1] == [argument]:
        function = call["func"]
        if function.kind == "Name" and function.text in names and not variable_of(function).definitions:
            return call
    return None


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
        for earlier in above.siblings if above.is_statement else ():
            if earlier is above:
                break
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


def awaited(call: Node) -> Node:
    return call.parent if call.parent.kind == "Await" else call


def assigned_name(value: Node) -> Node | None:
    """The name, if the statement is `name = value`."""
    targets = value.parent.all("target") if value.is_in("Assign", "value") else []
    return targets[0] if len(targets) == 1 and targets[0].kind == "Name" else None


class Field(NamedTuple):
    """A named part of an object, however it is spelled."""

    node: Node
    name: str
    spelling: str  # attribute, key, get, getattr or hasattr
    key: Node | None = None
    default: Node | None = None


def field_read(base: Node) -> Field | None:
    """The field that the code around an expression reads from it."""
    parent = base.parent
    if call := builtin_call(base, "getattr", "hasattr"):
        _, key, *default = [*call.positional, *([base] if len(call.positional) < 2 else [])]
        name = key.string
        return Field(call, name, call["func"].text, key, *default[:1]) if name else None
    if is_target(parent) or base.role != "value":
        return None
    if parent.kind == "Subscript" and (name := parent["slice"].string):
        return Field(parent, name, "key", parent["slice"])
    if parent.kind != "Attribute":
        return None
    if parent.text == "get" and parent.is_in("Call", "func") and parent.parent.positional:
        key, *default = parent.parent.positional
        return Field(parent.parent, name, "get", key, *default[:1]) if (name := key.string) else None
    return Field(parent, parent.text, "attribute")
