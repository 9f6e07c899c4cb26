"""Finds a file's functions and classes without parsing it, so that each can wait until a trace needs it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from migrator.syntax.comments import PROSE, is_template, normalised
from migrator.syntax.kinds import Kind

SHORTEST_FOLD = 150  # characters; a shorter definition is quicker to parse with what surrounds it

_FILLER = "~"
_PUNCTUATION = b"()[]{}'\"#\\\r\n"
_ONLY_NAMES = bytes.maketrans(_PUNCTUATION, _FILLER.encode() * len(_PUNCTUATION))
_HEADER = r"(?P<mark>async)?[ \t]*+(?P<word>def|class)[ \t]++(?P<name>\w++)"
_DEFINITION = re.compile(rf"\n(?P<indent>[ \t]*+)(?=@|{_HEADER})")
_UNDER_DECORATORS = re.compile(rf"\n[ \t]*+{_HEADER}")
_OPENER: Final = "if 1:\n"


class Fold(NamedTuple):
    """A function or a class, with its decorators."""

    start: int
    end: int
    kind: Kind
    name: str
    mark: str


class FoldError(Exception):
    """A definition that was left for later does not parse."""


def masked(text: str) -> str | None:
    """The text at the same offsets, without comments, and with no more of a string than the names in its holes.

    None for the few texts in which only a parser could be sure of the lines and the names.
    """

    def mask(found: re.Match[str]) -> str:
        piece = found[0]
        if piece[0] == "#":
            return " " * len(piece)
        if "{" not in piece or not is_template(text, found.start()):
            return _FILLER * len(piece)
        holes = piece.replace("{{", "")
        if holes.count("{") > holes.count("}"):  # it nests its quotes, so this is not its end
            return piece
        return piece.encode(errors="surrogatepass").translate(_ONLY_NAMES).decode(errors="surrogatepass")

    code = PROSE.sub(mask, text)
    has_odd_lines = "\f" in code or text.count("\r") != text.count("\r\n")
    return None if "'" in code or '"' in code or has_odd_lines or normalised(code) != code else code


def folds_in(code: str, start: int, end: int) -> Iterator[Fold]:
    """The outermost definitions in a part of a masked text."""
    while (first := _DEFINITION.search(code, start, end)) and (
        header := _UNDER_DECORATORS.search(code, first.start(), end)
    ):
        start = _end_of_block(code, first["indent"], header.end(), end)
        kind: Kind = "ClassDef" if header["word"] == "class" else "FunctionDef"
        if start - first.end() >= SHORTEST_FOLD and code[start - 1] not in ",;\\":  # no node ends with these
            yield Fold(first.end(), start, kind, header["name"], header["mark"] or "")


def inside(code: str, start: int, end: int) -> list[Fold]:
    """Those in the class that has this place."""
    header = _UNDER_DECORATORS.search(code, code.rfind("\n", 0, start))
    return list(folds_in(code, header.end(), end)) if header else []


def _end_of_block(code: str, indent: str, start: int, end: int) -> int:
    depth, done = 0, start
    for outdented in re.compile(rf"\n(?!{indent}[ \t])[ \t]*+\S").finditer(code, start, end):
        piece, done = code[done : outdented.start()], outdented.start()
        depth += sum(map(piece.count, "([{")) - sum(map(piece.count, ")]}"))
        if not depth and not piece.endswith(("\\", "\\\r")):
            end = done
            break
    return start + len(code[start:end].rstrip())


def outline(text: str, start: int, end: int, folds: list[Fold]) -> tuple[str, int]:
    """A part of a text as a program, with a blank string for each fold, and what to add to the offsets in it."""
    line = text.rfind("\n", 0, start) + 1
    opener = _OPENER if line < start else ""
    pieces, done = [opener], line
    for fold in folds:
        pieces += text[done : fold.start], '"""'.ljust(fold.end - fold.start - 3), '"""'
        done = fold.end
    return "".join([*pieces, text[done:end]]), line - len(opener)
