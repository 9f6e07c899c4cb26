"""The project's files as the tracer sees them: searched as bytes, and parsed only when a trace needs them.

Every look at a file goes through here and leaves a footprint, by which a later run knows what is still true.
"""

from __future__ import annotations

import gc
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from migrator.model.results import Failure, Place
from migrator.project.cache import Cache
from migrator.project.files import Project
from migrator.project.imports import Import, read_imports
from migrator.project.layout import Layout
from migrator.project.search import EVERYWHERE, SELECTED, Search, Searcher
from migrator.project.trees import cached_tree
from migrator.syntax.comments import code_of, normalised
from migrator.syntax.module import Module
from migrator.syntax.parse import ParseError, flat_tree
from migrator.syntax.source import Source, SourceError, load_source

# A name that stands in more files than this is not followed, so that one search cannot parse a whole project.
MOST_FILES = 40
_MOST_BYTES_KEPT = 2_500_000  # of source, whose trees take forty times as much

Signs = Iterable[tuple[str, str]]  # words, each with its pattern


class Footprint(NamedTuple):
    """All that some work has learnt from the contents of files."""

    files: set[Path]
    searches: dict[Search, list[Path]]
    browsed: set[Path]  # folders that it looked through by itself, so that it cannot be known to hold later

    @classmethod
    def empty(cls) -> Footprint:
        return cls(set(), {}, set())


class Workspace:
    def __init__(self, project: Project, cache: Cache | None = None) -> None:
        self.project, self.cache = project, cache
        self.failures: dict[Path, Failure] = {}
        self.footprint = Footprint.empty()
        self.searcher = Searcher(self._files_in, self._searchable, self._code)
        self._modules: dict[Path, Module | None] = {}
        self._sources: dict[Path, Source | None] = {}
        self._codes: dict[Path, str] = {}
        self._never_folded: set[Path] | None = None

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.project)

    def _data(self, path: Path) -> bytes:
        try:
            return self.project.read(path)
        except SourceError as error:
            self.failures[path] = error.failure
            return b""

    def _searchable(self, path: Path) -> bytes:
        data = self._data(path)
        if data.isascii():
            return data
        text = data.decode(errors="surrogateescape")
        return data if (plain := normalised(text)) == text else plain.encode(errors="surrogateescape")

    def _loaded(self, path: Path) -> Source | None:
        try:
            return load_source(path, self.project.read(path))
        except SourceError as error:
            self.failures[path] = error.failure
            return None

    def _code(self, path: Path) -> str:
        if path not in self._codes:
            source = self._sources.get(path) or self._loaded(path)  # most are only searched, and need not be kept
            self._codes[path] = code_of(source.text if source else self._data(path).decode("latin-1"))
        return self._codes[path]

    def _files_in(self, scope: str) -> list[Path]:
        if scope == SELECTED:
            return [path for path in self.project.files if path in self.project.selected]
        return self.layout.linked_to(Path(scope)) if scope else self.project.files

    def size(self, path: Path) -> int:
        """In bytes. It leaves no footprint, so it may guide how work is done, but not its result."""
        return len(self._data(path))

    def data(self, path: Path) -> bytes:
        self.footprint.files.add(path)
        return self._data(path)

    def source(self, path: Path) -> Source | None:
        self.footprint.files.add(path)
        if path not in self._sources:
            self._sources[path] = self._loaded(path)
        return self._sources[path]

    def code(self, path: Path) -> str:
        """A file's text without comments and docstrings, for searching."""
        self.footprint.files.add(path)
        return self._code(path)

    def imports(self, path: Path) -> list[Import]:
        return read_imports(self.code(path))

    def module(self, path: Path) -> Module | None:
        source = self.source(path)
        if source and path not in self._modules:
            try:
                self._modules[path] = self._parsed(source)
            except ParseError as error:
                self._modules[path] = None
                self.failures[path] = Failure(path, f"cannot be parsed: {error.message}", _place(source, error))
        return self._modules.get(path)

    def _parsed(self, source: Source) -> Module:
        parse = partial(cached_tree, trees=self.cache) if self.cache else flat_tree
        if self._never_folded is not None and source.path not in self._never_folded:
            with suppress(ParseError):  # only the whole text shows where the fault is
                return Module(source, parse, may_fold=True)
        return Module(source, parse)

    def fold_all_but(self, paths: Iterable[Path]) -> None:
        """Leaves the definitions of other files unparsed until they are needed. That may then raise `FoldError`."""
        self._never_folded = set(paths)

    def stop_folding(self) -> None:
        self._never_folded = None
        self._modules.clear()

    def tidy_up(self, coming: Iterable[Path]) -> None:
        """Between two jobs, let go of the trees if there are many and the coming job is about other files."""
        if self._modules.keys().isdisjoint(coming) and sum(map(self.size, self._modules)) > _MOST_BYTES_KEPT:
            for held in (self._modules, self._sources, self._codes):
                held.clear()
            gc.collect()

    def modules(self, paths: Iterable[Path]) -> list[Module]:
        return [module for path in paths if (module := self.module(path))]

    def readable(self, paths: list[Path]) -> list[Module] | None:
        """All of these files, or None if they are too many or one does not parse."""
        if len(paths) > MOST_FILES:
            return None
        modules = self.modules(paths)
        return modules if len(modules) == len(paths) else None

    def holding(self, word: str, near: Path | None = None) -> list[Path]:
        """The files whose bytes hold a word, among those that can exchange values with the file `near`."""
        return self.matching(word, "", near)

    def matching(self, word: str, pattern: str, near: Path | None = None, reach: int = 0) -> list[Path]:
        """Those of the files holding a word whose code matches a pattern."""
        distribution = near and self.layout.distribution(near)
        return list(self._search(Search(word, pattern, str(distribution or EVERYWHERE), reach)))

    def showing(self, signs: Signs, near: Path | None = None, reach: int = 0) -> list[Path]:
        """The files that match any of several signs."""
        return _merged(self.matching(word, pattern, near, reach) for word, pattern in signs)

    def selected_showing(self, signs: Signs, reach: int = 0) -> list[Path]:
        """The same, within the paths given."""
        scope = EVERYWHERE if self.project.is_all_selected else SELECTED
        return _merged(self._search(Search(word, pattern, scope, reach)) for word, pattern in signs)

    def _search(self, search: Search) -> list[Path]:
        hits = self.footprint.searches[search] = self.searcher.hits(search)
        return hits


def _merged(lists: Iterable[list[Path]]) -> list[Path]:
    return sorted(set().union(*lists), key=str)


def _place(source: Source, error: ParseError) -> Place:
    starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", source.text))]
    offset = min(starts[min(max(error.line, 1), len(starts)) - 1] + error.column, len(source.text))
    return source.place(offset, offset)
