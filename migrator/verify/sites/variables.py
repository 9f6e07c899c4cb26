"""The value of a name: its last definition before the use, with the changes made to it in between."""

import ast
import builtins
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from migrator.spec.adapters import SDK_FLOORS

from ..session import InStream, Streamed
from .calls import File, end_of, is_within, last_name, start_of
from .library import imported
from .parameters import Parameters
from .placeholders import Imported, Unknown, model_like
from .program import SCOPES, Function, Program, holder_root

if TYPE_CHECKING:
    from .evaluate import Evaluator

# A loop's current element, the call that a function is entered by, or the value of a node.
Bindings = Mapping[ast.AST, Any]
Loop = ast.For | ast.AsyncFor | ast.comprehension

_LOOPS = (ast.For, ast.AsyncFor)
_MOST_ELEMENTS = 50


class NoElement(LookupError):
    """A loop that the expression is in does not run."""


class Variables:
    def __init__(self, program: Program, evaluator: "Evaluator") -> None:
        self._program, self._evaluator, self._value = program, evaluator, evaluator.value
        self.parameters = Parameters(program, evaluator)
        self.conditions, self._loops, self._exits = (
            cache(self._conditions),
            cache(self._loops_around),
            cache(self._exits_of),
        )

    def value(self, name: str, use: ast.AST, bound: Bindings) -> Any:
        program = self._program
        for holder, _ in program.ancestors(use):
            for generator in getattr(holder, "generators", ()):
                is_in_source = is_within(use, generator.iter)
                targets = (it for it in ast.walk(generator.target) if isinstance(it, ast.Name) and it.id == name)
                if not is_in_source and (target := next(targets, None)):
                    return self._defined(target, use, bound)
        own, *outer = program.scopes(use)
        writes = [it for it in program.writes(own, name) if self._is_before(it, use) and self.may_run(it, use, bound)]
        last = max((index for index, write in enumerate(writes) if self._binds(write)), default=-1)
        start = self._defined(writes[last], use, bound) if last >= 0 else self._inherited(name, own, outer, bound)
        return self._changed(start, writes[last + 1 :], use, bound)

    def _inherited(self, name: str, own: ast.AST, outer: list[ast.AST], bound: Bindings) -> Any:
        """The value that a name has when its scope is entered."""
        if name.startswith("self."):
            owner = next((scope for scope in outer if isinstance(scope, ast.ClassDef)), None)
            return self.class_member(owner, name.removeprefix("self."), bound) if owner else Unknown(name)
        for scope in (own, *outer):
            if scope is not own and not isinstance(scope, ast.ClassDef) and self._has(scope, name):
                return self._final(scope, name, bound)
            if isinstance(scope, Function | ast.Lambda) and self.parameters.has(scope, name):
                return self.parameters.value(scope, name, bound)
        if adapter := self._program.file_of(own).adapters.get(name):
            return adapter
        if name in SDK_FLOORS:
            raise NameError(f"name {name!r} is not defined")
        return Imported(f"builtins.{name}") if hasattr(builtins, name) else Unknown(name)

    def _has(self, scope: ast.AST, name: str) -> bool:
        return any(map(self._binds, self._program.writes(scope, name)))

    def _final(self, scope: ast.AST, name: str, bound: Bindings) -> Any:
        """As seen from another scope, which may run at any time: the first real definition, and what builds on it."""
        writes = self._program.writes(scope, name)
        definitions = [write for write in writes if self._binds(write)]
        first = next((it for it in definitions if not _is_none(self._program.parents[it])), definitions[0])
        holder = self._program.parents
        changes = [it for it in writes[writes.index(first) :] if not self._binds(it) and holder[it] is scope]
        return self._changed(self._defined(first, first, bound), changes, first, bound)

    def member(self, file: File, name: str) -> Any:
        if self._has(file.tree, name):
            return self._final(file.tree, name, {})
        submodule = self._program.module(name, 1, file) if file.path.name == "__init__.py" else None
        return file.adapters.get(name) or submodule or Unknown(name)

    def class_member(self, owner: ast.ClassDef, name: str, bound: Bindings) -> Any:
        methods = sorted((it for it in owner.body if isinstance(it, Function)), key=lambda it: it.name != "__init__")
        for method in methods:
            if self._has(method, f"self.{name}"):
                return self._final(method, f"self.{name}", bound)
        if not self._has(owner, name):
            return Unknown(f"self.{name}")
        value = self._final(owner, name, bound)
        is_property = isinstance(value, Function) and any("property" in last_name(it) for it in value.decorator_list)
        return self.returned(value, None, bound) if is_property else value

    def _binds(self, write: ast.AST) -> bool:
        parent = self._program.parents[write]
        is_declaration = isinstance(parent, ast.AnnAssign) and parent.value is None
        return not (isinstance(write, ast.Expr | ast.Assign) or isinstance(parent, ast.AugAssign) or is_declaration)

    def _is_before(self, write: ast.AST, use: ast.AST) -> bool:
        for holder, _ in self._program.ancestors(write):
            if isinstance(holder, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
                return end_of(holder) <= start_of(use)
            if isinstance(holder, _LOOPS) and start_of(write) < start_of(holder.iter):
                return end_of(holder.iter) <= start_of(use)
        return end_of(write) <= start_of(use)

    def _defined(self, target: ast.AST, use: ast.AST, bound: Bindings) -> Any:
        parent = self._program.parents[target]
        match parent:
            case _ if isinstance(target, ast.ClassDef):
                return model_like(target) if self._is_model(target, bound) else target
            case _ if isinstance(target, Function):
                return target
            case ast.Import() | ast.ImportFrom() if isinstance(target, ast.alias):
                return self._imported(parent, target)
            case ast.Assign() | ast.AnnAssign() | ast.NamedExpr() if parent.value:
                return self._value(parent.value, bound)
            case ast.withitem():
                return self._value(parent.context_expr, bound)
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                return bound[parent] if parent in bound else self._element(parent, use, bound)
            case ast.Tuple() | ast.List() if not any(isinstance(it, ast.Starred) for it in parent.elts):
                whole = self._defined(parent, use, bound)
                if not isinstance(whole, Unknown):
                    return whole[[it is target for it in parent.elts].index(True)]
        return Unknown(last_name(target))

    def _is_model(self, definition: ast.ClassDef, bound: Bindings) -> bool:
        bases = (self._value(base, bound) for base in definition.bases)
        return any(isinstance(base, type) or str(base).endswith("BaseModel>") for base in bases)

    def _imported(self, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> Any:
        program = self._program
        importer = program.file_of(statement)
        if isinstance(statement, ast.Import):
            dotted = alias.name if alias.asname else alias.name.partition(".")[0]
            return program.module(dotted, 0, importer) or Imported(dotted)
        dotted = f"{statement.module or ''}.{alias.name}"
        if submodule := program.module(dotted, statement.level, importer):
            return submodule
        module = program.module(statement.module or "", statement.level, importer)
        return self.member(module, alias.name) if module else imported(dotted)

    def rounds(self, loops: Sequence[Loop], node: ast.AST, bound: Bindings) -> Iterator[Bindings]:
        """The elements with which nested loops get as far as a node."""
        if not loops:
            yield bound
            return
        outer, *inner = loops
        for each in self.passes(outer, self._elements(outer, bound), inner[0] if inner else node, bound):
            yield from self.rounds(inner, node, each)

    def passes(self, loop: Loop, elements: Iterable[Any], node: ast.AST, bound: Bindings) -> Iterator[Bindings]:
        """The same for one loop, whose elements are given."""
        filters = [test for test in getattr(loop, "ifs", ()) if not is_within(node, test)]
        for element in elements:
            each = {**bound, loop: element}
            if all(self._value(test, each) for test in filters) and self.may_run(node, loop.iter, each):
                yield each

    def _elements(self, loop: Loop, bound: Bindings) -> list[Any]:
        source, parents = self._value(loop.iter, bound), self._program.parents
        # Chunks and events do not match one to one, but their joined text does.
        if isinstance(source, Streamed) and last_name(getattr(parents.get(parents[loop]), "func", loop)) == "join":
            return source.events
        return list(source or ())[:_MOST_ELEMENTS]

    def _element(self, loop: Loop, use: ast.AST, bound: Bindings) -> Any:
        """The last element with which the loop gets as far as the use."""
        for each in self.passes(loop, reversed(self._elements(loop, bound)), use, bound):
            return each[loop]
        if self._evaluator.traced(loop.iter, bound)[1]:
            raise NoElement("the loop does not run")
        return Unknown("item")

    def _conditions(self, node: ast.AST, given: ast.AST | None) -> list[tuple[ast.expr | None, bool]]:
        """The tests on the way to a node and the results they need, outermost first, but not those that `given` shares.

        None stands for an exception that must have been raised.
        """
        shared = {child for _, child in self._program.ancestors(given)} if given else set()
        found: list[tuple[ast.expr | None, bool]] = []
        for parent, child in self._program.ancestors(node):
            if child in shared:
                break
            if isinstance(parent, ast.If | ast.IfExp) and child is not parent.test:
                found.append((parent.test, child in (parent.body if isinstance(parent, ast.If) else [parent.body])))
            elif isinstance(child, ast.ExceptHandler):
                found.append((None, True))
            elif isinstance(parent, _LOOPS) and child in parent.body:
                guards = (it for it in reversed(parent.body[: parent.body.index(child)]) if isinstance(it, ast.If))
                found += [(guard.test, False) for guard in guards if isinstance(guard.body[-1], ast.Continue)]
            if isinstance(parent, SCOPES):
                break
        met = self.conditions(given, None) if given else []
        return [condition for condition in reversed(found) if condition not in met]

    def may_run(self, node: ast.AST, given: ast.AST | None, bound: Bindings) -> bool:
        """Whether no test is known to keep the node from running. A loop that is not entered yet is judged later."""
        if any(loop not in bound for loop in self._loops(node, given)) and not isinstance(node, ast.expr):
            return True
        try:
            for test, wanted in self.conditions(node, given):
                result = test and self._value(test, bound)
                if test is None or not (isinstance(result, Unknown) or bool(result) == wanted):
                    return False
        except (InStream, NoElement):
            return False
        return True

    def _loops_around(self, node: ast.AST, given: ast.AST | None) -> list[ast.For | ast.AsyncFor]:
        """The loops around a node that are not also around `given`, outermost first."""
        shared = {parent for parent, _ in self._program.ancestors(given)} if given else set()
        around = (parent for parent, child in self._program.ancestors(node) if isinstance(child, ast.stmt))
        return [loop for loop in around if isinstance(loop, _LOOPS) and loop not in shared][::-1]

    def _changed(self, value: Any, changes: list[ast.AST], use: ast.AST, bound: Bindings) -> Any:
        for change in changes:
            with suppress(InStream):
                for each in self.rounds(self._loops(change, use), change, bound):
                    if self.may_run(change, use, each):
                        value = self._applied(value, change, each)
        return value

    def _applied(self, value: Any, change: ast.AST, bound: Bindings) -> Any:
        """Containers are copied first: a result of the API is shared between samples."""
        value = value.copy() if isinstance(value, list | dict) else value
        statement = self._program.parents[change]
        if isinstance(statement, ast.AugAssign):
            return self._evaluator.combined(value, statement.op, self._value(statement.value, bound))
        match change:
            case ast.Expr(ast.Call(ast.Attribute(holder, method)) as call):
                root = holder_root(holder)
                if isinstance(value, Unknown):
                    if holder is not root or method == "pop":
                        return value
                    value = [value] if method in ("append", "extend", "insert") else {}
                self._value(call, {**bound, root: value})
            case ast.Assign([ast.Subscript(holder, key)], assigned):
                root = holder_root(holder)
                value = {} if holder is root and isinstance(value, Unknown) else value
                container, index = self._value(holder, {**bound, root: value}), self._value(key, bound)
                if not (isinstance(container, Unknown) or isinstance(index, Unknown)):
                    container[index] = self._value(assigned, bound)
        return value

    def _exits_of(self, function: Function) -> list[ast.Return | ast.Yield | ast.YieldFrom]:
        nodes = [it for it in ast.walk(function) if isinstance(it, ast.Return | ast.Yield | ast.YieldFrom)]
        return sorted((it for it in nodes if self._program.scopes(it)[0] is function), key=start_of)

    def returned(self, function: Function, call: ast.Call | None, bound: Bindings) -> Any:
        """What the first `return` that may run gives."""
        exits, unknown = self._exits(function), Unknown(f"{function.name}()")
        if function in bound or not all(isinstance(it, ast.Return) for it in exits):
            return unknown
        within = {**bound, function: call and (call, bound)}
        try:
            taken = next((it for it in exits if it.value and self.may_run(it, None, within)), None)
            return self._value(taken.value, within) if taken and taken.value else unknown
        except (InStream, NoElement):
            return unknown


def _is_none(statement: ast.AST) -> bool:
    value = getattr(statement, "value", None)
    return isinstance(value, ast.Constant) and value.value is None
