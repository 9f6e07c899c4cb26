"""Answers questions that depend on one another in cycles, and only those that are asked."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

T = TypeVar("T")
P = ParamSpec("P")
Key = tuple[Any, ...]


class Solver:
    """A worklist over set-valued functions. Answers only grow, and are whole when the outermost one returns."""

    def __init__(self) -> None:
        self._answers: dict[Key, dict[Any, None]] = {}  # dicts, because they keep a repeatable order
        self._readers: dict[Hashable, dict[Key, None]] = {}
        self._stale: dict[Key, None] = {}
        self._asking: list[Key] = []
        self._waiting: dict[Key, None] = {}
        self._settled: set[Key] = set()

    def ask(self, key: Key) -> list[Any]:
        if key not in self._answers:
            self._answers[key] = {}
            self._compute(key)
        if self._asking:
            self._readers.setdefault(key, {})[self._asking[-1]] = None
        else:
            self._drain()
        return list(self._answers[key])

    def settled(self) -> bool:
        """False until all else is known, then true on a last try. Ask before concluding that something is absent."""
        if not self._asking:
            return True
        key = self._asking[-1]
        if key not in self._settled:
            self._waiting[key] = None
        return key in self._settled

    def _compute(self, key: Key) -> None:
        self._asking.append(key)
        try:
            found = dict.fromkeys(key[0](*key[1:]))
        finally:
            self._asking.pop()
        answer = self._answers[key]
        size = len(answer)
        answer.update(found)
        if len(answer) > size:
            self._stale.update(self._readers.get(key, {}))

    def _drain(self) -> None:
        while self._stale or self._waiting:
            if not self._stale:
                # One at a time, oldest first: what one concludes may be what the next was missing.
                oldest = next(iter(self._waiting))
                self._settled.add(oldest)
                self._stale[oldest] = self._waiting.pop(oldest)
            batch, self._stale = self._stale, {}
            for key in batch:
                self._stale.pop(key, None)
                self._compute(key)


class HasSolver(Protocol):
    solver: Solver


S = TypeVar("S", bound=HasSolver)


def query(function: Callable[Concatenate[S, P], Iterable[T]]) -> Callable[Concatenate[S, P], list[T]]:
    """Make a function of the tracer and some hashable positional arguments a remembered question."""

    @wraps(function)
    def ask(tracer: S, /, *args: P.args, **kwargs: P.kwargs) -> list[T]:
        return tracer.solver.ask((function, tracer, *args))

    return ask
