"""Whether an expression does more than give a value, so that a rewrite must not drop it."""

from __future__ import annotations

import re

from migrator.syntax.contexts import field_read
from migrator.syntax.guards import except_clauses
from migrator.syntax.kinds import Kind
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of, is_target
from migrator.syntax.tree import FUNCTIONS, Node
from migrator.trace.annotations import declared
from migrator.trace.classes import family, outside_bases
from migrator.trace.functions import is_property, opaque_decorator
from migrator.trace.tracer import Tracer
from migrator.trace.values import Box, Edge, Instance, Outside, Value, node_of

_PURE_FUNCTIONS = re.compile(
    r"(abs|bool|dict|float|getattr|hasattr|hash|int|isinstance|len|list|max|min|round|set|sorted|str|sum|tuple)$"
    r"|(json\.loads|os\.getenv|os\.environ\.get|time\.time|time\.time_ns|typing\.cast|tiktoken\.\w+)$|math\."
)
_PURE_METHODS = {
    "copy", "encode", "format", "get", "getfloat", "getint", "items", "join", "keys", "lower", "replace", "split",
    "strip", "upper", "values",
}  # fmt: skip
_EFFECTS: tuple[Kind, ...] = ("NamedExpr", "Await", "Yield", "Raise", "Assert", "Del", "With", "Import", "ImportFrom")
_ITERATING: tuple[Kind, ...] = ("Arg", "StarredElement", "For", "CompFor")
_ITERATORS = re.compile(r"(iter|map|filter|open|sys\.stdin|csv\.\w+|itertools\.[\w.]+)$")
_MAY_BE_OBJECTS: tuple[Kind, ...] = ("Name", "Attribute", "Subscript", "Call")
_NEVER_IMPLIED = {
    "__init__", "__post_init__", "__new__", "__del__", "__call__", "__enter__", "__exit__", "__aenter__", "__aexit__",
    "__setattr__", "__setitem__", "__delitem__", "__init_subclass__",
}  # fmt: skip
_DEFAULTDICT = Outside("collections.defaultdict")
_DEFAULTING = {_DEFAULTDICT.name, "typing.DefaultDict"}
_TABLES = ("collections.", "configparser.", "contextvars.", "types.")
_RAISES = {
    "Subscript": ("KeyError", "IndexError", "LookupError"),
    "int": ("ValueError", "TypeError"),
    "float": ("ValueError", "TypeError"),
    "loads": ("ValueError", "JSONDecodeError"),
}
_MOST_CALLS_DEEP = 3


def may_have_effect(tracer: Tracer, code: Node, depth: int = 0) -> bool:
    """A call counts unless we know its function, or can read it, to be harmless."""
    for node in code.walk():
        if node.kind in _EFFECTS or _sets_outer_state(node):
            return True
        if runs_impure_code(tracer, node, depth):
            return True
        if node.has_role("value", "iter") and node.parent.kind in _ITERATING and _is_used_up(tracer, node):
            return True
        if (node.kind == "Subscript" and _fills_a_default(tracer, node["value"])) or _is_awaited_failure(node):
            return True
    return False


def runs_impure_code(tracer: Tracer, node: Node, depth: int = 0) -> bool:
    """The same for the functions that one node calls, whatever its operands do."""
    if node.kind == "Call" and tracer.origins(node) == [Box(node, "dict")] and not node.positional:
        return False  # a TypedDict
    return not all(_is_pure(tracer, callee, depth) for callee in _run_by(tracer, node))


def _run_by(tracer: Tracer, node: Node) -> list[Value]:
    """The functions that a node calls, also unnamed ones: getters, special methods and a sort's `key`."""
    found: list[Value] = []
    if node.kind == "Call":
        key = node.keyword("key") if node["func"].text in ("sorted", "min", "max") else None
        found += [*tracer.origins(node["func"]), *(tracer.origins(key) if key else ())]
    if node.kind not in _MAY_BE_OBJECTS or node.parent.kind == "Return":
        return found
    field = field_read(node)
    for owner in tracer.origins(node):
        if not isinstance(owner, Instance):
            continue
        for cls in family(tracer, owner):
            for method in (member for member in cls.all("body") if member.kind == "FunctionDef"):
                is_getter = field and field.name == method.text and is_property(tracer, method)
                if is_getter or _is_implied(method.text, node):
                    found.append(method)
    return found


def _is_implied(method: str, operand: Node) -> bool:
    """Whether Python may call a special method for what the code does with an object."""
    if operand.parent.kind == "Attribute":
        return method in ("__getattr__", "__getattribute__")
    return method.startswith("__") and method.endswith("__") and method not in _NEVER_IMPLIED


def _is_used_up(tracer: Tracer, iterable: Node) -> bool:
    """Whether it names an iterator, which other code would find further on afterwards."""
    if not iterable.is_a("Name", "Attribute", "Subscript"):
        return False
    waiting = [iterable]
    for node in waiting:
        if node.kind == "Call" and any(map(_ITERATORS.match, tracer.outside_names(node["func"]))):
            return True
        for feed in tracer.feeds(node):
            if isinstance(feed, Edge) and (not feed.put or node.kind == "Tuple") and feed.source not in waiting:
                waiting.append(feed.source)
    boxes = (value for value in tracer.origins(iterable) if isinstance(value, Box))
    return any(box.kind == "other" and not box.node.is_a("Set", "SetComp") for box in boxes)


def _fills_a_default(tracer: Tracer, table: Node) -> bool:
    """Whether it may be a `defaultdict`, which gains each key that is read."""
    for value in tracer.origins(table):
        if isinstance(value, Instance) and _DEFAULTDICT in outside_bases(tracer, value.cls):
            return True
        made = node_of(value)
        if made and made.kind == "Call" and _DEFAULTDICT in tracer.origins(made["func"]):
            return True
        if made and made.kind == "Param" and _DEFAULTING & declared(tracer, *made.all("annotation")).alternatives:
            return True
    return False


def _is_awaited_failure(node: Node) -> bool:
    """Whether a lookup or a conversion may raise an error that a handler around it names."""
    errors = _RAISES.get(node["func"].text if node.kind == "Call" else node.kind, ())
    return any(kind.mentions(*errors) for clause in except_clauses(node) for kind in clause.all("type"))


def _is_a_service(tracer: Tracer, receiver: Node) -> bool:
    """Whether it is an object of another package, such as an HTTP session, whose `get` is no lookup."""
    calls = (value for value in tracer.origins(receiver) if isinstance(value, Node) and value.kind == "Call")
    makers = (name for call in calls for name in tracer.outside_names(call["func"]))
    return any(name.rpartition(".")[2][:1].isupper() and not name.startswith(_TABLES) for name in makers)


def _sets_outer_state(node: Node) -> bool:
    if not node.is_a("Name", "Attribute", "Subscript") or not is_target(node):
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
        is_known = callee.kind == "Attribute" and callee.text in _PURE_METHODS
        return is_known and not takes_from_queue and not _is_a_service(tracer, callee["value"])
    if depth == _MOST_CALLS_DEEP or opaque_decorator(tracer, callee):
        return False
    return not any(may_have_effect(tracer, statement, depth + 1) for statement in callee.all("body"))
