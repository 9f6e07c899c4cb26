"""Keeps the shares of a `check` between runs.

A share is used again only if nothing that it learnt has changed: the bytes of each file that it opened, and the answer
to each search that it made. So a new caller in a file that it never opened counts too. All else that a result depends
on must be the same for the whole run: this tool, the settings, the paths given, the list of files and the manifests.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from migrator.index.cache import Cache, digest, tool_version
from migrator.plan.share import Share
from migrator.settings import Settings
from migrator.trace.workspace import Workspace


class _Snapshot(NamedTuple):
    frame: bytes  # stands for what all shares depend on
    fingerprints: list[str]  # of the project's files


class Reuse:
    def __init__(self, cache: Cache, workspace: Workspace, settings: Settings) -> None:
        self._cache, self._workspace, self._project = cache, workspace, workspace.project
        self._paths = [*self._project.files, *self._project.manifests]  # an entry names each by its number
        # A run replaces the entry of the last one that had the same options.
        options = vars(settings) | {"drop": sorted(settings.drop)}
        self._key = ascii([options, os.getcwd(), sorted(self._project.given)]).encode()
        self._encoded: dict[int, bytes] = {}  # the shares recalled, by identity
        self._is_up_to_date = False

    @cached_property
    def _snapshot(self) -> _Snapshot:
        project = self._project
        files = [list(map(str, project.files)), [path in project.selected for path in project.files], project.links]
        manifests = [(str(path), project.covers(path), project.fingerprint(path)) for path in project.manifests]
        frame = digest(tool_version() + ascii([files, manifests]).encode())
        return _Snapshot(frame, list(map(project.fingerprint, project.files)))

    def take_snapshot(self) -> None:
        """Reads every file now, so that processes forked later plan from the bytes that the entry stands for."""
        _ = self._snapshot

    def recall(self) -> list[Share]:
        """The shares that still hold. The workspace also gets the answers to their searches, brought up to date."""
        entry = self._cache.exists() and self._cache.load(self._key)
        if not entry or not entry.startswith(self._snapshot.frame):
            return []
        from msgspec import msgpack

        fingerprints, encoded = msgpack.decode(entry[len(self._snapshot.frame) :])
        pairs = zip(self._project.files, fingerprints, self._snapshot.fingerprints, strict=True)
        changed = [path for path, old, new in pairs if old != new]
        shares = list(map(msgpack.Decoder(Share, dec_hook=lambda _, number: self._paths[number]).decode, encoded))
        searcher = self._workspace.searcher
        searcher.catch_up({key: hits for share in shares for key, hits in share.footprint.searches.items()}, changed)
        holding = [
            (share, data)
            for share, data in zip(shares, encoded, strict=True)
            if share.footprint.files.isdisjoint(changed)
            and all(searcher.hits(search) == hits for search, hits in share.footprint.searches.items())
            and all(self._project.probe(Path(name)) == fingerprint for name, fingerprint in share.probes.items())
        ]
        self._encoded = {id(share): data for share, data in holding}
        self._is_up_to_date = not changed and len(holding) == len(shares)
        return [share for share, _ in holding]

    def keep(self, shares: list[Share]) -> None:
        if self._is_up_to_date:
            return
        from msgspec import msgpack

        numbers = {path: number for number, path in enumerate(self._paths)}
        encoded = []
        for share in (share for share in shares if not share.footprint.browsed):
            # A share is left out if it speaks of a file that is not listed, or has text that is no valid Unicode.
            with suppress(KeyError, UnicodeEncodeError):
                encoded.append(self._encoded.get(id(share)) or msgpack.encode(share, enc_hook=numbers.__getitem__))
        self._cache.save(self._key, self._snapshot.frame + msgpack.encode([self._snapshot.fingerprints, encoded]))
