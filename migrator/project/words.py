"""Says which of many texts hold some bytes."""

from __future__ import annotations

from stringzilla import contains  # several times as fast as `in`, and a run on a large tree makes a thousand scans

_PUNCTUATION = b".\"'"


class Concordance:
    def __init__(self, texts: list[bytes]) -> None:
        self._texts = texts
        self._found: dict[bytes, list[int]] = {b"": list(range(len(texts)))}

    def holding(self, needle: bytes) -> list[int]:
        """The numbers of the texts, in order. Only those that hold the rarest known part of the needle are scanned."""
        if needle not in self._found:
            if (word := needle.strip(_PUNCTUATION)) != needle:
                self.holding(word)  # a name is often sought with a dot, and then in quotes of both kinds
            candidates = min((found for part, found in self._found.items() if part in needle), key=len)
            self._found[needle] = [number for number in candidates if contains(self._texts[number], needle)]
        return self._found[needle]
