"""Decoded files that remember how they were saved."""

import codecs
import json
import re
import tokenize
from bisect import bisect_right
from functools import cached_property
from pathlib import Path

from migrator.model.results import Failure, Place

# Python's line ends. `str.splitlines` also splits at form feeds and Unicode separators.
LINE_END = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")

UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
UTF_16_REFUSAL = "The file is UTF-16, which Python and Jupyter cannot run. Save it as UTF-8."


class SourceError(Exception):
    """A file cannot be read, or cannot hold an edit."""

    def __init__(self, path: Path, message: str, place: Place | None = None) -> None:
        super().__init__(path, message, place)
        self.failure = Failure(path, message, place)

    def __str__(self) -> str:
        return f"{self.failure.path}: {self.failure.message}"


class Source:
    """`text` has no byte-order mark, and the file's own line ends."""

    is_notebook = False
    cells: tuple[int, ...] = ()  # the numbers of a notebook's Python cells

    def __init__(self, path: Path, data: bytes, text: str, encoding: str) -> None:
        self.path = path
        self.data = data
        self.text = text
        self.encoding = encoding
        self.newline = first_newline(text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    @cached_property
    def _lines(self) -> list[str]:
        return LINE_END.split(self.text)

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def place(self, start: int, end: int) -> Place:
        """The place of `text[start:end]`."""
        return Place(self.path, None, *self._position(start), *self._position(end))

    def lines(self, cell: int | None = None) -> list[str]:
        """The lines that a place counts, as the user sees them and without their ends."""
        return self._lines

    def encode(self, new_text: str) -> bytes:
        """The file with `new_text` in place of `text`."""
        return self.data if new_text == self.text else self._encode_like(self.text, new_text)

    def _encode_like(self, original: str, edited: str) -> bytes:
        try:
            # Some encodings have two spellings for a character, so untouched lines could change.
            if original.encode(self.encoding) != self.data:
                raise SourceError(self.path, f"Editing would change other {self.encoding} bytes. Save it as UTF-8.")
            return edited.encode(self.encoding)
        except UnicodeEncodeError as error:
            lacking = error.object[error.start : error.end]
            raise SourceError(self.path, f"{self.encoding} cannot hold {lacking!r}. Save it as UTF-8.") from error


def first_newline(text: str) -> str:
    match = LINE_END.search(text)
    return match[0] if match else "\n"


def split_lines(text: str) -> list[str]:
    """Lines with their ends."""
    return _LINE.findall(text)


def mentions(data: bytes, *words: bytes) -> bool:
    """Whether undecoded text holds one of these lower-case words, in any case, in UTF-16 too."""
    searchable = data.replace(b"\0", b"").lower()
    return any(word in searchable for word in words)


def load_python(path: Path, data: bytes) -> Source:
    if data.startswith(UTF_16_MARKS):
        raise SourceError(path, UTF_16_REFUSAL)
    # Stray bytes are left for the decoder, which says where they are.
    head = (line.decode(errors="replace").encode() for line in data.splitlines(keepends=True)[:2])
    try:
        encoding, _ = tokenize.detect_encoding(head.__next__)
    except SyntaxError as error:
        raise SourceError(path, f"Cannot decode the file: {error.msg}. Save it as UTF-8.") from error
    return _decode(path, data, encoding)


def load_text(path: Path, data: bytes) -> Source:
    """A file that declares no encoding: UTF-8, or what its byte-order mark says."""
    return _decode(path, data, json.detect_encoding(data))


def _decode(path: Path, data: bytes, encoding: str) -> Source:
    try:
        return Source(path, data, data.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        readable = Source(path, data, error.object[: error.start].decode(encoding, "replace"), encoding)
        place = readable.place(len(readable.text), len(readable.text) + 1)
        message = f"Byte 0x{error.object[error.start]:02x} is not valid {error.encoding}. Save the file as UTF-8."
        raise SourceError(path, message, place) from error
    except (LookupError, UnicodeError) as error:
        raise SourceError(path, f"Cannot decode the file as {encoding}. Save it as UTF-8.") from error
