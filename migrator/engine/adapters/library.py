"""The definitions in `runtime/`, read as text, with what each one needs."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from migrator.project.imports import Import, read_imports
from migrator.syntax.comments import bare_code_of

# In the order that their definitions are written out: each module after those that it imports.
_MODULES = (
    "spec/mapping",
    "runtime/fields",
    "runtime/messages",
    "runtime/tools",
    "runtime/errors",
    "runtime/reads",
    "runtime/chat_shapes",
    "runtime/finished",
    "runtime/streams",
    "runtime/pieces",
    "runtime/chunkers",
    "runtime/chunks",
    "runtime/stream_helper",
    "runtime/helper_events",
    "runtime/request",
    "runtime/bridge",
    "runtime/bridge_parts",
    "runtime/old_style",
)
_BUILTINS = {name for name in vars(builtins) if not name.startswith("_")}


@dataclass
class Definition:
    """A function with its overloads, a class or a constant."""

    name: str
    code: str
    mentioned: set[str]
    evaluated: set[str]  # the names that are not only in annotations and casts


@dataclass
class Selection:
    """Definitions to copy, and the other global names that they use."""

    definitions: list[Definition]
    imports: dict[str, Import]
    type_only: set[str]  # the imports that belong under TYPE_CHECKING
    builtins: set[str]


def select(wanted: Iterable[str], present: Collection[str] = (), *, is_typed: bool = True) -> Selection:
    """The wanted definitions and all that they use, apart from those already `present`."""
    definitions, imports = _library()
    if not is_typed:
        definitions = _untyped_library()
    needed: set[str] = set()
    waiting = list(wanted)
    while waiting:
        name = waiting.pop()
        if name not in needed and name not in present:
            needed.add(name)
            waiting += definitions[name].mentioned & definitions.keys()
    chosen = [definition for name, definition in definitions.items() if name in needed]
    names = {name for definition in chosen for name in definition.mentioned}
    used = {name: imports[name] for name in sorted(names & imports.keys())}
    evaluated = {name for definition in chosen for name in definition.evaluated}
    # The SDK's types come and go between its versions.
    type_only = {name for name in used.keys() - evaluated if used[name].module.startswith("openai.")}
    if type_only:
        used["TYPE_CHECKING"] = imports["TYPE_CHECKING"]
    return Selection(chosen, used, type_only, (names - imports.keys() - definitions.keys()) & _BUILTINS)


def defined_names() -> Collection[str]:
    return _library()[0].keys()


@cache
def _library() -> tuple[dict[str, Definition], dict[str, Import]]:
    definitions: dict[str, Definition] = {}
    imports: dict[str, Import] = {}
    for module in _MODULES:
        text = (Path(__file__).parents[2] / f"{module}.py").read_text(encoding="ascii")
        outside = (found for found in read_imports(bare_code_of(text)) if found.package not in ("", "migrator"))
        imports |= {found.bound: found for found in outside}
        lines, previous_end = text.splitlines(keepends=True), 0
        for name, group in groupby(ast.parse(text).body, _name_of):
            statements = list(group)
            end = statements[-1].end_lineno or 0
            if name:  # from the end of the statement before, to take in comments and decorators
                definitions[name] = _read(name, "".join(lines[previous_end:end]).strip(), statements)
            previous_end = end
    return definitions, imports


@cache
def _untyped_library() -> dict[str, Definition]:
    return {name: _untyped(definition) for name, definition in _library()[0].items()}


def _untyped(definition: Definition) -> Definition:
    """Without overloads, casts and the types of signatures and empty containers, which only a type checker reads."""
    code, tree = definition.code, ast.parse(definition.code)
    starts = [0, *accumulate(map(len, code.splitlines(keepends=True)))]

    def start(node: Any) -> int:
        return int(starts[node.lineno - 1] + node.col_offset)

    def end(node: Any) -> int:
        return int(starts[node.end_lineno - 1] + node.end_col_offset)

    cuts: list[tuple[int, int, str]] = []
    for node in ast.walk(tree.body[-1]):
        match node:
            case ast.FunctionDef(returns=ast.expr() as returns) | ast.AsyncFunctionDef(returns=ast.expr() as returns):
                cuts.append((code.index("(", start(node)), end(returns), f"({_bare(node.args)})"))
            case ast.AnnAssign(value=ast.List(elts=[]) | ast.Dict(keys=[])):
                cuts.append((end(node.target), end(node.annotation), ""))
            case ast.Call(func=ast.Name(id="cast"), args=[_, value]):
                cuts += [(start(node), start(value), ""), (end(value), end(node), "")]
    for first, last, new in sorted(cuts, reverse=True):
        code = code[:first] + new + code[last:]
    if overloads := tree.body[:-1]:
        code = code[end(overloads[-1]) + 1 :]
    return _read(definition.name, code, ast.parse(code).body)


def _bare(parameters: ast.arguments) -> str:
    for node in ast.walk(parameters):
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(parameters).replace("'", '"')


def _name_of(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _read(name: str, code: str, statements: list[ast.stmt]) -> Definition:
    definition = Definition(name, code, set(), set())
    types: set[ast.AST] = set()
    for node in (node for statement in statements for node in ast.walk(statement)):  # parents come first
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            types.update(ast.walk(annotation))
        match node:
            case ast.Name(id=word):
                definition.mentioned.add(word)
                if node not in types:
                    definition.evaluated.add(word)
            case ast.Call(func=ast.Name(id="cast" | "TypeVar"), args=[ast.Constant(value=str(quoted)), *_]):
                definition.mentioned.update(re.findall(r"\w+", quoted))
    return definition
