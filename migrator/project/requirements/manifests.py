"""Which pins govern a source file, in a repository that may hold several projects."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from migrator.model.results import Failure
from migrator.project.files import Project
from migrator.project.requirements.pins import Pin, included_files, inline_pins, is_build_script, is_lock, manifest_pins
from migrator.project.root import absolute, folders_above
from migrator.syntax.source import Source, SourceError, load_source
from migrator.syntax.source.text import load_text, mentions

Declaration = Pin | Failure  # a failure stands for a manifest that names openai and cannot be read
_SDK = ("openai",)
_RUNTIME_FILES = (".python-version", "runtime.txt")


class Manifests:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._by_manifest: dict[tuple[Path, tuple[str, ...]], tuple[list[Declaration], list[Path]]] = {}
        self._sources: dict[Path, Source] = {}
        self._inline_pins: dict[tuple[Path, tuple[str, ...]], list[Declaration]] = {}
        self._by_source: dict[Path, list[Declaration]] = {}

    def governing(self, path: Path) -> list[Declaration]:
        """The file's own pins of the SDK, else those of the nearest folder that has any, with the locks further up."""
        if path not in self._by_source:
            self._by_source[path] = self._inline(path, _SDK) or self._nearest(path)
            self._project.asked.pins[str(path), ()] = _summary(self._by_source[path])
        return self._by_source[path]

    def _nearest(self, path: Path) -> list[Declaration]:
        found: list[Declaration] = []
        for folder in path.parents:
            manifests = [each for each in self._by_home.get(folder, ()) if not found or is_lock(each)]
            found += self._declarations(manifests, _SDK)
        return list(dict.fromkeys(found))

    def beside_the_sdk(self, path: Path, names: tuple[str, ...]) -> list[Pin]:
        """The pins of other packages, or of `python`, in the environment that runs a file."""
        found = self._inline(path, names)
        is_self_contained = path.suffix != ".ipynb" and bool(self._inline(path, _SDK))
        scripts = self._build_scripts()
        for folder in path.parents:
            if is_self_contained or not folder.is_relative_to(self._project.root):
                break
            manifests = self._by_home.get(folder, [])
            runtimes = [folder / name for name in _RUNTIME_FILES if self._project.probe(folder / name)]
            found += self._declarations([*manifests, *runtimes, *scripts.get(folder, [])], names)
            if self._declarations([*manifests], _SDK):
                break
        pins = [pin for pin in dict.fromkeys(found) if isinstance(pin, Pin)]
        self._project.asked.pins[str(path), names] = _summary(pins)
        return pins

    def answer(self, path: Path, names: tuple[str, ...]) -> str:
        """What the project would now record for one of these two questions."""
        return _summary(self.beside_the_sdk(path, names) if names else self.governing(path))

    @cached_property
    def _by_home(self) -> dict[Path, list[Path]]:
        """A manifest in a folder with no code, such as requirements/ or docker/, speaks for the code above it."""
        project = self._project
        homes = defaultdict(list)
        for manifest in (*project.manifests, *project.links.keys() - project.files):
            target = project.links.get(manifest, manifest)
            home = self._home(manifest)
            if target in project.manifests and (manifest.name != "pyproject.toml" or home == manifest.parent):
                homes[home].append(target)
        return homes

    def _build_scripts(self) -> dict[Path, list[Path]]:
        """By their homes. They are asked for each time, so that a kept result knows that it rests on them."""
        homes = defaultdict(list)
        for path in filter(is_build_script, self._project.texts_holding("")):
            if self._project.probe(path):
                homes[self._home(path)].append(path)
        return homes

    def _home(self, file: Path) -> Path:
        return next((folder for folder in file.parents if folder.as_posix() in self._with_code), self._project.root)

    @cached_property
    def _with_code(self) -> set[str]:
        return folders_above(path.as_posix() for path in self._project.files)

    def _declarations(self, manifests: list[Path], names: tuple[str, ...]) -> list[Declaration]:
        found = []
        for manifest in manifests:  # the list grows by what each includes
            if (manifest, names) not in self._by_manifest:
                self._by_manifest[manifest, names] = self._read(manifest, names)
            declarations, included = self._by_manifest[manifest, names]
            found += declarations
            manifests += [each for each in included if each not in manifests]
        return found

    def _read(self, manifest: Path, names: tuple[str, ...]) -> tuple[list[Declaration], list[Path]]:
        may_have_pins = True
        try:
            data = self._project.read(manifest)
            may_have_pins = names != _SDK or mentions(data, b"openai")
            if manifest not in self._sources:
                self._sources[manifest] = load_text(manifest, data)
            source = self._sources[manifest]
            paths = [absolute(path) for path in included_files(source) if self._project.probe(path)]
            pins = manifest_pins(source, names) if may_have_pins else []
            return [*pins], [self._project.links.get(path, path) for path in paths]
        except SourceError as error:
            return [error.failure] if may_have_pins else [], []

    def _inline(self, path: Path, names: tuple[str, ...]) -> list[Declaration]:
        if (path, names) not in self._inline_pins:
            self._inline_pins[path, names] = self._read_inline(path, names)
        return list(self._inline_pins[path, names])

    def _read_inline(self, path: Path, names: tuple[str, ...]) -> list[Declaration]:
        if path not in self._project.selected and not os.path.isfile(path):
            return []  # a file that `fix` is about to create
        try:
            data = self._project.read(path)
            may_have_pins = b"# /// script" in data or (
                path.suffix.lower() == ".ipynb" and mentions(data, b"install", b"uv add")
            )
            return [*inline_pins(load_source(path, data), names)] if may_have_pins else []
        except SourceError as error:
            return [error.failure]


def _summary(found: Sequence[Declaration]) -> str:
    return ascii([(str(one), one.place, one.upkeep, one.is_commit) if isinstance(one, Pin) else one for one in found])
