"""One side of the project as syntax: its files, their scopes and their imports."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from migrator.project.layout import Layout

from ..migration import Migration, Side
from .calls import File, bound_name, last_name, start_of

Function = ast.FunctionDef | ast.AsyncFunctionDef
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.Module)
_MUTATORS = ("append", "extend", "insert", "update", "setdefault", "pop")


class Program:
    def __init__(self, migration: Migration, side: Side) -> None:
        self._migration, self._side = migration, side
        added = (path for path, data in migration.files[side].items() if data is not None)
        self._paths = sorted(path for path in {*migration.project.files, *added} if path.suffix in (".py", ".ipynb"))
        self._layout = Layout(migration.project, self._paths)
        self._roots: dict[ast.AST, File] = {}
        self.parents: dict[ast.AST, ast.AST] = {}
        self.file, self.callers_of = cache(self._file), cache(self._callers_of)
        self._writes, self._reads, self._named = cache(_writes_in), cache(_reads_in), cache(self._find_named)
        self.paths_with = cache(self._paths_with)

    def _file(self, path: Path) -> File | None:
        if file := File.of(self._migration.source(self._side, path)):
            self._roots[file.tree] = file
            self.parents.update(file.parents)
        return file

    def _paths_with(self, word: str) -> list[Path]:
        return [path for path in self._paths if word.encode() in (self._migration.data(self._side, path) or b"")]

    def names(self, *words: str) -> bool:
        """Whether the code has a name, a keyword or a string that starts with one of the words."""
        files = filter(None, (self.file(path) for word in words for path in self.paths_with(word)))
        return any(_word_of(node).startswith(words) for file in files for node in file.parents)

    def texts_near(self, *words: str) -> set[str]:
        """The strings of the files that hold one of the words."""
        files = filter(None, (self.file(path) for word in words for path in self.paths_with(word)))
        return {_word_of(node) for file in files for node in file.parents if isinstance(node, ast.Constant)}

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        return next(
            it for _, it in ast.iter_fields(self.parents[statement]) if isinstance(it, list) and statement in it
        )

    def ancestors(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each node that holds this one, outwards, with its child on the way."""
        while parent := self.parents.get(node):
            yield parent, node
            node = parent

    def file_of(self, node: ast.AST) -> File:
        while node not in self._roots:
            node = self.parents[node]
        return self._roots[node]

    def scopes(self, node: ast.AST) -> list[ast.AST]:
        """A default value or a decorator belongs to the scope around its function."""
        return [
            parent
            for parent, child in self.ancestors(node)
            if isinstance(parent, SCOPES) and (isinstance(child, ast.stmt) or child is getattr(parent, "body", None))
        ]

    def writes(self, scope: ast.AST, name: str) -> list[ast.AST]:
        """What binds or changes a variable (or `self.x`) in a scope, in order.

        A binding is its target, alias or definition. A change is its statement.
        """
        return self._writes(scope).get(name, [])

    def reads(self, scope: ast.AST, name: str) -> list[ast.AST]:
        """Those in the scopes within it too."""
        return self._reads(scope).get(name, [])

    def binds(self, scope: ast.AST, name: str) -> bool:
        parameters = ast.iter_child_nodes(scope.args) if isinstance(scope, Function | ast.Lambda) else ()
        is_assigned = any(not isinstance(write, ast.Expr | ast.Assign) for write in self.writes(scope, name))
        is_shared = any(
            isinstance(it, ast.Global | ast.Nonlocal) and name in it.names for it in ast.iter_child_nodes(scope)
        )
        return (is_assigned and not is_shared) or any(getattr(it, "arg", None) == name for it in parameters)

    def definitions(self, name: str) -> list[ast.AST]:
        """The project's functions and classes with this name."""
        return [node for node in self._named(name) if isinstance(node, Function | ast.ClassDef)]

    def is_mentioned(self, name: str) -> bool:
        return len(self._named(name)) > len(self.definitions(name))

    def callee_of(self, call: ast.Call) -> ast.AST | None:
        """By name, where only one function or class has it in the call's file, or else in the project."""
        found = self.definitions(last_name(call.func))
        found = [it for it in found if self.file_of(it) is self.file_of(call)] or found
        found = [it for it in found if self._is_current(it, call)]
        is_api_call = any(call is it.node for it in self.file_of(call).calls)
        return found[0] if len(found) == 1 and not is_api_call else None

    def _is_current(self, definition: ast.AST, call: ast.Call) -> bool:
        """A notebook may define a name again. A call in the same block reaches the last definition before it."""
        block = self.parents[definition]
        rivals = [it for it in self.definitions(last_name(call.func)) if self.parents[it] is block]
        earlier = [it for it in rivals if start_of(it) < start_of(call)]
        return not earlier or self.scopes(call)[0] is not block or definition is earlier[-1]

    def module(self, dotted: str, level: int, importer: File) -> File | None:
        parts, folders = [part for part in dotted.split(".") if part], importer.path.parents
        tops = [folders[min(level, len(folders)) - 1]] if level else self._layout.top_level(parts.pop(0), importer.path)
        paths = [path for top in tops if (path := self._layout.file(top.joinpath(*parts)))]
        return self.file(paths[0]) if len(paths) == 1 else None

    def _callers_of(self, function: Function) -> list[ast.Call]:
        """By name, where only one function has it. Otherwise only calls in the function's own file or class."""
        owner = self.scopes(function)[0]
        is_method = isinstance(owner, ast.ClassDef)
        is_constructor = is_method and function.name == "__init__"
        name = getattr(owner, "name", "") if is_constructor else function.name
        holders = ((self.parents[node], node) for node in self._named(name))
        calls = [call for call, node in holders if isinstance(call, ast.Call) and call.func is node]
        api_calls = {it.node for call in calls for it in self.file_of(call).calls}
        calls = [call for call in calls if function not in self.scopes(call) and call not in api_calls]
        if is_method and not is_constructor:
            calls = [call for call in calls if isinstance(call.func, ast.Attribute)]
        if len(self.definitions(name)) == 1:
            return calls
        near = [call for call in calls if owner in self.scopes(call) and self._is_current(function, call)]
        return [call for call in near if last_name(getattr(call.func, "value", call)) == ("self" if is_method else "")]

    def _find_named(self, name: str) -> list[ast.AST]:
        files = filter(None, map(self.file, self.paths_with(name))) if name else ()
        return [node for file in files for node in file.named.get(name, ())]


