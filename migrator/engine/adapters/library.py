"""The definitions in `runtime/`, read as text, with what each one needs."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from pathlib import Path

from migrator.edit.statements import Import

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
    "runtime/chunks",
    "runtime/stream_helper",
    "runtime/helper_events",
    "runtime/request",
    "runtime/bridge",
    "runtime/bridge_parts",
)


@dataclass(frozen=True)
class Mention:
    name: str
    start: int
    is_type: bool = False  # in an annotation or a cast, so never evaluated


@dataclass
class Definition:
    """A function with its overloads, a class or a constant. Offsets count from the start of `code`."""

    name: str
    code: str
    mentions: list[Mention] = field(default_factory=list)
    annotations: list[tuple[int, int]] = field(default_factory=list)  # those that Python evaluates

    def render(self, names: Mapping[str, str], quoted: Collection[str] | None = None) -> str:
        """The code with globals renamed. Unless `quoted` is None, annotations that use `|` or one of those names are
        written as strings, for a file that evaluates its annotations."""
        edits = [(m.start, m.start + len(m.name), names.get(m.name, m.name)) for m in self.mentions]
        for start, end in self.annotations if quoted is not None else ():
            if not {"|", *(quoted or ())}.isdisjoint(re.findall(r"\w+|\|", self.code[start:end])):
                edits += [(start, start, '"'), (end, end, '"')]
        code = self.code
        for start, end, replacement in sorted(edits, reverse=True):
            code = code[:start] + replacement + code[end:]
        return code


@dataclass
class Selection:
    """Definitions to copy, and the other global names that they use."""

    definitions: list[Definition]
    imports: dict[str, Import]
    type_only: set[str]  # the imports that belong under TYPE_CHECKING
    builtins: set[str]


def select(wanted: Iterable[str], present: Collection[str] = ()) -> Selection:
    """The wanted definitions and all that they use, apart from those already `present`."""
    definitions, imports = _library()
    needed: set[str] = set()
    waiting = list(wanted)
    while waiting:
        name = waiting.pop()
        if name not in needed and name not in present:
            needed.add(name)
            waiting += [mention.name for mention in definitions[name].mentions if mention.name in definitions]
    chosen = [definition for name, definition in definitions.items() if name in needed]
    mentions = [mention for definition in chosen for mention in definition.mentions]
    names = {mention.name for mention in mentions}
    used = {name: imports[name] for name in sorted(names & imports.keys())}
    evaluated = {mention.name for mention in mentions if not mention.is_type}
    # The SDK's types come and go between its versions.
    type_only = {name for name in used.keys() - evaluated if used[name].module.startswith("openai.")}
    if type_only:
        used["TYPE_CHECKING"] = imports["TYPE_CHECKING"]
    return Selection(chosen, used, type_only, names - imports.keys() - definitions.keys())


def defined_names() -> Collection[str]:
    return _library()[0].keys()


@cache
def _library() -> tuple[dict[str, Definition], dict[str, Import]]:
    definitions: dict[str, Definition] = {}
    imports: dict[str, Import] = {}
    for module in _MODULES:
        text = (Path(__file__).parents[2] / f"{module}.py").read_text(encoding="ascii")
        tree = ast.parse(text)
        imports |= {found.bound: found for found in _imports(tree.body)}
        definitions |= {definition.name: definition for definition in _definitions(text, tree)}
    known = {*definitions, *imports, *(name for name in vars(builtins) if not name.startswith("_"))}
    for definition in definitions.values():
        definition.mentions = [mention for mention in definition.mentions if mention.name in known]
    return definitions, imports


def _imports(statements: list[ast.stmt]) -> Iterator[Import]:
    for statement in statements:
        if isinstance(statement, ast.If):
            yield from _imports(statement.body)
        elif isinstance(statement, ast.Import):
            yield from (Import(alias.name) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            if statement.module.startswith("migrator."):
                continue
            yield from (Import(statement.module, alias.name) for alias in statement.names)


def _definitions(text: str, tree: ast.Module) -> Iterator[Definition]:
    lines = text.splitlines(keepends=True)
    spans: dict[str, tuple[int, int]] = {}
    previous_end = 0
    for statement in tree.body:
        end = statement.end_lineno or 0
        if name := _name_of(statement):
            # From the end of the statement before, to take in comments and decorators.
            spans[name] = spans.get(name, (previous_end,))[0], end
        previous_end = end
    for name, (first, last) in spans.items():
        yield _read(name, "".join(lines[first:last]).strip())


def _name_of(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _read(name: str, code: str) -> Definition:
    line_starts = [0, *accumulate(map(len, code.splitlines(keepends=True)))]

    def span(node: ast.expr | ast.stmt) -> tuple[int, int]:
        end = line_starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        return line_starts[node.lineno - 1] + node.col_offset, end

    definition = Definition(name, code)
    tree = ast.parse(code)
    types: set[ast.AST] = set()
    for node in ast.walk(tree):  # parents come first
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            types.update(ast.walk(annotation))
            if not isinstance(node, ast.AnnAssign) or node in tree.body:
                definition.annotations.append(span(annotation))
        match node:
            case ast.Name(id=word):
                definition.mentions.append(Mention(word, span(node)[0], node in types))
            case ast.Call(func=ast.Name(id="cast" | "TypeVar"), args=[ast.Constant() as string, *_]):
                words = re.compile(r"\w+").finditer(code, *span(string))
                definition.mentions += [Mention(word[0], word.start(), is_type=True) for word in words]
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node in tree.body:
                definition.mentions.append(Mention(name, code.index(f" {name}", span(node)[0]) + 1))
    return definition
