"""Work in a second process, which inherits all that this one has read, so that nothing needs sending to it."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
_MOST_PROCESSES = 8


def spare_cores() -> int:
    """Where a process must start afresh instead of by fork, that costs more than it saves."""
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) - 1 if sys.platform == "linux" else 0


class Fork(Generic[T]):
    def __init__(self, work: Callable[[], T]) -> None:
        import multiprocessing

        self._receiver, sender = multiprocessing.Pipe(duplex=False)
        self._process = multiprocessing.get_context("fork").Process(target=_run, args=(work, sender), daemon=True)
        with warnings.catch_warnings(action="ignore"):  # the only other thread just waits for this one
            self._process.start()
        sender.close()

    def result(self) -> T | None:
        """None if the work failed. Doing it again here then shows why."""
        try:
            with self._receiver:
                found: T = self._receiver.recv()
                return found
        except (EOFError, OSError):
            return None
        finally:
            self._process.join()


def _run(work: Callable[[], object], sender: Connection) -> None:
    try:
        sender.send(work())
    finally:
        os._exit(0)  # with no traceback, and without the time that freeing the trees would take