def _word_of(node: ast.AST) -> str:
    match node:
        case ast.Constant(str(word)) | ast.keyword(str(word)) | ast.alias(word):
            return word
    return last_name(node)


def _writes_in(scope: ast.AST) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = defaultdict(list)
    waiting = list(ast.iter_child_nodes(scope))
    while waiting:
        if written := _written(node := waiting.pop()):
            found[written].append(node)
        if not isinstance(node, (*SCOPES, ast.comprehension)):
            waiting += ast.iter_child_nodes(node)
    return {name: sorted(nodes, key=start_of) for name, nodes in found.items()}


def _reads_in(scope: ast.AST) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for node in ast.walk(scope):
        if isinstance(getattr(node, "ctx", None), ast.Load) and (name := variable_name(node)):
            found[name].append(node)
    return found


def variable_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in ("self", "cls"):
        return f"self.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _written(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return variable_name(node)
        case ast.alias():
            return bound_name(node)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.Expr(ast.Call(ast.Attribute(holder, method))) if method in _MUTATORS:
            return variable_name(holder_root(holder))
        case ast.Assign([ast.Subscript() as target]):
            return variable_name(holder_root(target))
    return None


def holder_root(node: ast.expr) -> ast.expr:
    """`request` in `request["text"]` and in `request.setdefault("text", {})`."""
    while True:
        match node:
            case ast.Subscript(inner) | ast.Call(ast.Attribute(inner, "setdefault")):
                node = inner
            case _:
                return node
