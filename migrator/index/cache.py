"""Keeps the facts of parsed texts between runs.

An entry is named by a hash of the text and of the code that made it, and holds nothing that depends on another
file or on a setting. So no entry can go stale. One that is damaged, or cannot be read or written, is a miss.
"""

from __future__ import annotations

import contextlib
import os
import time
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

FOLDER_NAME = ".migrate_cache"
_KEPT_SECONDS = 30 * 24 * 3600
_DIGEST_SIZE = 16


def _digest(data: bytes) -> bytes:
    import hashlib  # late: a run that parses nothing never needs it

    return hashlib.sha256(data).digest()[:_DIGEST_SIZE]


class Cache:
    def __init__(self, root: Path) -> None:
        self._folder = root / FOLDER_NAME

    @cached_property
    def _version(self) -> bytes:
        """Our own lowering, and LibCST's version file, which is read without the cost of importing it."""
        libcst = find_spec("libcst")
        assert libcst and libcst.origin
        files = [Path(__file__).with_name(name) for name in ("grammar.py", "lower.py", "parse.py")]
        return _digest(b"".join(file.read_bytes() for file in (*files, Path(libcst.origin).with_name("_version.py"))))

    def _name(self, text: str) -> str:
        return _digest(self._version + text.encode(errors="surrogatepass")).hex()

    def load(self, text: str) -> bytes | None:
        name = self._name(text)
        try:
            entry = (self._folder / name).read_bytes()
        except OSError:
            return None
        data = entry[_DIGEST_SIZE:]
        return data if entry[:_DIGEST_SIZE] == _digest(name.encode() + data) else None

    def save(self, text: str, data: bytes) -> None:
        name = self._name(text)
        with contextlib.suppress(OSError):
            if self._is_ready:
                draft = self._folder / f"{name}.{os.getpid()}"
                with open(draft, "xb") as file:
                    file.write(_digest(name.encode() + data) + data)
                os.replace(draft, self._folder / name)

    @cached_property
    def _is_ready(self) -> bool:
        """Makes the folder, and clears out entries that have grown old. A link could lead the writes elsewhere."""
        if self._folder.is_symlink():
            return False
        self._folder.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError), open(self._folder / ".gitignore", "x") as file:
            file.write("*\n")
        for entry in os.scandir(self._folder):
            with contextlib.suppress(OSError):
                if not entry.name.startswith(".") and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.unlink(entry.path)
        return True
