"""Distrusts a rewritten file before it is written.

Bytes outside the edits are identical by construction: the text is spliced, never regenerated, and a source
refuses to encode unless its untouched text gives back the bytes that were read.
"""

from __future__ import annotations

import ast
import warnings
from collections import Counter

from migrator.syntax.module import Module
from migrator.syntax.parse import ParseError, recent_flat_tree
from migrator.syntax.source import load_source


def flaw_in(before: Module, data: bytes) -> str:
    """What is wrong with a file's new contents; empty if nothing is."""
    text = load_source(before.path, data).text
    try:
        _, comments = recent_flat_tree(text)
    except ParseError as error:
        return f"the result would not parse ({error.message})"
    if (problem := _compile_error(text)) and not _compile_error(before.source.text):
        return f"Python would refuse the result ({problem})"
    old = Counter(before.source.text[start:end].rstrip() for start, end in before.comments)
    lost = old - Counter(text[start:end].rstrip() for start, end in comments)
    return f"the comment `{next(iter(lost))}` would be lost" if lost else ""


def _compile_error(text: str) -> str:
    """Python refuses some code that parses, such as `:=` in a comprehension's iterable."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<result>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, RecursionError, MemoryError) as error:
        return str(error)
    return ""
