"""The project's files as the tracer sees them: searched as bytes, and parsed only when a trace needs them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from migrator.discover.project import Project
from migrator.index.module import Module
from migrator.index.parse import ParseError
from migrator.index.sift import code_of
from migrator.index.store import FactStore
from migrator.results import Failure, Place
from migrator.source import Source, SourceError, load_source
from migrator.trace.layout import Layout

# A name that stands in more files than this is not followed, so that one search cannot parse a whole project.
MOST_FILES = 40


class Workspace:
    def __init__(self, project: Project, store: FactStore) -> None:
        self.project, self.store = project, store
        self.failures: dict[Path, Failure] = {}
        self._modules: dict[Path, Module | None] = {}
        self._sources: dict[Path, Source | None] = {}
        self._holding: dict[tuple[str, Path | None], list[Path]] = {}
        self._matching: dict[tuple[str, str, Path | None], list[Path]] = {}
        self._code: dict[Path, str] = {}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.project)

    @cached_property
    def selected(self) -> list[Path]:
        """The files within the paths given, in order."""
        return [path for path in self.project.files if path in self.project.selected]

    def data(self, path: Path) -> bytes:
        try:
            return self.project.read(path)
        except SourceError as error:
            self.failures[path] = error.failure
            return b""

    def source(self, path: Path) -> Source | None:
        if path not in self._sources:
            try:
                self._sources[path] = load_source(path, self.project.read(path))
            except SourceError as error:
                self._sources[path], self.failures[path] = None, error.failure
        return self._sources[path]

    def module(self, path: Path) -> Module | None:
        if path not in self._modules:
            self._modules[path] = None
            if source := self.source(path):
                try:
                    self._modules[path] = Module(source, self.store.facts(source.text))
                except ParseError as error:
                    self.failures[path] = Failure(path, f"cannot be parsed: {error.message}", _place(source, error))
        return self._modules[path]

    def prepare(self, paths: list[Path]) -> list[Source]:
        """Start parsing these files, and give those that are still to be had."""
        sources = [source for path in paths if path not in self._modules and (source := self.source(path))]
        self.store.prepare([source.text for source in sources])
        return sources

    def modules(self, paths: Iterable[Path]) -> list[Module]:
        paths = list(paths)
        for source in sorted(self.prepare(paths), key=lambda source: self.store.is_promised(source.text)):
            self.module(source.path)
        return [module for path in paths if (module := self.module(path))]

    def holding(self, word: str, near: Path | None = None) -> list[Path]:
        """The files whose bytes hold a word, among those that can exchange values with the file `near`."""
        key = word, near and self.layout.distribution(near)
        if key not in self._holding:
            # Every source encoding agrees on ASCII, so the longest ASCII run of the word is a safe needle.
            needle = max(re.split(r"[^\x00-\x7f]", word), key=len).encode()
            self._holding[key] = [path for path, data in self._contents(key[1]) if needle in data]
        return self._holding[key]

    def _contents(self, distribution: Path | None) -> list[tuple[Path, bytes]]:
        if distribution not in self._groups:
            self._groups[distribution] = [(path, self.data(path)) for path in self.layout.linked_to(distribution)]
        return self._groups[distribution]

    @cached_property
    def _groups(self) -> dict[Path | None, list[tuple[Path, bytes]]]:
        return {}

    def code(self, path: Path) -> str:
        """A file's text without comments and docstrings, for searching."""
        if path not in self._code:
            source = self.source(path)
            self._code[path] = code_of(source.text if source else self.data(path).decode("latin-1"))
        return self._code[path]

    def matching(self, word: str, pattern: str, near: Path | None = None) -> list[Path]:
        """Those of the files holding a word whose code matches a pattern."""
        key = word, pattern, near and self.layout.distribution(near)
        if key not in self._matching:
            # Most words are nowhere, and then the pattern need not even be compiled.
            paths = (path for path in self.holding(word, near) if word in self.code(path))
            self._matching[key] = [path for path in paths if re.search(pattern, self.code(path))]
        return list(self._matching[key])

    def sifted(self, signs: Iterable[tuple[str, str]], paths: Iterable[Path]) -> list[Path]:
        """Those of some files that hold one of the words, and whose code matches its pattern."""
        needles = [(word.encode(), pattern) for word, pattern in signs]
        found = (
            path
            for path in paths
            for data in [self.data(path)]
            for word, pattern in needles
            if word in data and (not pattern or re.search(pattern, self.code(path)))
        )
        return list(dict.fromkeys(found))

    def readable(self, paths: list[Path]) -> list[Module] | None:
        """All of these files, or None if they are too many or one does not parse."""
        if len(paths) > MOST_FILES:
            return None
        modules = self.modules(paths)
        return modules if len(modules) == len(paths) else None


def _place(source: Source, error: ParseError) -> Place:
    starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", source.text))]
    offset = min(starts[min(max(error.line, 1), len(starts)) - 1] + error.column, len(source.text))
    return source.place(offset, offset)
