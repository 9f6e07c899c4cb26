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
        (asked, asking), (answered, answering), (lifeline, self._lifeline) = os.pipe(), os.pipe(), os.pipe()
        with suppress(OSError):  # so that asking need not wait for `first`
            fcntl.fcntl(asking, _SET_PIPE_SIZE, 2**20)
        parent, self._pid = os.getpid(), 0
        try:
            # If there is no room for a process, it is as if it had died. The only other thread just waits for this one.
            with suppress(OSError), warnings.catch_warnings(action="ignore"):
                self._pid = os.fork()
            if os.getpid() != parent:
                _close(asking, answered, self._lifeline)
                # The system sends a fatal signal when the parent's end closes, however the parent has ended.
                fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
                fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
                self._inbox, self._outbox = os.fdopen(asked, "rb"), os.fdopen(answering, "wb")
                first()
                while os.getppid() == parent:
                    self._send(answer(pickle.load(self._inbox)))
        finally:
            if os.getpid() != parent:
                os._exit(0)  # with no traceback, and without the time that freeing the trees would take
        _close(asked, answering, lifeline)
        self._inbox, self._outbox = os.fdopen(answered, "rb"), os.fdopen(asking, "wb")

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
        if self._pid:
            with suppress(ProcessLookupError, ChildProcessError):  # where SIGCHLD is ignored, the system reaps it
                os.kill(self._pid, _SIGKILL)
                os.waitpid(self._pid, 0)
        os.close(self._lifeline)
        with suppress(BrokenPipeError), self._inbox:
            self._outbox.close()


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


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
