"""Compares what the old and the new form of a read give for one reply."""

import ast
from dataclasses import dataclass, field
from typing import Any

import openai
from pydantic import BaseModel

from ..compare import Difference, differences
from ..evidence import NotSampled
from ..scenarios import as_shown
from ..server import Reply
from ..session import InStream, Outcome, compare_errors, described
from .calls import ApiCall, last_name, start_of
from .failures import may_be_caught
from .placeholders import Unknown
from .sender import Sender
from .uses import Uses, uses_within
from .variables import NoElement

_OBJECT = "an object of the SDK"


@dataclass
class ReadComparison:
    old: Sender
    new: Sender
    old_call: ApiCall
    new_call: ApiCall
    compared: set[ast.expr] = field(default_factory=set)
    unjudged: list[ast.AST] = field(default_factory=list)  # where a text that differs could not be followed
    _uses: dict[ast.expr, Uses] = field(default_factory=dict)

    def of(self, old_read: ast.expr, new_read: ast.expr, reply: Reply) -> list[Difference] | None:
        """None if the read says nothing for this reply: it fails by accident, is not reached or needs the program."""
        is_test = self._is_truth_test(old_read)
        old = self.old.read(old_read, {self.old_call: reply})
        is_accident = old.error and not isinstance(old.error, openai.OpenAIError)
        if self.old_call not in self.old.touched or is_accident or (is_test and old.is_from_stream):
            return None
        new = self.new.read(new_read, {self.new_call: reply})
        if isinstance(new.error, NotSampled) or any(isinstance(it.result, Unknown) for it in (old, new)):
            return None
        found = _differences(old_read, old, new, is_test)
        if (old.result, new.result) == (None, []) and not old.error and self._loop_is_caught(old_read):
            found = [Difference(ast.unparse(old_read), None, [])]
        if found and not (old.is_from_stream or self._is_reached(old_read, reply)):
            return None
        if not (found and self.is_only_shown(old_read)):
            return found
        is_blank = (old.result, new.result) == (None, "") and not (old.error or new.error)
        shown = as_shown(reply)
        if is_blank or (
            shown and not _differences(old_read, self.old.read(old_read, {self.old_call: shown}), new, is_test)
        ):
            self.unjudged += self.uses(old_read).lost
            return []
        return found

    def is_only_shown(self, read: ast.expr) -> bool:
        """Whether nothing is seen to decide anything by what the read gives."""
        is_judged = any(last_name(node) in ("finish_reason", "parsed") for node in ast.walk(read))
        return not (is_judged or self.uses(read).inspected)

    def uses(self, read: ast.expr) -> Uses:
        if read not in self._uses:
            self._uses[read] = uses_within(self.old.evaluator.program, read)
        return self._uses[read]

    def is_no_loss(self, read: ast.expr) -> bool:
        """An object is judged by the reads through it, and a test in a stream loop by the texts that it lets pass."""
        outcome = self.old.read(read, {})
        is_in_stream = outcome.is_from_stream or isinstance(outcome.error, InStream)
        is_part = last_name(read.value if isinstance(read, ast.Subscript) else read) in ("choices", "delta", "function")
        return _plain(outcome.result) == _OBJECT or (is_in_stream and (is_part or self._is_truth_test(read)))

    def _is_reached(self, read: ast.expr, reply: Reply) -> bool:
        """Only tests of the result count: the others rest on placeholders."""
        for test, wanted in self.old.evaluator.variables.conditions(read, None):
            outcome = self.old.read(test, {self.old_call: reply}) if test else Outcome(result=Unknown("error"))
            is_known = self.old.touched and not outcome.error and not isinstance(outcome.result, Unknown)
            if is_known and bool(outcome.result) != wanted:
                return False
        return True

    def _loop_is_caught(self, read: ast.expr) -> bool:
        """Whether a loop over the read, which raises for None and not for an empty list, has a handler around it."""
        program = self.old.evaluator.program
        may_be_guarded = any(
            isinstance(node, ast.If | ast.IfExp) and start_of(node) < start_of(read)
            for node in ast.walk(program.scopes(read)[0])
        )
        is_iterated = getattr(program.parents[read], "iter", None) is read
        return is_iterated and not may_be_guarded and may_be_caught(program, read, TypeError())

    def _is_truth_test(self, node: ast.AST) -> bool:
        parent = self.old.evaluator.program.parents[node]
        if isinstance(parent, ast.BoolOp):
            return self._is_truth_test(parent)
        is_negated = isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not)
        return is_negated or node is getattr(parent, "test", None) or node in getattr(parent, "ifs", ())


def _differences(read: ast.expr, old: Outcome, new: Outcome, is_test: bool) -> list[Difference]:
    if old.error or new.error:
        if (isinstance(new.error, NoElement) and not old.result) or not compare_errors(old.error, new.error):
            return []
        return [
            Difference(
                ast.unparse(read),
                *(f"raises {described(it.error)}" if it.error else _plain(it.result) for it in (old, new)),
            )
        ]
    before, after = (bool(it.result) if is_test else _plain(it.result) for it in (old, new))
    if before is None and after == []:
        return []  # only a test tells these apart, and tests are compared on their own
    has_become_float = type(before) is int and type(after) is float
    differs = has_become_float or any(differences(before, after, "value"))
    return [Difference(ast.unparse(read), before, after)] if differs else []


def _plain(value: Any) -> Any:
    """The SDK's objects differ on purpose. Only what is read from them has to agree."""
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    if isinstance(value, dict) and not {"finish_reason", "message"} <= value.keys():  # unless it is a dumped choice
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, BaseModel) and not isinstance(value, openai.BaseModel):
        return value.model_dump()
    return value if isinstance(value, str | int | float | None) else _OBJECT
