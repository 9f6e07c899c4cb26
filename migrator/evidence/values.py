"""The one question that rules ask: which values does the project show for this?

The tracer stops at a conversion, at arithmetic and at whatever a library reads. This goes on from there.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

from migrator.evidence import declarations, handed
from migrator.evidence.files import HOLE, Lookup, Shown, stated_at, stated_for
from migrator.evidence.lookups import Lookups
from migrator.evidence.services import speaks_for
from migrator.syntax.module import Module
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.solver import remembered
from migrator.trace.tracer import Tracer
from migrator.trace.values import Box, Edge, Element, Unknown, Value, constant, node_of

_DEEPEST = 10
_MOST_COMBINATIONS = 50
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Subtract": operator.sub,
    "Multiply": operator.mul,
    "Divide": operator.truediv,
    "FloorDivide": operator.floordiv,
}
_CONVERSIONS: dict[str, Callable[..., Any]] = {
    "int": int, "float": float, "str": str, "round": round, "math.ceil": math.ceil, "math.floor": math.floor
}  # fmt: skip
_SERIES = ("range", "arange", "linspace")
_DOTTED_KEY = re.compile(r"\w+(?:\.\w+)+")
_TEXT_METHODS = ("strip", "rstrip", "lstrip", "lower", "removesuffix")


@remembered
def shown_values(tracer: Tracer, node: Node) -> list[Shown]:
    return _Search(tracer).expression(node)


@remembered
def shown_in_environment(tracer: Tracer, name: str, reader: Node) -> list[Shown]:
    """The values of a variable, for the code at `reader`."""
    return list(_Search(tracer).variable(name, reader))


def shown_numbers(tracer: Tracer, node: Node) -> Iterator[Shown]:
    """Text files state numbers as text, which whatever reads them converts."""
    for shown in shown_values(tracer, node):
        if isinstance(number := _number(shown.value), int | float):
            yield shown._replace(value=number)


def _number(value: Any) -> Any:
    if isinstance(value, str):
        for convert in (int, float):
            with suppress(ValueError):
                return convert(value)
    return value


class _Search:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer, self.lookups = tracer, Lookups(tracer)
        self._known: dict[Node, list[Shown]] = {}
        self._depth = 0

    def expression(self, node: Node) -> list[Shown]:
        if node not in self._known:
            self._known[node] = [Shown(NOT_CONSTANT, node)]  # for a value that is made from itself
            if self._depth < _DEEPEST:
                self._depth += 1
                self._known[node] = list(dict.fromkeys(self._arriving(node))) or self._known[node]
                self._depth -= 1
        return self._known[node]

    def _all(self, nodes: Iterable[Node | None]) -> Iterator[Shown]:
        return (shown for node in nodes if node for shown in self.expression(node))

    def _arriving(self, start: Node) -> Iterator[Shown]:
        """Step by step, to stop at a call such as `env_int("CAP", 5)`: its origins mix in all its other callers."""
        waiting = [start]
        for node in waiting:
            if name := _variable_read(node):
                yield from self._read(node, name)
            elif node.kind == "BooleanOperation" and node.text == "Or":
                yield from (shown for shown in self.expression(node["left"]) if shown.value)
                yield from self.expression(node["right"])
            else:
                key = node.positional[0].string if node.positional else None
                if key and _DOTTED_KEY.fullmatch(key):  # as in `config.get("llm.max_tokens")`
                    yield from stated_at(self.tracer, Lookup(tuple(key.split("."))), node)
                feeds = self.tracer.feeds(node)
                edges = [feed for feed in feeds if isinstance(feed, Edge) and not feed.put]
                values = [feed for feed in feeds if not isinstance(feed, Edge)]
                if any(edge.take for edge in edges) or len(waiting) > 200:
                    values, edges = self.tracer.origins(node), []
                waiting += [edge.source for edge in edges if edge.source not in waiting]
                yield from (shown for value in values for shown in self._made(value, node))

    def _made(self, value: Value, asked: Node) -> Iterator[Shown]:
        node = node_of(value) or asked
        if constant(value) is not NOT_CONSTANT or not isinstance(value, Node | Unknown | Element):
            yield Shown(constant(value), node)
        elif node is value and (name := _variable_read(node)):
            yield from self._read(node, name)
        elif isinstance(value, Element) and node.calls(*_SERIES):
            yield Shown(NOT_CONSTANT, node)
            if len(node.positional) > 1:
                yield from self.expression(node.positional[0])
        elif isinstance(value, Element) and node.kind == "ClassDef":  # an enum
            yield from self._all(member.get("value") for member in node.all("body") if member.kind == "Assign")
        elif node is value and (computed := self._computed(node)) is not None:
            yield from computed
        else:
            yield Shown(NOT_CONSTANT, node)
            yield from self._declared(value, node)
            yield from self._all(handed.given_for(self.tracer, value))
            for lookup in self.lookups.of(value):
                yield from stated_at(self.tracer, lookup, node)

    def _computed(self, node: Node) -> Iterable[Shown] | None:
        """None if the node is no operation on other values."""
        if node.is_a("BinaryOperation", "AugAssign") and (name := node.text.removesuffix("Assign")) in _OPERATORS:
            return self._combined(node, lambda *sides: _calculated(name, *sides), node.children)
        if node.kind == "ConcatenatedString":
            return self._combined(node, _joined, node.children)
        if node.kind == "FormattedString":
            holes = [hole["expression"] for hole in node.children]
            return self._combined(node, lambda *values: _formatted(node, values), holes)
        if node.kind == "Attribute" and node.text == "value" and not self.lookups.of(node):  # an enum's member
            return self.expression(node["value"])
        if node.kind != "Call":
            return None
        function, arguments = node["func"], node.positional
        if function.dotted in _CONVERSIONS and len(arguments) == 1:
            return self._combined(node, _CONVERSIONS[function.dotted], arguments)
        if function.dotted == "min" and len(arguments) > 1:
            return self._all(arguments)
        if function.dotted == "len" and arguments:
            boxes = (box for box in self.tracer.origins(arguments[0]) if isinstance(box, Box))
            fixed = (box.node for box in boxes if all(_is_written_in(box, one) for one in self.tracer.edges_into(box)))
            return [Shown(NOT_CONSTANT, node), *(Shown(len(one.children), node) for one in fixed if one.children)]
        if function.dotted == "max" and len(arguments) > 1:
            return [Shown(NOT_CONSTANT, node), *self._combined(node, _floor, arguments)]
        if function.kind == "Attribute" and function.text in _TEXT_METHODS:
            return self._combined(node, getattr(str, function.text), [function["value"], *arguments])
        if (defaults := declarations.defaults_of(self.tracer, node)) is not None:
            return [Shown(NOT_CONSTANT, node), *self._all(defaults), *self._option(node)]
        return None

    def _combined(self, node: Node, function: Callable[..., Any], operands: list[Node]) -> Iterator[Shown]:
        for given in islice(product(*map(self.expression, operands)), _MOST_COMBINATIONS):
            values = [shown.value for shown in given]
            try:
                value = NOT_CONSTANT if values == [NOT_CONSTANT] and node.kind == "Call" else function(*values)
            except (TypeError, ValueError, ArithmeticError):
                value = NOT_CONSTANT
            yield next((shown for shown in given if shown.path), Shown(None, node))._replace(value=value)

    def _declared(self, value: Value, node: Node) -> Iterator[Shown]:
        tracer = self.tracer
        is_field = isinstance(value, Unknown) and node.is_in("Assign", "target")
        for field in [node] if is_field else declarations.fields_read(tracer, value):
            yield from self._all(field.parent.all("value"))
            for name in declarations.variables_of(tracer, field):
                yield from self.variable(name, field)
        if node.kind == "Param":
            yield from (shown for call in declarations.decorator_options(node) for shown in self._option(call))
        elif node.kind == "Attribute":
            for call in declarations.parser_options(tracer, node):
                yield from self._all([call.keyword(node.text)])
                yield from self._option(call)
            if node.text.isupper():  # as Django's and Dynaconf's settings are named
                yield from self.variable(node.text, node)

    def _option(self, call: Node) -> Iterator[Shown]:
        """Its default, its environment variable, and what the project's scripts pass."""
        yield from self._all([call.keyword("default")])
        if (variable := call.keyword("envvar")) and variable.string:
            yield from self.variable(variable.string, call)
        for flag in call.positional:
            if flag.string and flag.string.startswith("--"):
                yield from stated_for(self.tracer, flag.string, call)

    def _read(self, node: Node, name: str) -> Iterator[Shown]:
        yield Shown(NOT_CONSTANT, node)
        yield from self.variable(name, node)
        if node.kind == "Call":
            defaults = [*node.positional[1:2], *filter(None, [node.keyword("default")])]
            yield from self._all(defaults) if defaults else [Shown(None, node)]
        is_sole_argument = node.kind == "Call" and not node.all("args")[1:]
        # The name may as well be a key of one of the project's dicts, or be handed to one of its functions.
        for value in self.tracer.origins(node):
            key = _key_read(node_of(value) or node)
            if key and key.kind == "FormattedString" and len(key.children) == 1:  # a getter that adds a prefix
                yield from self.variable(name.join(key.pieces), node)
            if value is node:
                yield from (one for lookup in self.lookups.of(node) for one in stated_at(self.tracer, lookup, node))
            elif node_of(value) is not node and (is_sole_argument or _is_read_from_a_dict(self.tracer, node)):
                yield from self._made(value, node)

    def variable(self, name: str, reader: Node) -> Iterator[Shown]:
        yield from stated_for(self.tracer, name, reader)
        workspace = self.tracer.workspace
        pattern = rf"""{name}["']\]\s*=(?!=)|(?:setdefault|putenv)\(\s*["']{name}|environ(?:\.update|\s*\|=)"""
        paths = workspace.matching(name, pattern, reader.module.path)
        for module in workspace.modules(path for path in paths if speaks_for(self.tracer, path, reader.module)):
            keys = _keys_named(self.tracer, module, name)
            yield from self._all(_stored_in_environment(self.tracer, key) for key in keys)


