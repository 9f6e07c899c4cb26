"""One side of the project as syntax: its files, their scopes and their imports."""

import __future__

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from migrator.spec.adapters import MODULE_NAME

from ..migration import Migration, Side
from .calls import File, last_name, start_of

Function = ast.FunctionDef | ast.AsyncFunctionDef
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.Module)
_MUTATORS = ("append", "extend", "insert", "update", "setdefault", "pop")


class Program:
    def __init__(self, migration: Migration, side: Side) -> None:
        self._migration, self._side = migration, side
        added = (path for path, data in migration.files[side].items() if data is not None)
        self._paths = sorted(path for path in {*migration.project.files, *added} if path.suffix in (".py", ".ipynb"))
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in self._paths:
            self._by_stem[path.parent.name if path.name == "__init__.py" else path.stem].append(path)
        self._files: dict[Path, File | None] = {}
        self._roots: dict[ast.AST, File] = {}
        self._mentions: dict[ast.AST, dict[str, list[ast.AST]]] = {}
        self._adapters: dict[File, dict[str, Any]] = {}
        self._callers: dict[str, tuple[list[ast.Call], int]] = {}
        self.parents: dict[ast.AST, ast.AST] = {}

    def file(self, path: Path) -> File | None:
        if path not in self._files:
            file = self._files[path] = File.of(self._migration.source(self._side, path))
            if file:
                self._roots[file.tree] = file
                self.parents.update(file.parents)
        return self._files[path]

    def paths_with(self, word: str) -> list[Path]:
        return [path for path in self._paths if word.encode() in (self._migration.data(self._side, path) or b"")]

    def names(self, *words: str) -> bool:
        """Whether the code has a name, a keyword or a string that starts with one of the words."""
        files = filter(None, (self.file(path) for word in words for path in self.paths_with(word)))
        return any(_word_of(node).startswith(words) for file in files for node in file.parents)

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
        if scope not in self._mentions:
            found: dict[str, list[ast.AST]] = defaultdict(list)
            for node in _own_nodes(scope):
                if written := _written(node):
                    found[written].append(node)
            self._mentions[scope] = {key: sorted(nodes, key=start_of) for key, nodes in found.items()}
        return self._mentions[scope].get(name, [])

    def module(self, dotted: str, level: int, importer: File) -> File | None:
        parts = tuple(filter(None, dotted.split(".")))
        if level:
            base = importer.path.parents[min(level, len(importer.path.parents)) - 1].joinpath(*parts)
            return self.file(base / "__init__.py") or (self.file(base.with_name(f"{base.name}.py")) if parts else None)
        if parts[0] in (*sys.stdlib_module_names, "openai"):
            return None

        def folder_of(path: Path) -> Path:
            return path.parent if path.name == "__init__.py" else path.with_suffix("")

        matching = [path for path in self._by_stem[parts[-1]] if folder_of(path).parts[-len(parts) :] == parts]
        near = [path for path in matching if importer.path.is_relative_to(folder_of(path).parents[len(parts) - 1])]
        best = max(near, key=lambda path: len(path.parts)) if near else matching[0] if len(matching) == 1 else None
        return self.file(best) if best else None

    def callers_of(self, function: Function) -> list[ast.Call]:
        """By name, where only one function has it. Otherwise only calls in the function's own file or class."""
        owner = self.scopes(function)[0]
        is_method = isinstance(owner, ast.ClassDef)
        is_constructor = is_method and function.name == "__init__"
        calls, definitions = self._calls_named(getattr(owner, "name", "") if is_constructor else function.name)
        calls = [call for call in calls if function not in self.scopes(call)]
        if is_method and not is_constructor:
            calls = [call for call in calls if isinstance(call.func, ast.Attribute)]
        if definitions == 1:
            return calls
        near = [call for call in calls if owner in self.scopes(call)]
        return [call for call in near if last_name(getattr(call.func, "value", call)) == ("self" if is_method else "")]

    def _calls_named(self, name: str) -> tuple[list[ast.Call], int]:
        """The project's calls of anything with this name, and how many functions or classes have it."""
        if name not in self._callers:
            files = filter(None, map(self.file, self.paths_with(name)))
            calls, definitions = [], 0
            for file in files:
                nodes = [node for node in file.parents if isinstance(node, ast.Call) and last_name(node.func) == name]
                calls += sorted(set(nodes) - {call.node for call in file.calls}, key=start_of)
                definitions += sum(isinstance(it, Function | ast.ClassDef) and it.name == name for it in file.parents)
            self._callers[name] = calls, definitions
        return self._callers[name]

    def adapters(self, file: File) -> dict[str, Any]:
        """The generated functions of a file, loaded from the very text that was written. No other code runs."""
        if not file.generated:
            return {}
        if file not in self._adapters:
            used = {node.id for top in file.generated for node in ast.walk(top) if isinstance(node, ast.Name)}
            imports = [node for node in file.tree.body if _is_safe_import(node, used)]
            module = ast.Module([*imports, *file.generated], [])
            namespace: dict[str, Any] = {"__name__": MODULE_NAME}
            exec(compile(module, file.path, "exec", __future__.annotations.compiler_flag), namespace)
            nodes = (node for top in file.generated for node in ast.walk(top))
            defined = (node.name for node in nodes if isinstance(node, Function | ast.ClassDef))
            self._adapters[file] = {name: namespace[name] for name in defined if name in namespace}
        return self._adapters[file]


def _word_of(node: ast.AST) -> str:
    match node:
        case ast.Constant(str(word)) | ast.keyword(str(word)) | ast.alias(word):
            return word
    return last_name(node)


def _is_safe_import(node: ast.stmt, used: set[str]) -> bool:
    if not isinstance(node, ast.Import | ast.ImportFrom) or not any(_written(alias) in used for alias in node.names):
        return False
    modules = (
        [alias.name for alias in node.names] if isinstance(node, ast.Import) else ["." * node.level + str(node.module)]
    )
    return all(module.partition(".")[0] in (*sys.stdlib_module_names, "openai") for module in modules)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    waiting = list(ast.iter_child_nodes(scope))
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, (*SCOPES, ast.comprehension)):
            waiting += ast.iter_child_nodes(node)


def variable_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in ("self", "cls"):
        return f"self.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _written(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return variable_name(node)
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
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
