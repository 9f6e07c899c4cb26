"""Whether an expression does more than give a value, so that a rewrite must not drop it."""

from __future__ import annotations

import re

from migrator.index.module import variable_of
from migrator.index.scopes import frame_of, is_target
from migrator.index.tree import FUNCTIONS, Node
from migrator.trace.functions import is_property, opaque_decorator
from migrator.trace.objects import family, lookup
from migrator.trace.tracer import Tracer
from migrator.trace.values import Instance, Outside, Value, node_of

_PURE_FUNCTIONS = re.compile(
    r"(abs|bool|dict|float|getattr|hasattr|hash|int|isinstance|len|list|max|min|round|set|sorted|str|sum|tuple)$"
    r"|(json\.loads|os\.getenv|os\.environ\.get|time\.time|time\.time_ns|typing\.cast|tiktoken\.\w+)$|math\."
)
_PURE_METHODS = {
    "copy", "encode", "format", "get", "getfloat", "getint", "items", "join", "keys", "lower", "replace", "split",
    "strip", "upper", "values",
}  # fmt: skip
_EFFECTS = ("NamedExpr", "Await", "Yield", "Raise", "Assert", "Del", "With", "Import", "ImportFrom")
_ITERATING = ("Arg", "StarredElement", "For", "CompFor")
_MOST_CALLS_DEEP = 3


def may_have_effect(tracer: Tracer, code: Node, depth: int = 0) -> bool:
    """A call counts unless we know its function, or can read it, to be harmless."""
    for node in code.walk():
        if node.kind in _EFFECTS or _sets_outer_state(node):
            return True
        if not all(_is_pure(tracer, callee, depth) for callee in _run_by(tracer, node)):
            return True
        if node.role in ("value", "iter") and node.parent.kind in _ITERATING and _is_used_up(tracer, node):
            return True
    return False


def _run_by(tracer: Tracer, node: Node) -> list[Value]:
    """The functions that a node calls: also a property's getter, and the `key` of `sorted` and its kin."""
    if node.kind == "Call":
        key = node.keyword("key") if node["func"].text in ("sorted", "min", "max") else None
        return [*tracer.origins(node["func"]), *(tracer.origins(key) if key else ())]
    owners = tracer.origins(node["value"]) if node.kind == "Attribute" else []
    classes = (cls for owner in owners if isinstance(owner, Instance) for cls in family(tracer, owner))
    members = (member for cls in classes for member in lookup(tracer, cls, node.text))
    return [member for member in members if member.kind == "FunctionDef" and is_property(tracer, member)]


def _is_used_up(tracer: Tracer, iterable: Node) -> bool:
    """Whether it names a generator, which other code would find empty afterwards."""
    made = map(node_of, tracer.origins(iterable)) if iterable.dotted else ()
    return any(node and node.kind in ("GeneratorExp", "FunctionDef") for node in made)


def _sets_outer_state(node: Node) -> bool:
    if node.kind not in ("Name", "Attribute", "Subscript") or not is_target(node):
        return False
    if node.kind != "Name" or node.parent.kind == "AugAssign":  # `+=` may change a list that others hold
        return True
    return node.parent.kind != "CompFor" and variable_of(node).scope is not frame_of(node)


def _is_pure(tracer: Tracer, callee: Value, depth: int) -> bool:
    if isinstance(callee, Outside):
        return bool(_PURE_FUNCTIONS.match(callee.name))
    if not isinstance(callee, Node):
        return False
    if callee.kind not in FUNCTIONS:
        keys = callee.parent.positional[:1]
        takes_from_queue = callee.text == "get" and all(isinstance(key.constant, bool) for key in keys)
        return callee.kind == "Attribute" and callee.text in _PURE_METHODS and not takes_from_queue
    if depth == _MOST_CALLS_DEEP or opaque_decorator(tracer, callee):
        return False
    return not any(may_have_effect(tracer, statement, depth + 1) for statement in callee.all("body"))
