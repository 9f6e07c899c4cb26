"""Keeps the partial results of a `check` between runs.

A result is used again only if nothing that it learnt has changed: the bytes of each file that it opened, the answer to
each search that it made, the modules that it looked for and the pins that it read. So a new caller in a file that it
never opened counts too. All else that a result depends on must be the same for the whole run: this tool, the settings,
and which manifests and distributions there are. The paths given may differ, so a hook and a run on the whole project
help each other.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from migrator.engine.partial_result import PartialResult
from migrator.project.cache import Cache, digest, tool_version
from migrator.project.files import ALL_SELECTED
from migrator.project.root import folders_above
from migrator.project.workspace import Workspace


class _Snapshot(NamedTuple):
    frame: bytes  # stands for what all results depend on
    fingerprints: dict[str, str]  # of the project's sources and manifests


class Reuse:
    def __init__(self, cache: Cache, workspace: Workspace) -> None:
        self._cache, self._workspace, self._project = cache, workspace, workspace.project
        # An entry names each file by its number here. One that is gone keeps its place.
        self._paths = {str(path): path for path in (*self._project.files, *self._project.manifests)}
        # A run replaces the entry of the last one that had the same options.
        options = [each._asdict() | {"drop": sorted(each.drop)} for each in self._project.settings.all]
        self._key = ascii([options, os.getcwd()]).encode()
        self._recalled: list[tuple[PartialResult, bytes]] = []  # each with its encoding

    @cached_property
    def _snapshot(self) -> _Snapshot:
        project = self._project
        listing = [project.links, project.manifests, project.limits, self._workspace.layout.outline]
        frame = digest(tool_version() + ascii(listing).encode())
        return _Snapshot(frame, {name: project.fingerprint(path) for name, path in self._paths.items()})

    def take_snapshot(self) -> None:
        """Reads every file now, so that workers started later plan from the bytes that the entry stands for."""
        _ = self._snapshot

    def recall(self) -> None:
        """Find the results that still hold. The workspace gets the answers to their searches, brought up to date."""
        entry = self._cache.exists() and self._cache.load(self._key)
        if not entry or not entry.startswith(self._snapshot.frame):
            return
        from msgspec import msgpack

        kept, encoded = msgpack.decode(entry[len(self._snapshot.frame) :])
        old, new = {os.fsdecode(name): fingerprint for name, fingerprint in kept.items()}, self._snapshot.fingerprints
        self._paths = {name: self._paths.get(name) or Path(name) for name in old | new}
        changed = {path for name, path in self._paths.items() if old.get(name, "") != new.get(name, "")}
        numbered = list(self._paths.values())
        decoder = msgpack.Decoder(PartialResult, dec_hook=lambda _, number: numbered[number])
        # What was searched for within other paths cannot be brought up to date.
        comparable = ("", ALL_SELECTED, self._project.selection)
        found = [(result, data) for data in encoded if (result := decoder.decode(data)).surveyed in comparable]
        answers = {search: hits for result, _ in found for search, hits in result.footprint.searches.items()}
        self._workspace.searcher.catch_up(answers, changed)
        names = _names_changed({name for name in old if old[name]}, set(new))
        self._recalled = [(result, data) for result, data in found if self._holds(result, changed, names)]
        if names or not changed.isdisjoint(self._project.manifests):
            self._ask_the_manifests_again()

    def _ask_the_manifests_again(self) -> None:
        from migrator.project.requirements.manifests import Manifests

        project, manifests = self._project, Manifests(self._project)
        for pattern in {pattern for result, _ in self._recalled for pattern in result.asked.manifests}:
            project.manifests_matching(pattern)
        self._recalled = [
            (result, data)
            for result, data in self._recalled
            if all(manifests.answer(Path(name), names) == pins for (name, names), pins in result.asked.pins.items())
            if result.asked.manifests.items() <= project.asked.manifests.items()
        ]

    def _holds(self, result: PartialResult, changed: set[Path], names: set[str]) -> bool:
        searcher, project = self._workspace.searcher, self._project
        return (
            result.footprint.files.isdisjoint(changed)
            and result.asked.names.isdisjoint(names)
            and all(searcher.hits(search) == hits for search, hits in result.footprint.searches.items())
            and all(project.probe(Path(name)) == answer for name, answer in result.asked.probes.items())
            and all(project.texts.holding(word)[1] == answer for word, answer in result.asked.texts.items())
        )

    def results_for(self, wanted: set[Path]) -> list[PartialResult]:
        """Those that hold, and that a run on the paths given would have made."""
        project = self._project
        return [
            result
            for result, _ in self._recalled
            if result.surveyed in ("", project.selection) and wanted.issuperset(result.paths)
            if all(project.covers(Path(name)) == answer for name, answer in result.asked.covered.items())
        ]

    def keep(self, new: list[PartialResult], used: list[PartialResult]) -> None:
        """They take the place of any results that were about the same files, unless this run has used those too."""
        from msgspec import msgpack

        planned = {path for result in new for path in result.paths}
        needed = set(map(id, used))
        encoded = [data for result, data in self._recalled if id(result) in needed or planned.isdisjoint(result.paths)]
        numbers = {path: number for number, path in enumerate(self._paths.values())}
        for result in (result for result in new if not result.footprint.browsed):
            # A result is left out if it speaks of a file that is not listed, or has text that is no valid Unicode.
            with suppress(KeyError, UnicodeEncodeError):
                encoded.append(msgpack.encode(result, enc_hook=numbers.__getitem__))
        fingerprints = {os.fsencode(name): self._snapshot.fingerprints.get(name, "") for name in self._paths}
        self._cache.save(self._key, self._snapshot.frame + msgpack.encode([fingerprints, encoded]))


def _names_changed(before: set[str], after: set[str]) -> set[str]:
    """The entries of `Asked.names` whose answers may differ between two lists of files."""
    moved = [Path(name) for name in before ^ after]
    if not moved:
        return set()
    folders = [folders_above(Path(name).as_posix() for name in names) for names in (before, after)]
    return {
        *(path.stem for path in moved),
        *(path.parent.name for path in moved if path.stem == "__init__"),
        *(f"{folder.name}/" for path in moved for folder in path.parents),
        *(Path(folder).name for folder in folders[0] ^ folders[1]),
    }
