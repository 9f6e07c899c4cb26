"""Deals work out to copies of the project that run side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TypeVar

from .stage import Stage

_T = TypeVar("_T")

_SECONDS_FOR_A_COPY = 4  # less work than this does not pay for another copy and its start


class Stages:
    def __init__(self, make: Callable[[], Stage], most: int, resources: ExitStack) -> None:
        self._make, self._most, self._resources = make, min(most, os.cpu_count() or 1), resources
        self.all = [resources.enter_context(make())]

    def map(self, work: Callable[[Stage, str], _T], scenarios: Sequence[str]) -> Iterator[_T]:
        """In the order of the scenarios. Runs that share a port or a file outside the project take turns."""
        first = self.all[0]
        wanted = min(self._most, int(2 * len(scenarios) * first.quickest_run / _SECONDS_FOR_A_COPY))
        if wanted < 2 or any(stage.uses_ports or stage.files_elsewhere for stage in self.all):
            yield from (work(first, name) for name in scenarios)
            return
        self.all += [self._resources.enter_context(self._make()) for _ in range(wanted - len(self.all))]
        idle: SimpleQueue[Stage] = SimpleQueue()
        for stage in self.all:
            idle.put(stage)

        def on_idle_stage(name: str) -> _T:
            stage = idle.get()
            try:
                return work(stage, name)
            finally:
                idle.put(stage)

        with ThreadPoolExecutor(len(self.all)) as pool:
            try:
                yield from pool.map(on_idle_stage, scenarios)
            except BaseException:
                for stage in self.all:
                    stage.abort()
                raise
