"""Says which of many texts hold some bytes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

# Listing the words costs as much as thirty scans, and then a search costs next to nothing.
_SCANS_BEFORE_LISTING = 16
_SHORTEST_WORD = 3
_LONGEST_LINES = 200  # bytes on average; longer ones are often a notebook's images, which have no end of words
_ONLY_WORDS = bytes(byte if bytes([byte]).isalnum() or byte == ord("_") else ord(" ") for byte in range(256))


class Concordance:
    def __init__(self, texts: list[bytes]) -> None:
        self._texts = texts
        self._found: dict[bytes, list[int]] = {}
        self._scans = 0

    def holding(self, needle: bytes) -> list[int]:
        """The numbers of the texts, in order."""
        if needle not in self._found:
            sure, possible = self._candidates(needle)
            self._found[needle] = sorted([*sure, *(number for number in possible if needle in self._texts[number])])
        return self._found[needle]

    def _candidates(self, needle: bytes) -> tuple[Iterable[int], Iterable[int]]:
        """The texts that hold it, and others that may."""
        words = [word for word in needle.translate(_ONLY_WORDS).split() if len(word) >= _SHORTEST_WORD]
        if self._scans < _SCANS_BEFORE_LISTING or not words:
            narrowed = [found for part, found in self._found.items() if part in needle]
            if not narrowed:
                self._scans += 1
            return (), min(narrowed, key=len, default=range(len(self._texts)))
        if words != [needle]:
            return (), min(map(self.holding, words), key=len)
        vocabulary, numbers, end = self._vocabulary, set[int](), 0
        while (at := vocabulary.find(needle, end)) >= 0:
            end = vocabulary.find(b" ", at)
            numbers.update(self._holders[vocabulary[vocabulary.rfind(b" ", 0, at) + 1 : end]])
        return numbers, self._unlisted

    @cached_property
    def _unlisted(self) -> set[int]:
        return {number for number, text in enumerate(self._texts) if len(text) > _LONGEST_LINES * text.count(b"\n")}

    @cached_property
    def _holders(self) -> dict[bytes, list[int]]:
        holders = defaultdict(list)
        for number, text in enumerate(self._texts):
            if number not in self._unlisted:
                for word in set(text.translate(_ONLY_WORDS).split()):
                    holders[word].append(number)
        return holders

    @cached_property
    def _vocabulary(self) -> bytes:
        return b" ".join(self._holders) + b" "
