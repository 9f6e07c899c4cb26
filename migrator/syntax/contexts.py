"""What the code around an expression does with it, as far as syntax can tell."""

from __future__ import annotations

from typing import NamedTuple

from migrator.syntax.module import variable_of
from migrator.syntax.scopes import is_target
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


def passed_to(argument: Node, *names: str) -> Node | None:
    """The call, if the expression is an argument of a function or method with one of these names."""
    call = argument.parent.parent
    return call if argument.parent.is_in("Call", "args") and call["func"].text in names else None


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
