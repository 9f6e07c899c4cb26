"""Keeps the shares of a `check` between runs.

A share is used again only if nothing that it learnt has changed: the bytes of each file that it opened, and the answer
to each search that it made. So a new caller in a file that it never opened counts too. All else that a result depends
on is in the key: this tool, the settings, the paths given, the list of files and the manifests.
"""

from __future__ import annotations

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from migrator.index.cache import Cache, digest, tool_version
from migrator.plan.share import Share
from migrator.results import Blocker, Failure, Finding, Outcome, Place, Severity
from migrator.settings import Settings
from migrator.trace.search import Search
from migrator.trace.workspace import Footprint, Workspace


class Reuse:
    def __init__(self, cache: Cache, workspace: Workspace, settings: Settings) -> None:
        self._cache, self._workspace, self._settings = cache, workspace, settings
        self._project = workspace.project
        self._paths = [*self._project.files, *self._project.manifests]
        self._is_up_to_date = False

    def recall(self) -> list[Share]:
        """The shares that still hold. The workspace also gets the answers to the searches, brought up to date."""
        entry = self._cache.load(self._key) if self._cache.exists() else None
        if entry is None:
            return []
        frame, digests, searches, shares = json.loads(entry)
        if frame != self._frame:
            return []
        changed = [
            path for path, old, new in zip(self._project.files, digests, self._digests, strict=True) if old != new
        ]
        searcher = self._workspace.searcher
        answers = [(Search(*search), [self._paths[number] for number in hits]) for search, hits in searches]
        searcher.known |= {search: searcher.updated(search, hits, changed) for search, hits in answers}
        codec = _Codec(self._paths)
        found = [share for encoded in shares if self._has_same_probes(share := codec.decode(encoded, answers))]
        self._is_up_to_date = not changed and len(found) == len(shares)
        return [
            share
            for share in found
            if share.footprint.files.isdisjoint(changed)
            and all(searcher.known[search] == hits for search, hits in share.footprint.searches.items())
        ]

    def _has_same_probes(self, share: Share) -> bool:
        return all(self._project.probe(path) == fingerprint for path, fingerprint in share.probes.items())

    def take_snapshot(self) -> None:
        """Reads every file now, so that processes forked later plan from the bytes that the entry will stand for."""
        _ = self._frame, self._digests

    def keep(self, shares: list[Share]) -> None:
        if self._is_up_to_date:
            return
        codec = _Codec(self._paths)
        kept = list(filter(None, (codec.encode(share) for share in shares if share.footprint.is_complete)))
        entry = [self._frame, self._digests, list(codec.searches), kept]
        self._cache.save(self._key, json.dumps(entry, separators=(",", ":")).encode())

    @cached_property
    def _key(self) -> bytes:
        """A run replaces the entry of the last one that had the same options."""
        options = vars(self._settings) | {"drop": sorted(self._settings.drop)}
        return repr([options, os.getcwd(), sorted(self._project.given)]).encode()

    @cached_property
    def _frame(self) -> str:
        """Stands for what all shares depend on."""
        project = self._project
        files = [[str(path) for path in project.files], [path in project.selected for path in project.files]]
        manifests = [(str(path), project.covers(path), self._project.fingerprint(path)) for path in project.manifests]
        return digest(tool_version() + ascii([files, manifests, project.links]).encode()).hex()

    @cached_property
    def _digests(self) -> list[str]:
        return list(map(self._project.fingerprint, self._project.files))


class _Codec:
    """Shares as JSON, in which a file or a search is a number."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths
        self.searches: dict[tuple[Search, tuple[int, ...]], int] = {}

    @cached_property
    def _numbers(self) -> dict[Path, int]:
        return {path: number for number, path in enumerate(self._paths)}

    def encode(self, share: Share) -> list[Any] | None:
        """None if the share speaks of a file that is not listed, whose changes we might miss."""
        number = self._numbers.__getitem__
        try:
            answers = [(search, tuple(map(number, hits))) for search, hits in share.footprint.searches.items()]
            return [
                list(map(number, share.paths)),
                share.lints,
                *map(self._plain, (share.findings, share.floors, share.notes, share.used_ignores, share.failures)),
                list(map(number, share.footprint.files)),
                [self.searches.setdefault(answer, len(self.searches)) for answer in answers],
                {str(path): mark for path, mark in share.probes.items()},
            ]
        except KeyError:
            return None

    def _plain(self, value: object) -> object:
        if isinstance(value, list | tuple):
            return list(map(self._plain, value))
        return self._numbers[value] if isinstance(value, Path) else value

    def decode(self, encoded: list[Any], answers: list[tuple[Search, list[Path]]]) -> Share:
        paths, lints, findings, floors, notes, ignores, failures, files, searches, probes = encoded
        footprint, file = Footprint(), self._paths.__getitem__
        footprint.files, footprint.searches = set(map(file, files)), dict(answers[number] for number in searches)
        return Share(
            paths=list(map(file, paths)),
            lints=lints,
            findings=[self._finding(*finding) for finding in findings],
            changes=[],
            floors=[(file(path), floor) for path, floor in floors],
            notes=notes,
            used_ignores=list(map(self._place, ignores)),
            failures=[Failure(file(path), why, place and self._place(place)) for path, why, place in failures],
            footprint=footprint,
            probes={Path(name): mark for name, mark in probes.items()},
        )

    def _place(self, encoded: list[Any]) -> Place:
        return Place(self._paths[encoded[0]], *encoded[1:])

    def _finding(self, *fields: Any) -> Finding:
        place, code, rule, severity, message, outcome, remedy, blocker, is_call = fields
        blocker = blocker and Blocker(self._place(blocker[0]), *blocker[1:])
        severity, outcome = Severity(severity), Outcome(outcome)
        return Finding(self._place(place), code, rule, severity, message, outcome, remedy, blocker, is_call)
