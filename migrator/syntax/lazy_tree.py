"""A tree that is parsed as far as it is looked at. In a large file, most functions have nothing to do with a trace.

The node of a folded definition has a kind, a name and a place. It gets its children when they are first asked for.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Final

from migrator.syntax.folds import Fold, FoldError, folds_in, inside, masked, outline
from migrator.syntax.limits import MOST_CHARACTERS
from migrator.syntax.parse import FlatTree, ParseError, build
from migrator.syntax.tree import Node

if TYPE_CHECKING:
    from migrator.syntax.module import Module

Parser = Callable[[str], FlatTree]
by_start: Final = attrgetter("start")

_REST_OF_STATEMENT = r"\b(?:\([^)]*\)|\\\r?\n|[^\n])*+"
_IMPORTED = re.compile(f"import{_REST_OF_STATEMENT}")
_GLOBAL = re.compile(f"global{_REST_OF_STATEMENT}")
_LOOK_BACK = 300  # characters, for what stands before an `import` or between a dot and its name


class _Folded(Node):
    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name != "children":
            raise AttributeError(name)
        self.module.tree.unfold_at(self.start, depth=1)
        return self.children


class LazyTree:
    def __init__(self, module: Module, parse: Parser, index: Callable[[list[Node]], None], *, may_fold: bool) -> None:
        """`index` is told of all new nodes."""
        self._module, self._text, self._parse, self._index = module, module.source.text, parse, index
        self._code = (masked(self._text) if may_fold and len(self._text) <= MOST_CHARACTERS else None) or ""
        self._folded: list[Node] = []  # in source order
        self.comments: list[tuple[int, int]] = []  # so far
        self._nodes = self._parsed(0, len(self._text), list(folds_in(self._code, 0, len(self._code))))
        self._new: list[Node] = []
        self.root = self._nodes[0]
        index(self._nodes)

    def _parsed(self, start: int, end: int, folds: list[Fold]) -> list[Node]:
        program, shift = outline(self._text, start, end, folds)
        rows, comments = self._parse(program)
        self.comments += [(first + shift, last + shift) for first, last in comments]
        nodes = build(rows, self._module, shift)
        if not folds:
            return nodes
        statements = {(node.start, node.end): node for node in nodes if node.kind == "Expr"}
        blanks = set()
        for fold in folds:
            if not (node := statements.get((fold.start, fold.end))):
                raise ParseError("a definition is no statement")
            blanks.update(node.children)
            del node.children
            node.kind, node.text, node.mark, node.__class__ = fold.kind, fold.name, fold.mark, _Folded
            self._folded.insert(bisect_right(self._folded, node.start, key=by_start), node)
        return [node for node in nodes if node not in blanks]

    def unfold_at(self, offset: int, depth: int = -1) -> None:
        """Unfolds the definitions around a place, or only so many from the outside in."""
        folded = self._folded
        while depth and (after := bisect_right(folded, offset, key=by_start)) and offset < folded[after - 1].end:
            node, depth = folded.pop(after - 1), depth - 1
            methods = inside(self._code, node.start, node.end) if node.kind == "ClassDef" else []
            try:
                nodes = self._parsed(node.start, node.end, methods)
            except ParseError as error:
                raise FoldError(self._module.path) from error
            twin = next(number for number, found in enumerate(nodes) if found.kind == node.kind)
            node.__class__, node.children = Node, nodes[twin].children
            for child in node.children:
                child.parent = node
            self._new += nodes[twin + 1 :]
            self._index(nodes[twin + 1 :])

    def unfold_all(self) -> None:
        while self._folded:
            self.unfold_at(self._folded[-1].start)

    def unfold_matches(self, pattern: str) -> None:
        """Wherever they start, in a string or a comment too."""
        for found in re.finditer(pattern, self._text) if self._folded else ():
            self.unfold_at(found.start())

    def unfold_name(self, name: str, within: Node | None = None) -> None:
        for at in self._words(name, within or self.root):
            if self._code[at - 1] != ".":
                self.unfold_at(at)

    def unfold_attribute(self, name: str) -> None:
        for at in self._words(name, self.root):
            if self._code[max(at - _LOOK_BACK, 0) : at].rstrip("\\ \t\r\n")[-1:] in ".":
                self.unfold_at(at)

    def unfold_imports(self, word: str) -> None:
        """The import statements that have a word. All have the empty one."""
        for start, end in self._imports:
            if self._folded and self._code.find(word, max(start - _LOOK_BACK, 0), end) >= 0:
                self.unfold_at(start)

    def unfold_global(self, name: str) -> None:
        """Only after `global` can a definition bind a name outside itself."""
        for start, end in self._globals:
            if self._folded and self._code.find(name, start, end) >= 0:
                self.unfold_at(start)

    @cached_property
    def _imports(self) -> list[tuple[int, int]]:
        return [found.span() for found in _IMPORTED.finditer(self._code)]

    @cached_property
    def _globals(self) -> list[tuple[int, int]]:
        return [found.span() for found in _GLOBAL.finditer(self._code)]

    def _words(self, word: str, within: Node) -> Iterator[int]:
        code, end = self._code, within.start
        while self._folded and word and (at := code.find(word, end, within.end)) >= 0:
            end = at + len(word)
            if not (code[at - 1 : at].isidentifier() or (end < len(code) and f"_{code[end]}".isidentifier())):
                yield at

    def nodes_so_far(self) -> list[Node]:
        """In source order, in a list that later unfolding leaves as it is."""
        if self._new:
            self._nodes, self._new = sorted(self._nodes + self._new, key=attrgetter("lo")), []
        return self._nodes
