"""Lists the sources and manifests under a folder. Paths are strings here: `Path` would double the time."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from migrator.model.results import Failure
from migrator.project.git import Index
from migrator.project.ignore import Ignores
from migrator.project.root import is_repository

JOURNAL = ".migrate-journal"
SOURCE_SUFFIXES = (".py", ".pyw", ".ipynb")
_JAVASCRIPT_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_MANIFEST_SUFFIXES = (".txt", ".in", ".pip", ".toml", ".cfg", ".lock", ".yml", ".yaml", "setup.py", "file", "metadata")
_MANIFEST = re.compile(
    r"""(?: [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in|pip|lock) | requirements/[^/]+\.(?:txt|in|pip)
          | (?:pyproject|pixi)\.toml | setup\.(?:py|cfg) | pipfile(?:\.lock)? | (?:uv|poetry|pdm|pixi)\.lock
          | pylock(?:\.\w+)?\.toml | (?:environment|conda)[^/]*\.ya?ml | env\.ya?ml | [^/]+\.dist-info/metadata )""",
    re.VERBOSE | re.IGNORECASE,
)
_SCRIPT_SUFFIXES = ("cgi", "fcgi", "wsgi", "command")
_PYTHON_SHEBANG = re.compile(rb"#!.*\b(?:python|pypy|uv run|pipx run)")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
NEVER_THE_PROJECT = frozenset(
    {
        *(".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__", ".ipynb_checkpoints"),
        *("site-packages", "dist-packages", "__pypackages__", ".venv", ".tox", ".nox", ".eggs", ".direnv", ".pixi"),
        *(".mypy_cache", ".ruff_cache", ".pytest_cache", ".migrate_cache", JOURNAL),
    }
)


def is_manifest(path: str) -> bool:
    folder, name = os.path.split(path)
    return bool(_MANIFEST.fullmatch(name) or _MANIFEST.fullmatch(f"{os.path.basename(folder)}/{name}"))


def has_python_shebang(data: bytes) -> bool:
    return bool(_PYTHON_SHEBANG.match(data, 0, 200))


def is_python_script(path: str, *, if_unreadable: bool = False) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            return has_python_shebang(file.read(200))
    except OSError:
        return if_unreadable


def _may_be_script(name: str) -> bool:
    """Whether a name has no suffix that says what the file is, as in `report` or `report-2.1`."""
    stem, _, suffix = name.rpartition(".")
    return not stem or suffix.isdigit() or suffix in _SCRIPT_SUFFIXES


@dataclass
class Listing:
    index: Index
    sources: set[str] = field(default_factory=set)
    manifests: set[str] = field(default_factory=set)
    links: set[str] = field(default_factory=set)  # those of the above that are symbolic links
    javascript: set[str] = field(default_factory=set)  # and TypeScript
    folders: set[str] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)  # files and folders that count only as git tracks them
    repositories: set[str] = field(default_factory=set)  # other repositories and work trees that lie within
    settings_files: set[str] = field(default_factory=set)
    journals: set[str] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)

    def walk(self, top: str, *, recurse: bool = True) -> None:
        """Links to folders are not followed: what they lead to is listed anyway, or is not the project's."""
        # In a folder that git ignores there are no rules to ask: only what is tracked counts.
        pending: list[tuple[str, Ignores | None]] = [(top, Ignores().adding(top, ".git/info/exclude"))]
        while pending:
            folder, ignores = pending.pop()
            entries = self._entries(folder)
            if folder != top and any(mark in entries for mark in _ENVIRONMENT_MARKS):
                continue
            if folder != top and ".git" in entries and is_repository(Path(folder)):
                self.repositories.add(folder)
                # A submodule is a part of the program, so it may read what the project's code returns.
                if folder not in self.index.submodules:
                    continue
                ignores = Ignores()
            self.folders.add(folder)
            if JOURNAL in entries:
                self.journals.add(entries[JOURNAL].path)
            if "pyproject.toml" in entries and os.path.isfile(entries["pyproject.toml"]):
                self.settings_files.add(entries["pyproject.toml"].path)
            if ".gitignore" in entries and ignores is not None:
                ignores = ignores.adding(folder)
            for name, entry in entries.items():
                if not entry.is_dir(follow_symlinks=False):
                    self._add_file(entry, ignores)
                elif recurse and name not in NEVER_THE_PROJECT:
                    if ignores is not None and not ignores.match(entry.path, is_folder=True):
                        pending.append((entry.path, ignores))
                    elif self.index.tracks(entry.path):
                        self.ignored.add(entry.path)
                        pending.append((entry.path, None))

    def add_absent(self, root: str) -> None:
        """Lists the files that a sparse checkout leaves out."""
        marks = (os.path.split(path) for path in self.index.absent)
        environments = tuple(folder + os.sep for folder, name in marks if name in _ENVIRONMENT_MARKS and folder != root)
        unsure = []
        for path in self.index.absent:
            *folders, name = path.removeprefix(root).lower().split(os.sep)
            if path.startswith(environments) or not NEVER_THE_PROJECT.isdisjoint(folders):
                continue
            if name.endswith(SOURCE_SUFFIXES):
                self.sources.add(path)
            if name.endswith(_MANIFEST_SUFFIXES) and is_manifest(path):
                self.manifests.add(path)
            elif _may_be_script(name):
                unsure.append(path)
        contents = self.index.contents(unsure)
        for path in unsure:
            if has_python_shebang(contents[path]) if path in contents else path in self.index.executables:
                self.sources.add(path)

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return {entry.name: entry for entry in entries}
        except OSError as error:
            self.failures.append(Failure(Path(folder), f"Cannot list the folder: {error.strerror}."))
            return {}

    def _add_file(self, entry: os.DirEntry[str], ignores: Ignores | None) -> None:
        name = entry.name.lower()
        if name.endswith(_JAVASCRIPT_SUFFIXES) and not name.endswith((".min.js", ".d.ts")):
            if ignores is not None and entry.is_file(follow_symlinks=False) and not ignores.match(entry.path):
                self.javascript.add(entry.path)
            return
        source = name.endswith(SOURCE_SUFFIXES)
        manifest = name.endswith(_MANIFEST_SUFFIXES) and is_manifest(entry.path)
        if not (source or manifest or _may_be_script(name)):
            return
        if ignores is None or ignores.match(entry.path):
            if not self.index.tracks(entry.path):
                return
            self.ignored.add(entry.path)
        if not (os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file()):
            return
        source = source or (not manifest and is_python_script(entry.path))
        if entry.is_symlink() and (source or manifest):
            self.links.add(entry.path)
        if source:
            self.sources.add(entry.path)
        if manifest:
            self.manifests.add(entry.path)
