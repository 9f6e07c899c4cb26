"""`# migrate-ignore` comments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from migrator.model.results import Place
from migrator.spec.adapters import generated_spans
from migrator.syntax.module import Module
from migrator.syntax.tree import Node

MARK = "migrate-ignore"
_COMMENT = re.compile(rf"#\s*{MARK}(?![\w-])(?:\s*:\s*(\w+(?:\s*,\s*\w+)*))?", re.IGNORECASE)


class Ignore(Struct):
    place: Place
    codes: list[str]  # none means all
    is_used: bool = False


class Ignores:
    def __init__(self) -> None:
        self._by_module: dict[Module, dict[tuple[int | None, int], Ignore]] = {}

    def _in(self, module: Module) -> dict[tuple[int | None, int], Ignore]:
        if module not in self._by_module:
            source, found = module.source, {}
            generated = generated_spans(source.text)
            for start, end in module.comments if _COMMENT.search(source.text) else ():
                match = _COMMENT.search(source.text, start, end)
                if match and not any(first <= start < last for first, last in generated):
                    place = source.place(*match.span())
                    found[place.cell, place.line] = Ignore(place, re.findall(r"\w+", (match[1] or "").upper()))
            self._by_module[module] = found
        return self._by_module[module]

    def silence(self, node: Node, code: str) -> bool:
        """Whether a comment on the line where the node starts covers this rule."""
        if not (ignores := self._in(node.module)):
            return False
        place = node.module.source.place(node.start, node.start)
        ignore = ignores.get((place.cell, place.line))
        if ignore is None or (ignore.codes and code not in ignore.codes):
            return False
        ignore.is_used = True
        return True

    @property
    def used(self) -> set[Place]:
        return {ignore.place for found in self._by_module.values() for ignore in found.values() if ignore.is_used}

    def unused(self, module: Module) -> Iterator[Place]:
        return (ignore.place for ignore in self._in(module).values() if not ignore.is_used)
