"""Work in other processes, which inherit all that this one has read, so that little needs sending to them."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Generic, TypeVar

Q = TypeVar("Q")
A = TypeVar("A")
_MOST_PROCESSES = 8
_SIGKILL, _SET_PIPE_SIZE = 9, 1031  # Linux's numbers


def spare_cores() -> int:
    """Where a process must start afresh instead of by fork, that costs more than it saves."""
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) - 1 if sys.platform == "linux" else 0


class Fork(Generic[Q, A]):
    """Answers questions, one at a time. `multiprocessing` would add a twentieth to the time of a hook."""

    def __init__(self, answer: Callable[[Q], A], first: Callable[[], object] = object) -> None:
        import fcntl
        import pickle

        self._pickle = pickle
        questions, answers = os.pipe(), os.pipe()
        with suppress(OSError):  # so that asking need not wait for `first`
            fcntl.fcntl(questions[1], _SET_PIPE_SIZE, 2**20)
        with warnings.catch_warnings(action="ignore"):  # the only other thread just waits for this one
            self._pid = os.fork()
        if not self._pid:
            questions, answers = answers, questions
        os.close(questions[0])
        os.close(answers[1])
        self._outbox, self._inbox = os.fdopen(questions[1], "wb"), os.fdopen(answers[0], "rb")
        if not self._pid:
            self._serve(answer, first)

    def _serve(self, answer: Callable[[Q], A], first: Callable[[], object]) -> None:
        try:
            first()
            while True:
                self._send(answer(self._pickle.load(self._inbox)))
        finally:
            os._exit(0)  # with no traceback, and without the time that freeing the trees would take

    def _send(self, message: object) -> None:
        self._pickle.dump(message, self._outbox)
        self._outbox.flush()

    def ask(self, question: Q) -> None:
        with suppress(BrokenPipeError):
            self._send(question)

    def answer(self) -> A | None:
        """None if the work failed. Doing it again here then shows why."""
        try:
            found: A = self._pickle.load(self._inbox)
        except (EOFError, self._pickle.UnpicklingError):
            return None
        return found

    def close(self) -> None:
        os.kill(self._pid, _SIGKILL)
        os.waitpid(self._pid, 0)
        with suppress(BrokenPipeError), self._inbox:
            self._outbox.close()


def in_parallel(work: Callable[[Q], A], jobs: Sequence[Q], helpers: int) -> list[A]:
    """Each process takes the next job when it is free. There may be 256 jobs at most."""
    queue, filler = os.pipe()
    os.write(filler, bytes(range(len(jobs))))
    os.close(filler)

    def drain(_: None) -> dict[int, A]:
        return {number: work(jobs[number]) for (number,) in iter(lambda: os.read(queue, 1), b"")}

    with ExitStack() as stack:
        stack.callback(os.close, queue)
        forks = [stack.enter_context(closing(Fork(drain))) for _ in range(helpers)]
        for fork in forks:
            fork.ask(None)
        done = drain(None)
        for fork in forks:
            done |= fork.answer() or {}
    return [done[number] if number in done else work(job) for number, job in enumerate(jobs)]
