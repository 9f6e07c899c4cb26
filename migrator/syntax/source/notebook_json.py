"""Replaces cell sources in a notebook's JSON text, leaving every other character as it is."""

import json
import re
from collections.abc import Iterator, Mapping

from migrator.syntax.source.text import split_lines

_DECODER = json.JSONDecoder()
_BETWEEN_VALUES = re.compile(r"[\s,:]*")


def replace_sources(document: str, sources: Mapping[int, str]) -> str:
    """`sources` is by cell number, from 1."""
    escape = document.isascii()
    cells = list(_children(document, _member(document, document.index("{"), "cells").start))
    for number in sorted(sources, reverse=True):
        span = _member(document, cells[number - 1].start, "source")
        document = document[: span.start] + _render(document[span], sources[number], escape) + document[span.stop :]
    return document


def _children(document: str, start: int) -> Iterator[slice]:
    """The items of the array, or the keys and values of the object, that opens at `start`."""
    end = start + 1
    while (gap := _BETWEEN_VALUES.match(document, end)) and document[gap.end()] not in "]}":
        _, end = _DECODER.raw_decode(document, gap.end())
        yield slice(gap.end(), end)


def _member(document: str, start: int, key: str) -> slice:
    spans = list(_children(document, start))
    return {json.loads(document[name]): value for name, value in zip(spans[::2], spans[1::2], strict=True)}[key]


def _render(old: str, source: str, escape: bool) -> str:
    if old.startswith('"'):
        return json.dumps(source, ensure_ascii=escape)
    items = list(_children(old, 0))
    opening, closing = (old[: items[0].start], old[items[-1].stop :]) if items else ("[", "]")
    separator = old[items[0].stop : items[1].start] if len(items) > 1 else "," + opening[1:]
    spellings = {json.loads(old[item]): old[item] for item in items}
    lines = (spellings.get(line) or json.dumps(line, ensure_ascii=escape) for line in split_lines(source))
    return opening + separator.join(lines) + closing
