"""Which pins govern a source file, in a repository that may hold several projects."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from migrator.discover.project import Project
from migrator.discover.root import absolute, folders_above
from migrator.results import Failure
from migrator.sdk.pins import Pin, included_files, inline_pins, is_lock, is_requirements_file, manifest_pins
from migrator.source import SourceError, load_source
from migrator.source.text import load_text, mentions

Declaration = Pin | Failure  # a failure stands for a manifest that names openai and cannot be read


class Manifests:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._by_manifest: dict[Path, tuple[list[Declaration], list[Path]]] = {}
        self._by_source: dict[Path, list[Declaration]] = {}

    def governing(self, path: Path) -> list[Declaration]:
        """The file's own pins, else those of the nearest folder that has any, with the locks further up."""
        if path not in self._by_source:
            self._by_source[path] = self._inline(path) or self._nearest(path)
        return self._by_source[path]

    def _nearest(self, path: Path) -> list[Declaration]:
        found: list[Declaration] = []
        for folder in path.parents:
            found += self._declarations([each for each in self._by_home.get(folder, ()) if not found or is_lock(each)])
        return list(dict.fromkeys(found))

    @cached_property
    def _by_home(self) -> dict[Path, list[Path]]:
        """A manifest in a folder with no code, such as requirements/ or docker/, speaks for the code above it."""
        project = self._project
        with_code = folders_above(path.as_posix() for path in project.files)
        homes = defaultdict(list)
        for manifest in (*project.manifests, *project.links.keys() - project.files):
            target = project.links.get(manifest, manifest)
            home = next((folder for folder in manifest.parents if folder.as_posix() in with_code), project.root)
            if target in project.manifests and (manifest.name != "pyproject.toml" or home == manifest.parent):
                homes[home].append(target)
        return homes

    def _declarations(self, manifests: list[Path]) -> list[Declaration]:
        found = []
        for manifest in manifests:  # the list grows by what `-r` and `-c` include
            if manifest not in self._by_manifest:
                self._by_manifest[manifest] = self._read(manifest)
            declarations, included = self._by_manifest[manifest]
            found += declarations
            manifests += [each for each in included if each not in manifests]
        return found

    def _read(self, manifest: Path) -> tuple[list[Declaration], list[Path]]:
        mentions_sdk = True
        try:
            data = self._project.read(manifest)
            mentions_sdk = mentions(data, b"openai")
            source = load_text(manifest, data)
            included = included_files(source) if is_requirements_file(manifest) else []
            paths = [absolute(path) for path in included if is_requirements_file(path) and self._project.probe(path)]
            return [*manifest_pins(source)] if mentions_sdk else [], [self._project.links.get(p, p) for p in paths]
        except SourceError as error:
            return [error.failure] if mentions_sdk else [], []

    def _inline(self, path: Path) -> list[Declaration]:
        if path not in self._project.selected and not os.path.isfile(path):
            return []  # a file that `fix` is about to create
        try:
            data = self._project.read(path)
            may_have_pins = b"# /// script" in data or (path.suffix.lower() == ".ipynb" and b"openai" in data)
            return [*inline_pins(load_source(path, data))] if may_have_pins else []
        except SourceError as error:
            return [error.failure]
