"""Cheap looks at text, which decide whether a file is worth parsing."""

import re
import unicodedata

COMMENT = r"\#[^\r\n]*"
_LONG_STRING = r"""(?xs:
      \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\"
    | '''(?:[^'\\]++|\\.|'(?!''))*+'''
)"""
_SHORT_STRING = r"""(?s:"(?:[^"\\\r\n]++|\\.)*+"|'(?:[^'\\\r\n]++|\\.)*+')"""
STRING = f"(?:{_LONG_STRING}|{_SHORT_STRING})"
PROSE = re.compile(f"{COMMENT}|{STRING}")
_UP_TO_LONG_PROSE = re.compile(
    rf"""((?:[^"'#]++|(?!\"\"\"|'''){_SHORT_STRING})*+)(?:({COMMENT}|{_LONG_STRING})|["']|\Z)"""
)
_TEMPLATE_PREFIX = re.compile(r"[fFtT][rR]?$")


def normalised(text: str) -> str:
    """With names as Python reads them, so that `\ufb01le`, with a ligature, is `file`."""
    return unicodedata.normalize("NFKC", text)


def code_of(text: str) -> str:
    """The text without comments and long strings. Short strings and holes stay, as they may name code."""

    def keep(found: re.Match[str]) -> str:
        code, piece = found.groups("")
        if not piece or (piece[0] == "#" and "}" in piece):  # it may really be inside an f-string that nests its quotes
            return found[0]
        if piece[0] == "#":
            return code
        return code + (_with_holes(piece) if is_template(text, found.start(2)) else '""')

    return normalised(_UP_TO_LONG_PROSE.sub(keep, text))


def is_template(text: str, quote: int) -> bool:
    """Whether the string that opens here is an f-string or a t-string."""
    return bool(_TEMPLATE_PREFIX.search(text, max(quote - 2, 0), quote))


def _with_holes(template: str) -> str:
    """A long f-string without the lines that are only text."""
    kept, depth = [], 0
    for line in template[3:-3].splitlines(keepends=True):
        if depth or "{" in line or "}" in line:
            kept.append(line)
        depth += line.count("{") - line.count("}")
    return template[:3] + "".join(kept) + template[-3:]


def bare_code_of(text: str) -> str:
    """The text without any comment or string."""
    return PROSE.sub("", text)
