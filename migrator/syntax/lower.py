"""Lowers a LibCST tree to rows of plain data in one pass.

LibCST's position metadata costs three times the parse and regenerates the code, which it does not do
faithfully for every file. So a cursor follows the walk through the real text instead.
"""

import re
from functools import cache
from typing import Any, Final

import libcst

from migrator.syntax.comments import normalised
from migrator.syntax.grammar import NODES, OPERATOR_WORDS, SAME_AS, WRAPPERS

# kind, role, text, mark, start, end, lo, hi, the number of the parent's row
Row = list[Any]

_name: Final = cache(normalised)  # so that each name is also kept only once
_LINE_END: Final = re.compile(r"[\r\n]|\Z")
_CHILD, _TOKEN, _IF_SET, _TEXT, _STAR, _CLOSER, _VERBATIM = range(7)
_SUFFIXES: Final = {"=": _TEXT, "*": _STAR, "!": _CLOSER, "~": _VERBATIM}


def _step(word: str) -> tuple[int, str, str]:
    if word[0] == "'":
        return _TOKEN, "", word[1:]
    if "?" in word:
        field, token = word.split("?")
        return _IF_SET, field, token
    if word[-1] in _SUFFIXES:
        return _SUFFIXES[word[-1]], word[:-1], ""
    field, _, role = word.partition(":")
    return _CHILD, field, role or field


# For each class: its kind (empty for a wrapper), whether it can have parentheses of its own, and its steps.
_PLANS: Final = {
    name: (
        "" if name in WRAPPERS else SAME_AS.get(name, name),
        name in NODES and issubclass(cls, libcst.BaseExpression | libcst.MatchPattern),
        [_step(word) for word in words.split()],
    )
    for name, words in (NODES | WRAPPERS).items()
    if (cls := getattr(libcst, name, None))
}


def lower(tree: libcst.Module, text: str) -> tuple[list[Row], list[tuple[int, int]]]:
    """The tree's nodes in source order, and the spans of its comments."""
    rows: list[Row] = []
    comments: list[tuple[int, int]] = []
    find, plans, unset = text.find, _PLANS, libcst.MaybeSentinel.DEFAULT
    cursor = 0

    def take(token: str) -> int:
        """Move past the next `token`. Only punctuation, white space and comments can lie before it."""
        nonlocal cursor
        at = find(token, cursor)
        while at > cursor and (comment := find("#", cursor, at)) >= 0:
            cursor = _LINE_END.search(text, comment).start()  # type: ignore[union-attr]
            comments.append((comment, cursor))
            if at < cursor:
                at = find(token, cursor)
        if at < 0:
            raise ValueError(f"lost the place of {token[:20]!r}")
        cursor = at + len(token)
        return at

    def visit(node: Any, role: str, parent: int) -> int:
        """Add the node's rows and return where it starts, or -1 if it has no token."""
        nonlocal cursor
        kind, parenthesized, steps = plans[type(node).__name__]
        lo = start = -1
        if kind:
            row: Row = [kind, role, "", "", 0, 0, 0, 0, parent]
            parent = len(rows)
            rows.append(row)
        if parenthesized:
            for _ in node.lpar:
                at = take("(")
                lo = at if lo < 0 else lo
        for action, field, word in steps:
            at = -1
            value: Any = getattr(node, field) if field else word
            if not value or value is unset:
                continue
            if action == _CHILD:
                child_role = word if kind else role
                if type(value) is tuple or type(value) is list:
                    for child in value:
                        first = len(rows)
                        child_at = visit(child, child_role, parent)
                        at = child_at if at < 0 else at
                        if field == "kwonly_params":
                            rows[first][3] = "keyword"
                else:
                    at = visit(value, child_role, parent)
            elif action == _TEXT:
                if type(value) is str:
                    row[2] = _name(value) if kind == "Name" else value
                    at = take(value)
                elif type(value).__name__ == "Name":
                    row[2] = _name(value.value)
                    at = take(value.value)
                elif field == "relative":
                    row[2] = "." * len(value)
                else:
                    row[2] = type(value).__name__
                    at = min((take(token) for token in OPERATOR_WORDS.get(row[2], ())), default=-1)
            elif action == _VERBATIM:
                at = find(value, cursor)
                cursor = at + len(value)
            elif action <= _IF_SET:
                at = take(word)
                if word == "async":
                    row[3] = word
                elif kind == "If" and text.endswith("el", 0, at):
                    at, row[3] = at - 2, "elif"
            else:
                at = take(value)
                if action == _STAR:
                    row[3] = value
            if start < 0:
                start = at
        if not kind:
            return start
        if start < 0:  # `()` and the wildcard pattern
            start = take("_") if kind == "MatchAs" else cursor
        end = cursor
        if parenthesized:
            for _ in node.rpar:
                take(")")
        lo = start if lo < 0 else lo
        if kind == "MatchStar" and not node.name:
            take("_")
        row[4:8] = start, end, lo, cursor
        return lo

    visit(tree, "", 0)
    while (last := find("#", cursor)) >= 0:
        cursor = _LINE_END.search(text, last).start()  # type: ignore[union-attr]
        comments.append((last, cursor))
    rows[0][4:8] = 0, len(text), 0, len(text)
    tree_rows, rows = rows, []  # `visit` refers to itself, and would keep them alive
    return tree_rows, comments
