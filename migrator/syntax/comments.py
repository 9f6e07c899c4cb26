"""Cheap looks at text, which decide whether a file is worth parsing."""

import re

_PROSE = re.compile(
    r"""
      \#[^\r\n]*
    | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\"
    | '''(?:[^'\\]++|\\.|'(?!''))*+'''
    | "(?:[^"\\\r\n]++|\\.)*+"
    | '(?:[^'\\\r\n]++|\\.)*+'
    """,
    re.VERBOSE | re.DOTALL,
)
_TEMPLATE_PREFIX = re.compile(r"[fFtT][rR]?$")


def code_of(text: str) -> str:
    """The text without comments and long strings. Short strings and f-strings stay, as they may name code."""

    def keep(found: re.Match[str]) -> str:
        piece, start = found[0], found.start()
        if piece[0] == "#":
            return piece if "}" in piece else ""  # it may really be inside an f-string that nests its quotes
        is_long = piece[:3] in ('"""', "'''") and not _TEMPLATE_PREFIX.search(text, max(start - 2, 0), start)
        return '""' if is_long else piece

    return _PROSE.sub(keep, text)


def bare_code_of(text: str) -> str:
    """The text without any comment or string."""
    return _PROSE.sub("", text)