@remembered
def _keys_named(tracer: Tracer, module: Module, name: str) -> Iterator[Node]:
    nodes = (node for node in module.nodes_near(re.escape(name)) if name in node.text)
    return (node for node in nodes if name == (node.text if node.kind == "Arg" else node.string))


def _is_written_in(box: Box, edge: Edge | Unknown) -> bool:
    return isinstance(edge, Edge) and box.node.is_a("List", "Tuple") and edge.source.parent is box.node


def _key_read(node: Node) -> Node | None:
    if node.kind == "Subscript" and not is_target(node):
        return node["slice"]
    return next(iter(node.positional), None)


def _variable_read(node: Node) -> str | None:
    """The name, if this is `os.getenv(...)`, or reads a name in capitals as `env.int("CAP")` and `config["CAP"]` do."""
    if not (key := _key_read(node)):
        return None
    reader, name = node.get("func") or node["value"], key.string or ""
    is_environment = not {"environ", "getenv"}.isdisjoint(reader.dotted.split("."))
    return name if name.isidentifier() and (is_environment or name.isupper()) else None


def _is_read_from_a_dict(tracer: Tracer, node: Node) -> bool:
    base = node.get("value") or node["func"].get("value")
    return base is not None and any(isinstance(value, Box) for value in tracer.origins(base))


