"""A user's file as text and tree, with the questions that a splice has to ask."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache

from migrator.edit.lines import line_end, line_start
from migrator.edit.render import usual_quote
from migrator.edit.statements import IMPORTS, Import, imports_of
from migrator.syntax.contexts import in_annotation
from migrator.syntax.kinds import Kind
from migrator.syntax.parse import parse
from migrator.syntax.scopes import is_target
from migrator.syntax.source.notebook import CELL_MARKER
from migrator.syntax.tree import Node

_LINE_TAIL = re.compile(r"[ \t;]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z)")
_FILE_COMMENT = re.compile(r"#!|#.*coding[:=]|# ///|# (?:type|mypy|ruff|flake8|pyright|pylint):|# %%")
_NAMED: tuple[Kind, ...] = ("Param", "FunctionDef", "ClassDef", "TypeVar")


class Document:
    def __init__(self, text: str) -> None:
        self.text = text

    @staticmethod
    @lru_cache(maxsize=4)
    def of(text: str) -> "Document":
        return Document(text)

    @cached_property
    def root(self) -> Node:
        return parse(self.text)

    @cached_property
    def body(self) -> list[Node]:
        return self.root.all("body")

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node but those inside an imported name."""
        found, waiting = [], [self.root]
        while waiting:
            found.append(node := waiting.pop())
            if node.kind != "ImportAlias":
                waiting += [child for child in reversed(node.children) if not child.is_in("ImportFrom", "module")]
        return found

    @cached_property
    def aliases(self) -> list[Node]:
        return [node for node in self.nodes if node.is_a("ImportAlias", "ImportStar")]

    @cached_property
    def bindings(self) -> dict[str, list[Node]]:
        """Where each name is bound, in any scope."""
        found: dict[str, list[Node]] = {}
        for node in self.nodes:
            if node.kind == "ImportAlias":
                found.setdefault(Import.of(node).bound, []).append(node)
            elif node.kind in _NAMED or (node.kind == "Name" and is_target(node)):
                found.setdefault(node.text, []).append(node)
        return found

    @cached_property
    def uses(self) -> dict[str, list[Node]]:
        """Where each name is used: as a Name, or inside a string that stands for a type or an export."""
        found: dict[str, list[Node]] = {}
        for node in self.nodes:
            if node.kind == "Name":
                found.setdefault(node.text, []).append(node)
            elif node.kind == "SimpleString" and _holds_names(node):
                for word in re.findall(r"(?<![\w.])\w+", node.text):
                    found.setdefault(word, []).append(node)
        return found

    def mentions(self, name: str) -> bool:
        return name in self.bindings or name in self.uses

    @cached_property
    def defers_annotations(self) -> bool:
        return Import("__future__", "annotations") in imports_of(self.body)

    def first_use(self, names: Collection[str]) -> int:
        """The start of the first top-level statement that uses one of the names."""
        first = min((self.uses[name][0].start for name in names if name in self.uses), default=len(self.text))
        return next((statement.lo for statement in self.body if statement.hi > first), len(self.text))

    @cached_property
    def indent(self) -> str:
        leads = Counter(self.lead(node) for top in self.body for node in top.all("body")[:1] if self.starts_line(node))
        return leads.most_common(1)[0][0] if leads else "    "

    @cached_property
    def quote(self) -> str:
        return usual_quote(self.nodes)

    def line_start(self, offset: int) -> int:
        return line_start(self.text, offset)

    def line_end(self, offset: int) -> int:
        """The start of the next line."""
        return line_end(self.text, offset).end()

    def lead(self, node: Node) -> str:
        return self.text[self.line_start(node.lo) : node.lo].lstrip("\f")

    def starts_line(self, node: Node) -> bool:
        return not self.lead(node).strip()

    def ends_line(self, node: Node) -> bool:
        return bool(_LINE_TAIL.match(self.text, node.hi))

    def above(self, statement: Node) -> int:
        """The offset for new lines before a statement and the comments that belong to it."""
        siblings = statement.siblings
        index = siblings.index(statement)
        while index and not self.starts_line(siblings[index]):
            index -= 1
        floor = siblings[index - 1].hi if index else 0
        offset = self.line_start(siblings[index].lo)
        while offset:
            start = self.line_start(offset - (2 if self.text.endswith("\r\n", 0, offset) else 1))
            line = self.text[start:offset].lstrip(" \t")
            if start < floor or not line.startswith("#") or CELL_MARKER.match(line) or _FILE_COMMENT.match(line):
                break
            offset = start
        return offset

    def below(self, statement: Node) -> int:
        """The offset for new lines after a statement, and after any that share its line."""
        later = (node for node in statement.siblings if node.lo >= statement.lo)
        return self.line_end(next((node for node in later if self.ends_line(node)), statement).hi)

    def import_runs(self, statements: list[Node]) -> Iterator[list[Node]]:
        """Imports that follow one another, within one notebook cell."""
        run: list[Node] = []
        for statement in statements:
            if run and (statement.kind not in IMPORTS or CELL_MARKER.search(self.text, run[-1].hi, statement.lo)):
                yield run
                run = []
            if statement.kind in IMPORTS:
                run.append(statement)
        if run:
            yield run

    def joined(self, versions: Iterable[tuple[Node, str]]) -> str:
        """The text with the changes of several versions, each made within one of these functions, in their order.
        So one parse serves for them all."""
        pieces, cursor, last = [], 0, self.text
        for function, version in versions:
            pieces.append(last[cursor : function.lo + len(last) - len(self.text)])
            cursor, last = function.lo, version
        return "".join(pieces) + last[cursor:]

    def insert(self, offset: int, lines: str, newline: str) -> str:
        """The text with whole lines added. A last line without a line end stays without."""
        lines = lines.replace("\n", newline)
        if offset and self.text[offset - 1] not in "\r\n":
            lines = newline + lines.removesuffix(newline)
        return self.text[:offset] + lines + self.text[offset:]


def outermost_function(node: Node) -> Node | None:
    """The one in whose body a node is."""
    bodies = [above for above in (node, *node.ancestors()) if above.is_in("FunctionDef", "body")]
    return bodies[-1].parent if bodies else None


def is_docstring(statement: Node) -> bool:
    return statement.kind == "Expr" and statement["value"].is_a("SimpleString", "ConcatenatedString")


def _is_union(node: Node) -> bool:
    return node.kind == "BinaryOperation" and node.text == "BitOr"


def _holds_names(string: Node) -> bool:
    node = string
    while node.parent.is_a("Tuple", "List") or _is_union(node.parent):
        node = node.parent
    parent = node.parent
    if parent.kind == "Arg" and parent.parent.kind == "Call":
        return parent.parent["func"].dotted.endswith(("cast", "TypeVar"))
    if parent.is_a("Assign", "AugAssign") and node.role == "value":
        annotations = (annotation.dotted for annotation in parent.all("annotation"))
        return parent["target"].text == "__all__" or any(name.endswith("TypeAlias") for name in annotations)
    if node.role == "slice":  # `List["Name"]`, where `row["Name"]` is a key
        name = parent["value"].text
        return name != "Literal" and (
            name.istitle() or name in ("list", "dict", "tuple", "type") or in_annotation(node)
        )
    return node.has_role("annotation", "returns")
