"""How nodes sit on their lines."""

import re

from migrator.syntax.module import Module
from migrator.syntax.source.notebook import CELL_MARKER
from migrator.syntax.tree import Node

LINE_END = re.compile(r"\r\n?|\n|\Z")
_REST_IS_EMPTY = re.compile(r"[ \t]*(#[^\r\n]*)?(\r|\n|\Z)")
_STATEMENT_END = re.compile(r"[ \t;]*(#|\r|\n|\Z)")
_FILE_COMMENT = re.compile(r"#!|#.*coding[:=]|# ///|# (?:type|mypy|ruff|flake8|pyright|pylint):|# %%")


def line_start(text: str, offset: int) -> int:
    start = text.rfind("\n", 0, offset) + 1
    return max(start, text.rfind("\r", start, offset) + 1)


def line_end(text: str, offset: int) -> re.Match[str]:
    found = LINE_END.search(text, offset)
    assert found
    return found


def indentation(node: Node) -> str:
    """That of the line on which the node starts."""
    text = node.module.source.text
    line = text[line_start(text, node.lo) : node.lo]
    return line[: len(line) - len(line.lstrip())]


def starts_line(node: Node) -> bool:
    text = node.module.source.text
    return not text[line_start(text, node.lo) : node.lo].strip()


def owns_lines(statement: Node) -> bool:
    """Whether no other code shares a line with the statement."""
    return starts_line(statement) and bool(_REST_IS_EMPTY.match(statement.module.source.text, statement.hi))


def ends_line(statement: Node) -> bool:
    return bool(_STATEMENT_END.match(statement.module.source.text, statement.hi))


def above(statement: Node) -> int:
    """The offset for new lines before a statement's line and the comments that belong to it."""
    module, text = statement.module, statement.module.source.text
    first = [node for node in statement.siblings if node.lo <= statement.lo and starts_line(node)][-1]
    offset = line_start(text, first.lo)
    for start, end in reversed(comments_within(module, 0, offset)):
        is_adjacent = line_end(text, end).end() == offset and not text[line_start(text, start) : start].strip()
        if not is_adjacent or CELL_MARKER.match(text, start) or _FILE_COMMENT.match(text, start, end):
            break
        offset = line_start(text, start)
    return offset


def below(statement: Node) -> int:
    """The offset for new lines after a statement, and after any that share its line."""
    last = next((node for node in statement.siblings if node.lo >= statement.lo and ends_line(node)), statement)
    return line_end(statement.module.source.text, last.hi).end()


def is_multiline(node: Node) -> bool:
    return "\n" in node.code or "\r" in node.code


def indent_step(module: Module) -> str:
    for node in module.nodes:
        if node.role == "body" and node.is_statement and node.parent.kind != "Module" and starts_line(node):
            return indentation(node).removeprefix(indentation(node.parent)) or "    "
    return "    "


def comments_within(module: Module, start: int, end: int) -> list[tuple[int, int]]:
    return [span for span in module.comments if start <= span[0] < end]
