"""Compares what the handlers around a call do about the error that each API gives."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..compare import Difference
from ..session import described
from .calls import ApiCall, last_name
from .evaluate import Evaluator
from .failures import DISPLAYS, Try, attempts, catches
from .placeholders import Unknown

_REPORTERS = {*DISPLAYS, "print_exc", "capture_exception", "reply", "reply_text", "send_message", "say"}
_RAISES = "raises"


def handling_differences(evaluator: Evaluator, call: ApiCall, old: Exception, new: Exception) -> Iterator[Difference]:
    def ends_both(attempt: Try) -> bool:
        return all(_RAISES not in _Handling(evaluator, attempt, error).effects() for error in (old, new))

    for attempt in attempts(evaluator.program, call.node, set(), ends_both):
        before, after = (_Handling(evaluator, attempt, error) for error in (old, new))
        if before.effects() != after.effects():
            yield Difference("raises", described(old), described(new))
        elif before.handler and before.handler is after.handler:
            for read in (node for node in ast.walk(before.handler) if isinstance(node, ast.Subscript)):
                if isinstance(after.value(read), Unknown) and not isinstance(before.value(read), Unknown):
                    yield Difference(ast.unparse(read), before.value(read), "missing")


class _Handling:
    """One error in one `try`."""

    def __init__(self, evaluator: Evaluator, attempt: Try, error: Exception) -> None:
        self._evaluator = evaluator
        self.handler = handler = next((it for it in attempt.handlers if catches(it, error)), None)
        names = evaluator.program.reads(handler, handler.name or "") if handler else []
        self._bound = dict.fromkeys(names, error)

    def value(self, node: ast.expr) -> Any:
        with suppress(Exception):
            return self._evaluator.value(node, self._bound)
        return Unknown("value")

    def effects(self) -> list[str]:
        """What is done about the error, apart from showing it."""
        found = list(self._effects(self.handler.body)) if self.handler else [_RAISES]
        return found[: found.index(_RAISES) + 1] if _RAISES in found else found

    def _effects(self, block: list[ast.stmt]) -> Iterator[str]:
        for statement in block:
            match statement:
                case ast.Raise():
                    yield _RAISES
                case ast.If(test, body, orelse) if not isinstance(outcome := self.value(test), Unknown):
                    yield from self._effects(body if outcome else orelse)
                case ast.Expr(ast.Call(function) | ast.Await(ast.Call(function))) if last_name(function) in _REPORTERS:
                    pass
                case ast.Pass():
                    pass
                case _:
                    yield ast.dump(statement)
