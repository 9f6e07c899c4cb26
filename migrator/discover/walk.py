"""Lists the sources and manifests under a folder. Paths are strings here: `Path` would double the time."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from migrator.discover.ignore import Ignores
from migrator.results import Failure

JOURNAL = ".migrate-journal"
SOURCE_SUFFIXES = (".py", ".pyw", ".ipynb")
_MANIFEST_SUFFIXES = (".txt", ".in", ".pip", ".toml", ".cfg", ".lock", ".yml", ".yaml", "setup.py", "file", "metadata")
_SUFFIXES = SOURCE_SUFFIXES + _MANIFEST_SUFFIXES
_MANIFEST = re.compile(
    r"""(?: [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in|pip|lock) | requirements/[^/]+\.(?:txt|in|pip)
          | (?:pyproject|pixi)\.toml | setup\.(?:py|cfg) | pipfile(?:\.lock)? | (?:uv|poetry|pdm|pixi)\.lock
          | pylock(?:\.\w+)?\.toml | (?:environment|conda)[^/]*\.ya?ml | env\.ya?ml | [^/]+\.dist-info/metadata )""",
    re.VERBOSE | re.IGNORECASE,
)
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


@dataclass
class Listing:
    sources: set[str] = field(default_factory=set)
    manifests: set[str] = field(default_factory=set)
    links: set[str] = field(default_factory=set)  # those of the above that are symbolic links
    folders: set[str] = field(default_factory=set)
    journals: set[str] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)

    def walk(self, top: str, *, recurse: bool = True) -> None:
        """Links to folders are not followed: what they lead to is listed anyway, or is not the project's."""
        pending = [(top, Ignores().adding(top, ".git/info/exclude"))]
        while pending:
            folder, ignores = pending.pop()
            entries = self._entries(folder)
            if folder != top and ("pyvenv.cfg" in entries or "conda-meta" in entries):
                continue
            self.folders.add(folder)
            if JOURNAL in entries:
                self.journals.add(entries[JOURNAL].path)
            if ".gitignore" in entries:
                ignores = ignores.adding(folder)
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False):
                    if recurse and name not in NEVER_THE_PROJECT and not ignores.match(entry.path, is_folder=True):
                        pending.append((entry.path, ignores))
                elif name.lower().endswith(_SUFFIXES):
                    self._add_file(entry, ignores)

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return {entry.name: entry for entry in entries}
        except OSError as error:
            self.failures.append(Failure(Path(folder), f"Cannot list the folder: {error.strerror}."))
            return {}

    def _add_file(self, entry: os.DirEntry[str], ignores: Ignores) -> None:
        name = entry.name.lower()
        source = name.endswith(SOURCE_SUFFIXES)
        manifest = name.endswith(_MANIFEST_SUFFIXES) and is_manifest(entry.path)
        if not (source or manifest) or ignores.match(entry.path):
            return
        if entry.is_symlink() and os.path.isfile(entry.path):
            self.links.add(entry.path)
        elif not entry.is_file(follow_symlinks=False):
            return
        if source:
            self.sources.add(entry.path)
        if manifest:
            self.manifests.add(entry.path)
