"""Hands out the facts of texts: from the cache, from a worker process, or by parsing them here."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from functools import cached_property

from migrator.index.cache import Cache
from migrator.index.forks import Fork, spare_cores
from migrator.index.parse import Facts, ParseError, facts_of

_WORTH_A_WORKER = 15_000  # characters; less is parsed sooner than a process starts


class FactStore:
    def __init__(self, cache: Cache | None, progress: Callable[[str, int, int], None]) -> None:
        self._cache, self.progress, self.spare_cores = cache, progress, spare_cores()
        self._packed: dict[str, bytes] = {}
        self._promised: dict[str, _Worker] = {}
        self._wanted: set[str] = set()
        self._done = 0

    def prepare(self, texts: list[str]) -> None:
        """Start on texts that will soon be asked for. The share that no worker takes is parsed when asked for."""
        missing = [text for text in dict.fromkeys(texts) if text not in self._wanted and not self._recall(text)]
        self._wanted.update(texts)
        spare = self.spare_cores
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
        self.progress("Parsing", self._done, max(self._done, len(self._wanted)))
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
        self._texts = texts
        self._fork = Fork(lambda: [_packed_facts(text, cache) for text in texts])

    @cached_property
    def _results(self) -> dict[str, bytes]:
        return dict(zip(self._texts, self._fork.result() or (), strict=False))

    def result(self, text: str) -> bytes:
        """Empty if the text does not parse or the worker died. Parsing it again then shows why."""
        return self._results.pop(text, b"")


def _packed_facts(text: str, cache: Cache | None) -> bytes:
    try:
        packed = pack(facts_of(text))
    except ParseError:
        return b""
    if cache:
        cache.save(text, packed)
    return packed
