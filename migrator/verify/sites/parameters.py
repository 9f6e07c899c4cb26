"""The value of a parameter: what one of the function's callers passes."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .placeholders import Unknown
from .program import Function, Program

if TYPE_CHECKING:
    from .evaluate import Evaluator
    from .variables import Bindings


class Parameters:
    def __init__(self, program: Program, evaluator: "Evaluator") -> None:
        self._program, self._evaluator = program, evaluator
        self.variant = 0  # which caller to take
        self.most_callers = 0  # of any function that the value under way has needed

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Within it, `most_callers` is of what is evaluated there."""
        outer, self.most_callers = self.most_callers, 0
        try:
            yield
        finally:
            self.most_callers = max(self.most_callers, outer)

    def has(self, function: Function | ast.Lambda, name: str) -> bool:
        signature = function.args
        every = [*signature.posonlyargs, *signature.args, *signature.kwonlyargs, signature.vararg, signature.kwarg]
        return any(parameter and parameter.arg == name for parameter in every)

    def value(self, function: Function | ast.Lambda, name: str, bound: "Bindings") -> Any:
        signature = function.args
        if isinstance(function, ast.Lambda) or name in ("self", "cls", signature.vararg and signature.vararg.arg):
            return Unknown(name)
        # A function that is bound to nothing is a property, or one whose caller is already being looked for.
        entry = bound[function] if function in bound else self._entry(function, bound)
        if entry is None:
            return Unknown(name)
        call, outside = entry
        evaluate = self._evaluator.value
        positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        named = [*positional, *(parameter.arg for parameter in signature.kwonlyargs)]
        if name not in named:
            pairs = ((it.arg, it.value) for it in call.keywords if it.arg not in named)
            return {key: value for key, value in self._evaluator.mapping(pairs, outside).items() if key not in named}
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            return Unknown(name)
        passed = [each for each in positional if each not in ("self", "cls")]
        given = dict(zip(passed, call.args, strict=False))
        given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        if name in given:
            return evaluate(given[name], outside)
        for spread in (keyword.value for keyword in call.keywords if keyword.arg is None):
            if name in (keywords := dict(evaluate(spread, outside))):
                return keywords[name]
        defaults: dict[str, ast.expr | None] = dict(zip(positional[::-1], signature.defaults[::-1], strict=False))
        defaults |= zip(named[len(positional) :], signature.kw_defaults, strict=True)
        return evaluate(default, {}) if (default := defaults.get(name)) else Unknown(name)

    def _entry(self, function: Function, bound: "Bindings") -> "tuple[ast.Call, Bindings] | None":
        callers = self._program.callers_of(function)
        self.most_callers = max(self.most_callers, len(callers))
        return (callers[self.variant % len(callers)], {function: None, **bound}) if callers else None
