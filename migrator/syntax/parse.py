"""From text to a tree."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from migrator.syntax.limits import excess
from migrator.syntax.stack import deeply
from migrator.syntax.tree import Node

if TYPE_CHECKING:
    from migrator.syntax.module import Module

# The rows of a file's nodes and the spans of its comments. They depend on the text alone.
FlatTree = tuple[Iterable[Sequence[Any]], list[tuple[int, int]]]


class ParseError(Exception):
    def __init__(self, message: str, line: int = 1, column: int = 0) -> None:
        super().__init__(message, line, column)
        self.message, self.line, self.column = message, line, column


def flat_tree(text: str) -> FlatTree:
    if why := excess(text):
        raise ParseError(why)
    import libcst

    from migrator.syntax.lower import lower

    try:
        return deeply(lambda: lower(libcst.parse_module(text), text))
    except libcst.ParserSyntaxError as error:
        failure = ParseError(error.message, error.raw_line, error.raw_column)
    except (libcst.CSTValidationError, libcst.CSTLogicError, ValueError, SyntaxError) as error:
        failure = ParseError(str(error))
    from migrator.syntax.stand_in import StandIn

    stand_in = StandIn(text)
    if stand_in.text == text:
        raise failure
    return stand_in.fitted(flat_tree(stand_in.text))


def build(rows: Iterable[Sequence[Any]], module: Module | None = None, shift: int = 0) -> list[Node]:
    nodes: list[Node] = []
    childless: list[Node] = []  # one list for all leaves, which are most of the nodes
    for row in rows:
        node = Node()
        node.kind, node.role, node.text, node.mark, node.start, node.end, node.lo, node.hi, parent = row
        node.children = childless
        if module:
            node.module = module
        nodes.append(node)
        above = node.parent = nodes[parent]
        if above.children:
            above.children.append(node)
        else:
            above.children = [node]
    for node in nodes if shift else ():
        node.start, node.end, node.lo, node.hi = node.start + shift, node.end + shift, node.lo + shift, node.hi + shift
    nodes[0].children.remove(nodes[0])
    return nodes


@lru_cache(maxsize=2)
def recent_flat_tree(text: str) -> FlatTree:
    """For a text that is being edited. The proof often asks for the very text that the last step has looked at."""
    return flat_tree(text)


def parse(text: str) -> Node:
    """The tree of a text that belongs to no project, so its nodes have no `module`."""
    return build(recent_flat_tree(text)[0])[0]
