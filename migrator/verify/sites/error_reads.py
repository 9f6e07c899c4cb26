"""Compares what the handlers around a call find in the error that each API gives."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from ..compare import Difference
from .calls import ApiCall
from .evaluate import Evaluator
from .failures import catches, handlers
from .placeholders import Unknown


def error_reads(evaluator: Evaluator, call: ApiCall, old: Exception, new: Exception) -> Iterator[Difference]:
    """A test that only one of the errors passes, or a part of the body that only Chat's error has."""
    program = evaluator.program
    handler = next((it for it in handlers(program, call.node) if catches(it, old) and catches(it, new)), None)
    if handler is None or handler.name is None:
        return
    names = [node for node in ast.walk(handler) if isinstance(node, ast.Name) and node.id == handler.name]
    for node in ast.walk(handler):
        is_test = isinstance(node, ast.If | ast.IfExp)
        if not (is_test or isinstance(node, ast.Subscript)):
            continue
        read = getattr(node, "test", node)
        with suppress(Exception):
            before, after = (evaluator.value(read, dict.fromkeys(names, error)) for error in (old, new))
            if isinstance(before, Unknown):
                continue
            if isinstance(after, Unknown) and not is_test:
                yield Difference(ast.unparse(read), before, "missing")
            elif is_test and not isinstance(after, Unknown) and bool(before) != bool(after):
                yield Difference(ast.unparse(read), bool(before), bool(after))
