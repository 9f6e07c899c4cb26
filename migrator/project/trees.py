"""Hands out the facts of texts: from the cache, from a worker process, or by parsing them here."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from migrator.project.cache import Cache, version_of
from migrator.project.forks import Fork, spare_cores
from migrator.syntax.parse import FlatTree, ParseError, flat_tree

# In characters. Less is parsed sooner than it is shared out, or than LibCST is imported here too.
_WORTH_A_WORKER = 15_000
_WORTH_AN_IMPORT = 250_000


class TreeStore:
    def __init__(self, cache: Cache | None) -> None:
        self.cache, self._spare_cores = cache, spare_cores()
        self.progress: Callable[[str, int, int], None] = lambda stage, done, total: None
        self._packed: dict[str, bytes] = {}
        self._workers: list[_Worker] = []
        self._wanted: set[str] = set()
        self._done = 0

    def warm_up(self) -> None:
        """Where a cache shows that the API is in use, a file has probably changed: have a worker import LibCST now."""
        if self.cache and self.cache.exists() and self._spare_cores and "libcst" not in sys.modules:
            self._hire()

    def close(self) -> None:
        """From now on, parse in this process alone."""
        workers, self._workers, self._spare_cores = self._workers, [], 0  # first, as Ctrl-C leads here again
        for worker in workers:
            worker.fork.close()

    def prepare(self, texts: list[str]) -> None:
        """Start on texts that will soon be asked for. The share that no worker takes is parsed when asked for."""
        missing = [text for text in dict.fromkeys(texts) if text not in self._wanted and not self._recall(text)]
        self._wanted.update(texts)
        if not (missing and self._spare_cores):
            return
        size = sum(map(len, missing))
        if size < _WORTH_AN_IMPORT and "libcst" not in sys.modules:
            self._hand_out([missing])
            return
        shares: list[list[str]] = [[] for _ in range(1 + min(self._spare_cores, size // _WORTH_A_WORKER))]
        for text in sorted(missing, key=len, reverse=True):
            min(shares, key=lambda share: sum(map(len, share))).append(text)
        self._hand_out(list(filter(None, shares[1:])))

    def _hand_out(self, shares: list[list[str]]) -> None:
        for number, share in enumerate(shares):
            if number == len(self._workers):
                self._hire()
            self._packed |= self._workers[number].collect()
            self._workers[number].start(share)

    def _hire(self) -> None:
        self._workers.append(_Worker(Fork(self._packed_facts, first=lambda: flat_tree(""))))

    def is_promised(self, text: str) -> bool:
        """Whether asking for the text may mean waiting for a worker."""
        return any(text in worker.texts for worker in self._workers)

    def facts(self, text: str) -> FlatTree:
        self.prepare([text])
        self._done += 1
        self.progress("Parsing", self._done, max(self._done, len(self._wanted)))
        for worker in self._workers:
            self._packed |= worker.collect() if text in worker.texts else {}
        if packed := self._recall(text) and self._packed.pop(text):
            return _unpack(packed)
        facts = flat_tree(text)
        if self.cache:
            self._kept(text, facts)
        return facts

    def _packed_facts(self, texts: list[str]) -> dict[str, bytes]:
        """A text that does not parse is left out. Parsing it again then shows why."""
        packed = {}
        for text in texts:
            with suppress(ParseError):
                packed[text] = self._kept(text, flat_tree(text))
        return packed

    def _kept(self, text: str, facts: FlatTree) -> bytes:
        packed = _pack(facts)
        if self.cache:
            self.cache.save(self._key(text), packed)
        return packed

    def _recall(self, text: str) -> bool:
        if text not in self._packed and self.cache and (packed := self.cache.load(self._key(text))):
            self._packed[text] = packed
        return text in self._packed

    def _key(self, text: str) -> bytes:
        """Facts depend on no other file and on no setting."""
        return self._version + text.encode(errors="surrogatepass")

    @cached_property
    def _version(self) -> bytes:
        return version_of(Path(__file__).parents[1] / "syntax", Path(__file__).parent)


def _pack(facts: FlatTree) -> bytes:
    from msgspec import msgpack

    return msgpack.encode(facts)


def _unpack(packed: bytes) -> FlatTree:
    from msgspec import msgpack

    rows, comments = msgpack.decode(packed)
    return rows, list(map(tuple, comments))


class _Worker:
    def __init__(self, fork: Fork[list[str], dict[str, bytes]]) -> None:
        self.fork = fork
        self.texts: dict[str, None] = {}  # those that it is working on

    def start(self, texts: list[str]) -> None:
        self.texts = dict.fromkeys(texts)
        self.fork.ask(texts)

    def collect(self) -> dict[str, bytes]:
        """Waits for its work. Nothing comes of it if the worker died."""
        texts, self.texts = self.texts, {}
        return (self.fork.answer() or {}) if texts else {}
