"""Finds the files that hold a word, without parsing any."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final, NamedTuple

from migrator.project.words import Concordance

# Reaches for a pattern that holds its word. They spare a search of the rest of a large file.
NEARBY: Final = 200  # if it spans a few tokens
SAME_STATEMENT: Final = 3000  # if it spans a list of arguments or names
SELECTED: Final = "selected"
EVERYWHERE: Final = ""


class Search(NamedTuple):
    word: str
    pattern: str  # that a file's code must match; if empty, the word may stand anywhere, in a comment too
    scope: str  # SELECTED, EVERYWHERE, or the folder of a distribution for the files linked to it
    reach: int = 0  # if not 0, a match counts only within so many characters of the word


class Searcher:
    def __init__(
        self, files_in: Callable[[str], list[Path]], data: Callable[[Path], bytes], code: Callable[[Path], str]
    ) -> None:
        self._files_in, self._data, self._code = files_in, data, code
        self._scopes: dict[str, tuple[list[Path], Concordance]] = {}
        self._known: dict[Search, list[Path]] = {}
        self._matched: dict[tuple[str, Path], bool] = {}
        self._places: dict[tuple[str, Path], list[int]] = {}  # of a word in a file's code

    def hits(self, search: Search) -> list[Path]:
        if search not in self._known:
            if search.pattern:
                holders = self.hits(search._replace(pattern="", reach=0))
                self._known[search] = [path for path in holders if self._matches(search, path)]
            else:
                files, concordance = self._scope(search.scope)
                self._known[search] = [files[number] for number in concordance.holding(_needle(search.word))]
        return self._known[search]

    def catch_up(self, answers: dict[Search, list[Path]], changed: set[Path]) -> None:
        """Take over the answers of an earlier run, since which these files have changed, come or gone."""
        scopes = {search.scope for search in answers} if changed else set()
        among = {scope: changed.intersection(self._files_in(scope)) for scope in scopes}
        for search, hits in answers.items():
            found = {path for path in among.get(search.scope, ()) if self._finds(search, path)}
            is_same = found == changed.intersection(hits)
            self._known[search] = hits if is_same else sorted(set(hits) - changed | found, key=str)

    def _finds(self, search: Search, path: Path) -> bool:
        return _needle(search.word) in self._data(path) and (not search.pattern or self._matches(search, path))

    def _matches(self, search: Search, path: Path) -> bool:
        # Most words are nowhere, and then the pattern need not even be compiled.
        code, word, reach = self._code(path), search.word, search.reach
        if not reach:
            return word in code and self._has_match(search.pattern, path)
        if (word, path) not in self._places:
            self._places[word, path] = list(_places(word, code))
        windows = _windows(self._places[word, path], reach, len(word) + reach)
        return any(re.compile(search.pattern).search(code, start, end) for start, end in windows)

    def _has_match(self, pattern: str, path: Path) -> bool:
        """One pattern may go with many words."""
        if (pattern, path) not in self._matched:
            self._matched[pattern, path] = bool(re.search(pattern, self._code(path)))
        return self._matched[pattern, path]

    def _scope(self, scope: str) -> tuple[list[Path], Concordance]:
        if scope not in self._scopes:
            files = self._files_in(scope)
            same = (known for known in self._scopes.values() if known[0] == files)
            self._scopes[scope] = next(same, None) or (files, Concordance(list(map(self._data, files))))
        return self._scopes[scope]


def _places(word: str, code: str) -> Iterator[int]:
    at = -1
    while (at := code.find(word, at + 1)) >= 0:
        yield at


def _windows(places: list[int], before: int, after: int) -> list[tuple[int, int]]:
    """The spans around the places, with those that overlap joined."""
    windows: list[tuple[int, int]] = []
    for at in places:
        start = windows.pop()[0] if windows and windows[-1][1] >= at - before else max(at - before, 0)
        windows.append((start, at + after))
    return windows


def _needle(word: str) -> bytes:
    """Every source encoding agrees on ASCII, so the longest ASCII run of the word is safe to look for."""
    return (word if word.isascii() else max(re.split(r"[^\x00-\x7f]", word), key=len)).encode()
