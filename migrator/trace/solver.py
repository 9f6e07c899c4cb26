"""Answers questions that depend on one another in cycles, only those that are asked, and with bounded work."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable
from functools import wraps
from typing import Any, Concatenate, Final, ParamSpec, Protocol, TypeVar

from msgspec import Struct, field

T = TypeVar("T")
P = ParamSpec("P")
Key = tuple[Any, ...]  # a function and its arguments

# How many other questions an answer may rest on. Those answered earlier count too, so the order of asking does not.
MOST_QUESTIONS: Final = 12_000
# How many facts may be handed over while one answer settles. This ends a cycle whose answers never stop growing.
MOST_FACTS: Final = 5_000_000
# How many pages of source an answer may rest on, again with those that were read earlier. Parsing is the main cost.
MOST_PAGES: Final = 300
_LONG_ANSWER: Final = 100


class TooWideError(Exception):
    """The answer would take more work than we allow."""


class _Question(Struct, eq=False):
    key: Key
    # Dicts stand for sets, because they keep a repeatable order.
    answer: dict[Any, None] = field(default_factory=dict)
    reads: dict[_Question, None] = field(default_factory=dict)
    readers: dict[_Question, None] = field(default_factory=dict)
    is_open: bool = True
    is_narrow: bool = False  # whether it is known to rest on few enough others
    pages: int = 0  # those that it rests on, as a set of bits; incomplete while it is open
    is_settled: bool = False
    is_last_try: bool = False


class Solver:
    """A worklist over set-valued functions. Answers only grow, and are whole when the outermost one returns."""

    def __init__(self, effort: float = 1) -> None:
        """`effort` is the part of the limits that an answer may use."""
        self._most_questions, self._most_pages = int(MOST_QUESTIONS * effort), int(MOST_PAGES * effort)
        self.conclusions: dict[Key, list[Any]] = {}
        self._questions: dict[Key, _Question] = {}
        self._too_wide: set[Key] = set()
        self._region: set[_Question] = set()  # few enough questions, with all that they rest on
        self._asking: list[_Question] = []
        self._open: list[_Question] = []
        self._stale: dict[_Question, None] = {}
        self._waiting: dict[_Question, None] = {}
        self._facts = 0
        self._pages = 0  # of all open questions
        self._files: dict[Hashable, int] = {}  # the pages of each
        self._page_count = 0

    @property
    def is_idle(self) -> bool:
        return not self._asking

    def ask(self, key: Key) -> list[Any]:
        if self._too_wide and key in self._too_wide:
            raise TooWideError
        question = self._questions.get(key)
        if not self._asking:
            return list(self._whole(question or self._solve(key)).answer)
        reader, is_new = self._asking[-1], question is None
        question = question or self._opened(key)
        reader.reads[question] = None
        if is_new:
            self._compute(question)
        if question.is_open:
            question.readers[reader] = None
        elif question.pages:
            self._rest_on(question.pages)
        self._facts += 1 + len(question.answer)
        return list(question.answer)

    def needs_file(self, file: Hashable, pages: int) -> None:
        """Say so before parsing a file, as the answer may be too wide with it."""
        if file not in self._files:
            self._files[file] = (2**pages - 1) << self._page_count
            self._page_count += pages
        if self._asking:
            self._rest_on(self._files[file])

    def _rest_on(self, pages: int) -> None:
        self._asking[-1].pages |= pages
        self._pages |= pages
        if self._pages.bit_count() > self._most_pages:
            raise TooWideError

    def settled(self) -> bool:
        """False until all else is known, then true on a last try. Ask before concluding that something is absent."""
        if not self._asking:
            return True
        question = self._asking[-1]
        if not question.is_settled:
            self._waiting[question] = None
        return question.is_settled

    def give_up(self) -> None:
        """The answer under way will say that it is incomplete, so it is not worth working out again."""
        if self._asking:
            self._asking[-1].is_last_try = True

    def _opened(self, key: Key) -> _Question:
        question = self._questions[key] = _Question(key)
        self._open.append(question)
        return question

    def _solve(self, key: Key) -> _Question:
        question = self._opened(key)
        try:
            self._compute(question)
            self._drain()
            self._gather_pages()
        except TooWideError:
            self._too_wide.add(key)
            self._abandon()
            raise
        finally:
            self._close()
        return question

    def _compute(self, question: _Question) -> None:
        self._asking.append(question)
        # Going on to twice the limit shows more than the first question to be over it, which spares later ones.
        if len(self._open) > 2 * self._most_questions or self._facts > MOST_FACTS:
            raise TooWideError
        function, *arguments = question.key
        found = dict.fromkeys(function(*arguments))
        self._asking.pop()
        size = len(question.answer)
        question.answer.update(found)
        if len(question.answer) > size:
            self._stale.update(question.readers)

    def _drain(self) -> None:
        while self._stale or self._waiting:
            if not self._stale:
                # One at a time, oldest first: what one concludes may be what the next was missing.
                oldest = next(iter(self._waiting))
                oldest.is_settled = True
                self._stale[oldest] = self._waiting.pop(oldest)
            # A long answer costs the most to work out again, so it waits until the short ones have stopped growing.
            short = [question for question in self._stale if len(question.answer) < _LONG_ANSWER]
            for question in short or list(self._stale):
                del self._stale[question]
                if not question.is_last_try:
                    self._compute(question)

    def _gather_pages(self) -> None:
        growing = dict.fromkeys(self._open) if self._pages else {}
        while growing:
            question, _ = growing.popitem()
            pages = question.pages
            for read in question.reads:
                question.pages |= read.pages
            if question.pages != pages:
                growing.update(question.readers)

    def _abandon(self) -> None:
        """Forget every answer that may be unfinished, and remember which questions are sure to be too wide."""
        stack = self._asking
        self._gather_pages()
        if self._pages.bit_count() > self._most_pages:
            wide = [question for question in self._open if question.pages.bit_count() > self._most_pages]
        elif len(self._open) > 2 * self._most_questions:
            wide = stack[: bisect_left(stack, True, key=lambda question: bool(self._widened(set(), question)))]
        else:
            wide = stack if self._facts <= MOST_FACTS else []  # the last one has met a question that is too wide
        self._too_wide.update(question.key for question in _with_readers(wide))
        unfinished = _with_readers([*stack, *self._stale, *self._waiting, *wide])
        for question in unfinished:
            del self._questions[question.key]
        self._open = [question for question in self._open if question not in unfinished]

    def _close(self) -> None:
        for question in self._open:
            question.is_open = False
            question.readers.clear()
        self._asking, self._open, self._stale, self._waiting = [], [], {}, {}
        self._facts = self._pages = 0

    def _whole(self, question: _Question) -> _Question:
        if not question.is_narrow and len(self._questions) > self._most_questions:
            # Questions that follow one another mostly rest on the same, which then need not be counted again.
            if not (region := self._widened(self._region, question) or self._widened(set(), question)):
                self._too_wide.add(question.key)
                raise TooWideError
            self._region = region
        question.is_narrow = True
        return question

    def _widened(self, region: set[_Question], question: _Question) -> set[_Question] | None:
        """Adds a question and all that it rests on to a region, unless they would then be too many."""
        added = {question} - region
        waiting = list(added)
        while waiting:
            new = [read for read in waiting.pop().reads if read not in region and read not in added]
            added.update(new)
            waiting += new
            if len(region) + len(added) > self._most_questions:
                return None
        region |= added
        return region


def _with_readers(questions: list[_Question]) -> set[_Question]:
    seen, waiting = set(questions), list(questions)
    while waiting:
        new = waiting.pop().readers.keys() - seen
        seen |= new
        waiting += new
    return seen


class HasSolver(Protocol):
    solver: Solver


S = TypeVar("S", bound=HasSolver)


def query(function: Callable[Concatenate[S, P], Iterable[T]]) -> Callable[Concatenate[S, P], list[T]]:
    """Make a function of the tracer and some hashable positional arguments a remembered question.

    If it is too wide, the function runs by itself, and each question that it asks gets a limit of its own. So a
    function that can reach itself through others needs `bounded` instead.
    """
    running: set[Key] = set()

    def by_itself(tracer: S, /, *args: P.args, **kwargs: P.kwargs) -> Iterable[T]:
        if (key := (tracer, *args)) in running:
            return []
        running.add(key)
        try:
            return dict.fromkeys(function(tracer, *args, **kwargs))
        finally:
            running.remove(key)

    return _asking(function, by_itself)


def bounded(
    unknown: Callable[..., Any],
) -> Callable[[Callable[Concatenate[S, P], Iterable[T]]], Callable[Concatenate[S, P], list[T]]]:
    """Like `query`. If the question is too wide, its whole answer is what `unknown` makes of the arguments."""
    return lambda function: _asking(function, lambda tracer, *args: [unknown(*args)])


def remembered(function: Callable[Concatenate[S, P], Iterable[T]]) -> Callable[Concatenate[S, P], list[T]]:
    """For work on whole answers, which no setting affects. Unlike a query, it has no limit and may not reach itself."""

    @wraps(function)
    def recall(tracer: S, /, *args: P.args, **kwargs: P.kwargs) -> list[T]:
        known = tracer.solver.conclusions if tracer.solver.is_idle else {}
        if (key := (function, *args, *kwargs.items())) not in known:
            known[key] = list(function(tracer, *args, **kwargs))
        return list(known[key])

    return recall


def _asking(
    function: Callable[Concatenate[S, P], Iterable[T]], otherwise: Callable[..., Iterable[T]]
) -> Callable[Concatenate[S, P], list[T]]:
    @wraps(function)
    def ask(tracer: S, /, *args: P.args, **kwargs: P.kwargs) -> list[T]:
        is_outermost = tracer.solver.is_idle
        try:
            return tracer.solver.ask((function, tracer, *args))
        except TooWideError:
            if not is_outermost:
                raise
        return list(otherwise(tracer, *args))

    return ask
