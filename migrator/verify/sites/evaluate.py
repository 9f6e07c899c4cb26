"""The value of an expression. Nothing of the user's is run: a call not known to be harmless is a placeholder."""

import ast
import inspect
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel

from migrator.spec.adapters import MODULE_NAME

from ..evidence import NotSampled
from ..session import Streamed
from .calls import File, last_name
from .library import harmless, imported
from .placeholders import Client, Imported, PartOfResult, Unknown, filled, request_key
from .program import Function, Program, variable_name
from .variables import Bindings, Variables

_MOST_STEPS = 50_000
_MOST_DEPTH = 400
_LONGEST = 100_000
_RESULT_FIELDS = ("choices", "output", "output_text", "usage")
# Bound within the f-strings of a request. What a function adds to a prompt is costly to follow, and is only text.
_IN_PROMPT = ast.JoinedStr([])
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda member, holder: member in holder,
    ast.NotIn: lambda member, holder: member not in holder,
}


class _Known(NamedTuple):
    value: Any
    used: list[tuple[ast.AST, Any]]
    callers: int
    bound: Bindings  # kept, so that the ids of its values stay their own


class Evaluator:
    """`results` gives the value of each API call, by its node."""

    def __init__(self, program: Program, results: Mapping[ast.AST, Callable[[], Any]], *, dict_style: bool) -> None:
        self.program, self.results = program, results
        self.variables = Variables(program, self)
        self._dict_style = dict_style  # results of the 0.x SDK could be read like dicts
        self.is_building = False  # whether the value is an argument of a call
        self._known: dict[object, _Known] = {}
        self._steps = self._depth = 0
        self._used: list[tuple[ast.AST, Any]] = []  # the calls whose results were used, in order

    def value(self, node: ast.AST, bound: Bindings) -> Any:
        self._steps = self._steps + 1 if self._depth else 0
        if self._steps > _MOST_STEPS or self._depth > _MOST_DEPTH:
            raise NotSampled("its values depend on one another in a circle, or on too much")
        self._depth += 1
        try:
            if node in bound:
                return bound[node]
            if node in self.results:
                return self._result(node)
            return self._value(node, bound)
        finally:
            self._depth -= 1

    def traced(self, node: ast.AST, bound: Bindings) -> tuple[Any, bool]:
        """The value, and whether it may come from the API. Any other may lack what code that is not followed adds."""
        before = len(self._used)
        value = self.value(node, bound)
        return value, self._is_from_api(before, bound)

    def _is_from_api(self, used_before: int, bound: Bindings) -> bool:
        return len(self._used) > used_before or any(isinstance(each, BaseModel) for each in bound.values())

    def _result(self, node: ast.AST) -> Any:
        before = len(self._used)
        try:
            result = self.results[node]()
        finally:
            del self._used[before:]  # what the call's own arguments used
        self._used.append((node, result))
        return result

    def _variable(self, name: str, node: ast.AST, bound: Bindings) -> Any:
        """A value holds for as long as the calls that it used give the same results, and the same callers are taken."""
        parameters, before = self.variables.parameters, len(self._used)
        key = (node, *((holder, id(value)) for holder, value in bound.items()))
        if known := self._known.get((key, None)) or self._known.get((key, parameters.variant)):
            with suppress(Exception):
                if all(self._result(call) is result for call, result in known.used):
                    parameters.most_callers = max(parameters.most_callers, known.callers)
                    return _copied(known.value)
        with parameters.counting():
            value, callers = self.variables.value(name, node, bound), parameters.most_callers
        used = [*reversed(dict(reversed(self._used[before:])).items())]  # each once, at its last place
        self._known.pop((key, None), None)
        self._known[key, parameters.variant if callers > 1 else None] = _Known(_copied(value), used, callers, bound)
        return value

    def _value(self, node: ast.AST, bound: Bindings) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name() | ast.Attribute() if name := variable_name(node):
                return self._variable(name, node, bound)
            case ast.Attribute():
                holder, is_result = self.traced(node.value, bound)
                is_stand_in = type(holder) is str or (not is_result and isinstance(holder, list | dict | None))
                # A variable that starts as None is set by code that was not followed.
                is_stand_in = is_stand_in or (holder is None and self.is_building and bool(variable_name(node.value)))
                if is_stand_in and not hasattr(holder, node.attr):
                    return Unknown(node.attr)
                return self.attribute(holder, node.attr)
            case ast.Subscript():
                return self._subscript(self.value(node.value, bound), self.value(node.slice, bound))
            case ast.Slice():
                parts = [part and self.value(part, bound) for part in (node.lower, node.upper, node.step)]
                return slice(*(None if isinstance(part, Unknown) else part for part in parts))
            case ast.Await() | ast.NamedExpr() | ast.FormattedValue():
                return self.value(node.value, bound)
            case ast.Call():
                return self._call(node, bound)
            case ast.List() | ast.Set():
                return self.sequence(node.elts, bound)
            case ast.Tuple():
                return tuple(self.sequence(node.elts, bound))
            case ast.Dict():
                return self.mapping(zip(node.keys, node.values, strict=True), bound)
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                rounds = self.variables.rounds(node.generators, node.elt, bound)
                return [self.value(node.elt, each) for each in rounds]
            case ast.DictComp():
                rounds = self.variables.rounds(node.generators, node.key, bound)
                return {self.value(node.key, each): self.value(node.value, each) for each in rounds}
            case ast.JoinedStr():
                within = {**bound, _IN_PROMPT: True} if self.is_building else bound
                return "".join(str(self.value(part, within)) for part in node.values)
            case ast.IfExp():
                return self.value(node.body if self.value(node.test, bound) else node.orelse, bound)
            case ast.BoolOp():
                for operand in node.values:
                    if bool(result := self.value(operand, bound)) == isinstance(node.op, ast.Or):
                        break
                return result
            case ast.UnaryOp(ast.Not()):
                return not self.value(node.operand, bound)
            case ast.UnaryOp(ast.USub()):
                return self.combined(0, ast.Sub(), self.value(node.operand, bound))
            case ast.Compare(left, [comparison], [right]):
                return self.combined(self.value(left, bound), comparison, self.value(right, bound))
            case ast.BinOp():
                return self._sum(node, bound)
        return Unknown("value")

    def _sum(self, node: ast.expr, bound: Bindings) -> Any:
        """A prompt can be thousands of terms long, so the left side is not recursed into."""
        terms = []
        while isinstance(node, ast.BinOp):
            terms.append(node)
            node = node.left
        total = self.value(node, bound)
        for term in reversed(terms):
            total = self.combined(total, term.op, self.value(term.right, bound))
        return total

    def combined(self, left: Any, sign: ast.AST, right: Any) -> Any:
        unknown = next((side for side in (left, right) if isinstance(side, Unknown)), None)
        if unknown and not isinstance(sign, ast.Is | ast.IsNot):
            if isinstance(sign, ast.Add) and (isinstance(left, list) or isinstance(right, list)):
                return [*left, *right]
            if isinstance(sign, ast.BitOr) and (isinstance(left, dict) or isinstance(right, dict)):
                return {**left, **right}
            is_text = isinstance(left, str) and isinstance(right, str) and type(left) is not type(right)
            return left + right if is_text and isinstance(sign, ast.Add) else Unknown(unknown.label)
        is_huge = isinstance(sign, ast.Mult) and any(type(side) is int and side > _LONGEST for side in (left, right))
        return Unknown("value") if is_huge or type(sign) not in _OPERATORS else _OPERATORS[type(sign)](left, right)

    def attribute(self, holder: Any, name: str) -> Any:
        if isinstance(holder, File):
            return self.variables.member(holder, name)
        if isinstance(holder, ast.ClassDef):
            return self.variables.class_member(holder, name, {})
        if isinstance(holder, Imported):
            return imported(f"{holder.label}.{name}")
        if isinstance(holder, Client) and name in ("with_options", "copy"):
            return holder
        if isinstance(holder, PartOfResult) or (isinstance(holder, Unknown) and name in _RESULT_FIELDS):
            return PartOfResult(holder.label)
        if isinstance(holder, Unknown):
            return Unknown(f"{holder.label}.{name}")
        if isinstance(holder, ast.AST) or (name.startswith("_") and name != "_request_id"):
            return Unknown(name)
        if self._dict_style and isinstance(holder, BaseModel) and name == "get":
            return {key: value for key, value in holder if value is not None}.get
        return getattr(holder, name)

    def _subscript(self, holder: Any, key: Any) -> Any:
        if isinstance(holder, PartOfResult) or (isinstance(holder, Unknown) and key in _RESULT_FIELDS):
            return PartOfResult(holder.label)
        if isinstance(holder, Unknown):
            return Unknown(holder.label if isinstance(key, slice) else f"{holder.label}[{key}]")
        if isinstance(holder, ast.AST | File) or isinstance(key, Unknown):
            return Unknown("item")
        if self._dict_style and isinstance(holder, BaseModel):
            return getattr(holder, key)
        if isinstance(holder, dict) and key not in holder:
            return Unknown(str(key))  # put there by code that was not followed
        return holder[key]

    def sequence(self, nodes: list[ast.expr], bound: Bindings) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            items += self.value(node.value, bound) if isinstance(node, ast.Starred) else [self.value(node, bound)]
        return items

    def mapping(self, pairs: Iterator[tuple[ast.expr | str | None, ast.expr]], bound: Bindings) -> dict[Any, Any]:
        """A pair without a key is spread."""
        result: dict[Any, Any] = {}
        for key, node in pairs:
            value = self.value(node, bound)
            result |= value if key is None else {key if isinstance(key, str) else self.value(key, bound): value}
        return result

    def keywords(self, call: ast.Call, bound: Bindings) -> dict[str, Any]:
        return self.mapping(((keyword.arg, keyword.value) for keyword in call.keywords), bound)

    def _call(self, node: ast.Call, bound: Bindings) -> Any:
        before = len(self._used)
        function = self.value(node.func, bound)
        if isinstance(function, Function) and _IN_PROMPT not in bound:
            return self.variables.returned(function, node, bound)
        if isinstance(function, Client):
            return function
        if isinstance(function, Imported):
            function = harmless(function.label) or function
        if isinstance(function, type) or not callable(function):
            # Arguments are left out, as a migration may have rewritten them.
            return Unknown(f"{last_name(node.func) or 'call'}()")
        arguments = self.sequence(node.args, bound)
        keywords = self.keywords(node, bound)
        if getattr(function, "__module__", "") == MODULE_NAME and arguments:
            return self._generated(node, function, arguments, keywords)
        try:
            return function(*arguments, **keywords)
        except (TypeError, ValueError, LookupError, ArithmeticError):
            # A made-up value is to blame, unless a read of the result is under test.
            if not self.is_building and self._is_from_api(before, bound):
                raise
            return Unknown(f"{last_name(node.func) or 'call'}()")

    def _generated(self, node: ast.Call, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        first, *rest = arguments
        if isinstance(first, Streamed):
            return first.through(function, rest, keywords)
        # A placeholder needs the type that the generated function takes.
        parameter = next(iter(inspect.signature(function).parameters), None)
        if key := request_key(parameter, getattr(self.program.parents[node], "arg", None)):
            first = filled(first, key)
        elif isinstance(first, Unknown):
            return PartOfResult(first.label)
        return function(first, *rest, **keywords)


def _copied(value: Any) -> Any:
    """Code may change a container in place."""
    if type(value) is dict:
        return {key: _copied(member) for key, member in value.items()}
    return [_copied(member) for member in value] if type(value) is list else value
