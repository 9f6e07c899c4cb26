"""Keeps bytes between runs, under a key. An entry that is damaged, or cannot be read or written, is a miss.

So is one that was written in another copy of the project, as a clone or an archive may bring entries that say anything.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from migrator.project.root import identity

FOLDER_NAME = ".migrate_cache"
DIGEST_SIZE = 16
_IGNORE_ALL = b"*\n"
_STAMP = ".stamp"
_OUR_NAMES = re.compile(r"[0-9a-f]{32}|draft\.[0-9a-f]{16}")
_KEPT_SECONDS = 30 * 24 * 3600


def digest(data: bytes) -> bytes:
    import hashlib  # late: a run that parses nothing never needs it

    return hashlib.sha256(data).digest()[:DIGEST_SIZE]


def version_of(*folders: Path | str) -> bytes:
    """Stands for the code in these folders, and for what it runs on. The libraries are not imported for this."""
    files = [os.path.join(_folder_of("libcst"), "_version.py"), os.path.join(_folder_of("packaging"), "__init__.py")]
    for top in folders:
        for folder, inner, names in os.walk(top):
            inner[:] = set(inner) - {"__pycache__"}
            files += (os.path.join(folder, name) for name in names if name.endswith(".py"))
    return digest(b"\0".join([sys.version.encode(), *map(_read, sorted(files))]))


def _folder_of(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin
    return os.path.dirname(spec.origin)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def tool_version() -> bytes:
    return version_of(_folder_of("migrator"), _folder_of("migrator_rules"))


class Cache:
    def __init__(self, root: Path) -> None:
        self._folder = root / FOLDER_NAME

    def exists(self) -> bool:
        return os.path.isdir(self._folder)

    def load(self, key: bytes) -> bytes | None:
        name = digest(key).hex()
        entry = self._stored(name)
        data = entry[DIGEST_SIZE:]
        with contextlib.suppress(OSError):
            if entry and entry[:DIGEST_SIZE] == self._seal(name, data):
                return data
        return None

    def _seal(self, name: str, data: bytes) -> bytes:
        return digest(f"{self._identity} {name}".encode() + data)

    @cached_property
    def _identity(self) -> str:
        if self._folder.is_symlink():
            raise NotADirectoryError(self._folder)
        return identity(self._folder / _STAMP)

    def _stored(self, name: str) -> bytes:
        path = os.path.join(self._folder, name)
        try:
            return _read(path) if os.path.isfile(path) else b""  # a pipe or a device might never end
        except OSError:
            return b""

    def save(self, key: bytes, data: bytes) -> None:
        name = digest(key).hex()
        with contextlib.suppress(OSError):
            if self._is_ready:
                self._write(name, self._seal(name, data) + data)

    def _write(self, name: str, data: bytes) -> None:
        temporary = self._folder / f"draft.{os.urandom(8).hex()}"  # in containers, all runs may have one process id
        try:
            with open(temporary, "xb") as file:
                file.write(data)
            os.replace(temporary, self._folder / name)
        except OSError:
            os.unlink(temporary)
            raise

    @cached_property
    def _is_ready(self) -> bool:
        """Makes the folder, and clears out entries that have grown old. A link could lead the writes elsewhere."""
        if self._folder.is_symlink():
            return False
        self._folder.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            (self._folder / _STAMP).open("xb").close()
        if self._stored(".gitignore") != _IGNORE_ALL:
            self._write(".gitignore", _IGNORE_ALL)
        for entry in os.scandir(self._folder):
            with contextlib.suppress(OSError):
                if _OUR_NAMES.fullmatch(entry.name) and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.unlink(entry.path)
        return True
