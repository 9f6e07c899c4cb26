"""Runs jobs on the standard process pool, however the platform starts its processes."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import suppress
from typing import Any, TypeVar

J = TypeVar("J")
R = TypeVar("R")
_work: Callable[[Any], Any]  # in a worker


def in_parallel(work: Callable[[J], R], jobs: Sequence[J], workers: int, progress: Callable[[int], None]) -> list[R]:
    """Each worker gets one copy of `work`. If a worker dies or none can start, the jobs left are done here."""
    done: dict[int, R] = {}
    others = set(multiprocessing.active_children())
    with (
        suppress(BrokenExecutor, OSError, NotImplementedError),
        ProcessPoolExecutor(workers, initializer=_start, initargs=(work,)) as pool,
    ):
        try:
            numbers = {pool.submit(_run, job): number for number, job in enumerate(jobs)}
            for future in as_completed(numbers):
                done[numbers[future]] = future.result()
                progress(len(done))
        finally:  # the pool would wait for its jobs after Ctrl-C, and for each worker to free its trees
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
                worker.join()
    return [done[number] if number in done else work(job) for number, job in enumerate(jobs)]


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    gc.disable()  # as in the command itself
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to deal with
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(job: Any) -> Any:
    return _work(job)