def _stored_in_environment(tracer: Tracer, key: Node) -> Node | None:
    def is_in_os(node: Node, *names: str) -> bool:
        return any(found.removeprefix("os.") in names for found in tracer.outside_names(node))

    if key.role == "slice":
        return key.parent if is_target(key.parent) and is_in_os(key.parent["value"], "environ") else None
    if key.parent.is_in("Call", "args") and is_in_os(key.parent.parent["func"], "environ.setdefault", "putenv"):
        return next(iter(key.parent.parent.positional[1:]), None)
    holder, statement = key if key.kind == "Arg" else key.parent, key.statement
    is_update = any(is_in_os(node, "environ") for node in statement.walk() if node.text == "environ")
    is_item = key.kind == "Arg" or key.is_in("DictElement", "key")
    return holder["value"] if is_item and is_update and statement.is_a("Expr", "AugAssign") else None


def _calculated(operation: str, left: Any, right: Any) -> Any:
    if operation == "Add" and (isinstance(left, str) or isinstance(right, str)):
        return _joined(left, right)
    sides = _number(left), _number(right)
    return _OPERATORS[operation](*sides) if all(isinstance(side, int | float) for side in sides) else NOT_CONSTANT


def _joined(*pieces: Any) -> str:
    return "".join(HOLE if piece is NOT_CONSTANT or piece is None else str(piece) for piece in pieces)


def _formatted(node: Node, values: Iterable[Any]) -> str:
    return _joined(*(piece for pair in zip(node.pieces, [*values, ""], strict=True) for piece in pair))


def _floor(*values: Any) -> Any:
    """What `max` gives when its unknown operands are small."""
    return max(_number(value) for value in values if value is not NOT_CONSTANT)
