"""Whether an expression does more than give a value, so that a rewrite must not drop it."""

from __future__ import annotations

import re

from migrator.index.module import variable_of
from migrator.index.scopes import frame_of, is_target
from migrator.index.tree import FUNCTIONS, Node
from migrator.trace.functions import opaque_decorator
from migrator.trace.tracer import Tracer
from migrator.trace.values import Outside, Value

_PURE_FUNCTIONS = re.compile(
    r"(abs|bool|dict|float|getattr|hasattr|hash|int|isinstance|len|list|max|min|round|set|sorted|str|sum|tuple)$"
    r"|(json\.loads|os\.getenv|os\.environ\.get|time\.time|time\.time_ns|typing\.cast|tiktoken\.\w+)$|math\."
)
_PURE_METHODS = {
    "copy", "encode", "format", "get", "getfloat", "getint", "items", "join", "keys", "lower", "replace", "split",
    "strip", "upper", "values",
}  # fmt: skip
_EFFECTS = ("NamedExpr", "Await", "Yield", "Raise", "Assert", "Del", "With", "Import", "ImportFrom")
_MOST_CALLS_DEEP = 3


def may_have_effect(tracer: Tracer, code: Node, depth: int = 0) -> bool:
    """A call counts unless we know its function, or can read it, to be harmless."""
    for node in code.walk():
        if node.kind in _EFFECTS or _sets_outer_state(node):
            return True
        if node.kind == "Call" and not all(_is_pure(tracer, callee, depth) for callee in tracer.origins(node["func"])):
            return True
    return False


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
        takes_from_queue = callee.text == "get" and not callee.parent.positional
        return callee.kind == "Attribute" and callee.text in _PURE_METHODS and not takes_from_queue
    if depth == _MOST_CALLS_DEEP or opaque_decorator(tracer, callee):
        return False
    return not any(may_have_effect(tracer, statement, depth + 1) for statement in callee.all("body"))
