"""The API calls in a file, and which of the original became which of the migrated version."""

import __future__

import ast
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from typing import Any, Literal, TypeGuard

from migrator.model.results import Place
from migrator.spec.adapters import MODULE_NAME, generated_spans
from migrator.syntax.source import Source
from migrator.syntax.source.text import split_lines

Kind = Literal["chat", "old SDK", "responses", "bridge"]

_ACCESSORS = ("with_raw_response", "with_streaming_response")
_ROUTE = ("beta", "chat", "completions", "responses", "ChatCompletion", *_ACCESSORS)
_NAMED = (ast.Name, ast.Attribute, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_METHODS = ("create", "acreate", "parse", "stream")


@dataclass(frozen=True)
class ApiCall:
    node: ast.Call
    kind: Kind
    receiver: ast.expr  # the client or, for the bridge, the call that builds it
    accessor: str | None
    method: str
    wrappers: tuple[ast.Call, ...]  # generated functions around the call, innermost first

    @property
    def whole(self) -> ast.Call:
        return self.wrappers[-1] if self.wrappers else self.node


class File:
    """A parsed file. `tree` is the user's code, and `generated` the statements that `fix` copied in."""

    def __init__(self, source: Source) -> None:
        self.source, self.path = source, source.path
        self._lines = split_lines(source.text)
        self._starts = [0, *accumulate(map(len, self._lines))]
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(source.text)
        spans = generated_spans(source.text)
        body = self.tree.body
        self.generated = [it for it in body if any(start <= self._starts[it.lineno - 1] < end for start, end in spans)]
        self.tree.body = [statement for statement in body if statement not in self.generated]
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    @classmethod
    def of(cls, source: Source | None) -> "File | None":
        try:
            return cls(source) if source else None
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    def place(self, node: ast.AST) -> Place:
        return self.source.place(self._offset(*start_of(node)), self._offset(*end_of(node)))

    def _offset(self, line: int, utf8_column: int) -> int:
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:utf8_column].decode())

    @cached_property
    def adapters(self) -> dict[str, Any]:
        """The generated functions, loaded from the very text that was written. No other code runs."""
        used = {node.id for top in self.generated for node in ast.walk(top) if isinstance(node, ast.Name)}
        module = ast.Module([*(node for node in self.tree.body if _is_safe_import(node, used)), *self.generated], [])
        return _loaded(ast.unparse(module))

    @cached_property
    def named(self) -> dict[str, list[ast.AST]]:
        """The definitions, names and attributes, in order and by their name."""
        found: dict[str, list[ast.AST]] = {}
        for node in sorted((it for it in self.parents if isinstance(it, _NAMED)), key=start_of):
            found.setdefault(getattr(node, "name", None) or last_name(node), []).append(node)
        return found

    @cached_property
    def _generated_names(self) -> set[str]:
        """Of the generated functions that the file holds or imports, and of their module."""
        names = {getattr(statement, "name", "") for statement in self.generated}
        for statement in self.parents:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                dotted = ((f"{getattr(statement, 'module', '')}.{it.name}", it) for it in statement.names)
                names |= {it.asname or it.name.rpartition(".")[2] for path, it in dotted if MODULE_NAME in path}
        return names - {""}

    def is_generated_call(self, node: ast.AST) -> TypeGuard[ast.Call]:
        if not isinstance(node, ast.Call):
            return False
        return (
            last_name(node.func.value if isinstance(node.func, ast.Attribute) else node.func) in self._generated_names
        )

    @cached_property
    def calls(self) -> list[ApiCall]:
        nodes = sorted((node for node in self.parents if isinstance(node, ast.Call)), key=start_of)
        return [call for node in nodes if (call := self._api_call(node))]

    def _api_call(self, node: ast.Call) -> ApiCall | None:
        method = node.args[0] if last_name(node.func) == "to_thread" and node.args else node.func
        if not (isinstance(method, ast.Attribute) and method.attr in _METHODS):
            return None
        names: list[str] = []
        receiver = method.value
        while isinstance(receiver, ast.Attribute) and receiver.attr in _ROUTE and receiver.attr not in names:
            names.append(receiver.attr)
            receiver = receiver.value
        keywords = {keyword.arg for keyword in node.keywords}
        # Anthropic's `messages.create` has them too.
        has_chats_keywords = {"model", "messages"} <= keywords and last_name(receiver) != "messages"
        kind: Kind
        if self.is_generated_call(receiver):
            kind = "bridge"
        elif "ChatCompletion" in (*names, last_name(receiver)):
            kind = "old SDK"
        elif "responses" in names or (not names and {"model", "input", "store"} <= keywords):
            kind = "responses"
        elif {"chat", "completions"} <= {*names, last_name(receiver)} or has_chats_keywords:
            kind = "chat"
        else:
            return None
        accessor = next((name for name in names if name in _ACCESSORS), None)
        return ApiCall(node, kind, receiver, accessor, method.attr, tuple(self._wrappers(node)))

    def _wrappers(self, node: ast.AST) -> Iterator[ast.Call]:
        while True:
            inner, node = node, self.parents[node]
            if self.is_generated_call(node) and inner in node.args[:1]:
                yield node
            elif not isinstance(node, ast.Await):
                return


@cache
def _loaded(text: str) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": MODULE_NAME}
    exec(compile(text, MODULE_NAME, "exec", __future__.annotations.compiler_flag), namespace)
    return {name: value for name, value in namespace.items() if getattr(value, "__module__", "") == MODULE_NAME}


def _is_safe_import(node: ast.stmt, used: set[str]) -> bool:
    if not isinstance(node, ast.Import | ast.ImportFrom) or used.isdisjoint(map(bound_name, node.names)):
        return False
    modules = [it.name for it in node.names] if isinstance(node, ast.Import) else ["." * node.level + str(node.module)]
    return all(module.partition(".")[0] in (*sys.stdlib_module_names, "openai") for module in modules)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def field_of(node: ast.AST) -> str | None:
    """The name that `x.name` or `x["name"]` reads."""
    match node:
        case ast.Attribute(_, name, ast.Load()) | ast.Subscript(_, ast.Constant(str(name)), ast.Load()):
            return name
    return None


def start_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def end_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


def is_within(node: ast.AST, outer: ast.AST) -> bool:
    return start_of(outer) <= start_of(node) < end_of(outer)


def counterparts(old: File, new: File) -> dict[Place, tuple[ApiCall, ApiCall]]:
    """Calls keep their order within a file."""
    if len(old.calls) != len(new.calls):
        return {}
    return {old.place(before.node): (before, after) for before, after in zip(old.calls, new.calls, strict=True)}


def moved_calls(original: Source | None, migrated: Source | None) -> list[Place]:
    """The Chat calls of a file that a migration, perhaps one by hand, did not leave as they were."""
    old, new = File.of(original), File.of(migrated)
    if old is None:
        return []
    on_chat = ("chat", "old SDK")
    if new and (pairs := counterparts(old, new)):
        return [
            place for place, (before, after) in pairs.items() if before.kind in on_chat and after.kind not in on_chat
        ]
    left = {ast.dump(call.node) for call in new.calls} if new else set()
    return [old.place(call.node) for call in old.calls if call.kind in on_chat and ast.dump(call.node) not in left]
