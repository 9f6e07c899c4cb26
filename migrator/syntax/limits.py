"""What we refuse to parse. LibCST's parser would take gigabytes for it, or overflow its stack and kill the process."""

from __future__ import annotations

import re

from migrator.syntax.comments import bare_code_of

MOST_CHARACTERS = 5_000_000
MOST_NESTING = 200  # Python's own limit
MOST_OPERATORS = 20_000  # in one expression

_DEF = re.compile(r"def(?<!\wdef) ")
_STRUCTURE = re.compile(r"[(\[{]|[)\]}]|\\\r?\n|[,\r\n]|[-+*/%|&^~.@]|\b(?:and|or|not|if|lambda)\b")


def excess(text: str) -> str:
    """Which limit a text is over; empty if none."""
    if len(text) > MOST_CHARACTERS:
        return f"it is larger than {MOST_CHARACTERS:,} characters"
    if "\0" in text:
        return "it holds a NUL character"
    # No expression spans a `def`, and a short piece can do no harm.
    pieces = _DEF.split(bare_code_of(text)) if len(text) >= MOST_OPERATORS else []
    return next(filter(None, (_excess_in(piece) for piece in pieces if len(piece) >= MOST_OPERATORS)), "")


def _excess_in(code: str) -> str:
    chains = [0]  # the operators so far, at each depth of brackets
    for token in _STRUCTURE.findall(code):
        if token in "([{":
            chains[-1] += 1
            chains.append(0)
            if len(chains) > MOST_NESTING + 1:
                return f"its brackets are nested more than {MOST_NESTING} deep"
        elif token in ")]}":
            del chains[max(len(chains) - 1, 1) :]
        elif token == "," or (token in "\r\n" and len(chains) == 1):
            chains[-1] = 0
        elif token[-1] not in "\r\n":
            chains[-1] += 1
        if chains[-1] > MOST_OPERATORS:
            return f"an expression is too long, with more than {MOST_OPERATORS:,} operators"
    return ""
