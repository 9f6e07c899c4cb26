"""Hands out the facts of texts: from the cache, from a worker process, or by parsing them here."""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from migrator.index.cache import Cache
from migrator.index.parse import Facts, ParseError, facts_of

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

_WORTH_A_WORKER = 15_000  # characters; less is parsed sooner than a process starts
_MOST_WORKERS = 7


class FactStore:
    def __init__(self, cache: Cache | None, progress: Callable[[str, int, int], None]) -> None:
        self._cache, self._progress = cache, progress
        self._packed: dict[str, bytes] = {}
        self._promised: dict[str, _Worker] = {}
        self._wanted: set[str] = set()
        self._done = 0

    def prepare(self, texts: list[str]) -> None:
        """Start on texts that will soon be asked for. The share that no worker takes is parsed when asked for."""
        missing = [text for text in dict.fromkeys(texts) if text not in self._wanted and not self._recall(text)]
        self._wanted.update(texts)
        # Workers inherit the texts by fork. Where a process must start afresh, that costs more than it saves.
        spare = min(len(os.sched_getaffinity(0)) - 1, _MOST_WORKERS) if sys.platform == "linux" else 0
        size = sum(map(len, missing))
        if spare and missing and size < _WORTH_A_WORKER * 4 and "libcst" not in sys.modules:
            shares = [[], missing]  # a worker imports LibCST, while we load the rules and what is cached
        else:
            shares = [[] for _ in range(1 + min(spare, size // _WORTH_A_WORKER, len(missing) - 1))]
            for text in sorted(missing, key=len, reverse=True):
                min(reversed(shares), key=lambda share: sum(map(len, share))).append(text)
        for share in filter(None, shares[1:]):
            self._promised |= dict.fromkeys(share, _Worker(share, self._cache))

    def is_promised(self, text: str) -> bool:
        """Whether asking for the text may mean waiting for a worker."""
        return text in self._promised

    def facts(self, text: str) -> Facts:
        self._done += 1
        self._progress("Parsing", self._done, max(self._done, len(self._wanted)))
        worker = self._promised.pop(text, None)
        if packed := worker.result(text) if worker else self._recall(text) and self._packed.pop(text):
            return unpack(packed)
        facts = facts_of(text)
        if self._cache:
            self._cache.save(text, pack(facts))
        return facts

    def _recall(self, text: str) -> bool:
        if text not in self._packed and self._cache and (packed := self._cache.load(text)):
            self._packed[text] = packed
        return text in self._packed


def pack(facts: Facts) -> bytes:
    rows, comments = facts
    return json.dumps([list(zip(*rows, strict=True)), comments], separators=(",", ":")).encode()


def unpack(packed: bytes) -> Facts:
    columns, comments = json.loads(packed)
    return zip(*columns, strict=True), [(start, end) for start, end in comments]


class _Worker:
    def __init__(self, texts: list[str], cache: Cache | None) -> None:
        import multiprocessing

        self._texts = texts
        self._results: dict[str, bytes] | None = None
        self._receiver, sender = multiprocessing.Pipe(duplex=False)
        self._process: BaseProcess = multiprocessing.get_context("fork").Process(
            target=_work, args=(texts, cache, sender), daemon=True
        )
        with warnings.catch_warnings(action="ignore"):  # the only other thread just waits for this one
            self._process.start()
        sender.close()

    def result(self, text: str) -> bytes:
        """Empty if the text does not parse or the worker died. Parsing it again then shows why."""
        if self._results is None:
            with self._receiver:
                try:
                    self._results = dict(zip(self._texts, self._receiver.recv_bytes().split(b"\n"), strict=True))
                except (EOFError, OSError):
                    self._results = {}
            self._process.join()
        return self._results.pop(text, b"")


def _work(texts: list[str], cache: Cache | None, sender: Connection) -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    results = []
    for text in texts:
        try:
            results.append(pack(facts_of(text)))
        except ParseError:
            results.append(b"")
        if cache and results[-1]:
            cache.save(text, results[-1])
    sender.send_bytes(b"\n".join(results))
