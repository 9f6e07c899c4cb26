"""The project's small text files that are not Python, and may hold its settings."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from migrator.project.cache import digest

_MOST_BYTES = 256_000
_MOST_ALIKE = 100  # a folder with more files of one suffix holds a data set
_NAME = re.compile(
    r"""\.env.* | .*\.env(?:[._-].*)? | env[._-](?:example|sample|template)(?:\.txt)? | \.flaskenv | readme(?:\.md)?
      | .*(?:docker|container)file(?:\..*)? | (?:make|proc|just|jenkins)file | go\.mod
      | .*\.(?:ya?ml|json[lc]?|toml|ini|cfg|conf|properties|bicep|bicepparam|tf|tfvars|sh|bash|zsh|ps1|bat|cmd|service)
        (?:\.(?:example|sample|template|dist|tpl|j2))?""",
    re.VERBOSE | re.IGNORECASE,
)


class Texts:
    """Nothing is listed or read until it is asked for."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._folders = folders
        self._answers: dict[str, tuple[dict[Path, bytes], str]] = {}

    def holding(self, word: str) -> tuple[dict[Path, bytes], str]:
        """The files with their contents, and what stands for both. With no word, every file without its contents."""
        if word not in self._answers:
            spellings = {one.encode(errors="replace") for one in (word, word.lower(), word.upper())}
            holders = (item for item in self._contents.items() if any(one in item[1] for one in spellings))
            found = dict(holders) if word else dict.fromkeys(self._contents, b"")
            self._answers[word] = found, digest(ascii(found).encode()).hex()
        return self._answers[word]

    @cached_property
    def _contents(self) -> dict[Path, bytes]:
        contents = {}
        for path in (path for folder in sorted(self._folders) for path in _texts_in(folder)):
            with suppress(OSError):
                contents[path] = path.read_bytes()
        return contents


def _texts_in(folder: str) -> list[Path]:
    """Git's ignores do not apply, since settings with a key in them are nearly always ignored."""
    alike: dict[str, list[os.DirEntry[str]]] = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.endswith(".py") and _NAME.fullmatch(entry.name):
                alike.setdefault(os.path.splitext(entry.name)[1], []).append(entry)
    few = (entry for group in alike.values() if len(group) <= _MOST_ALIKE for entry in group)
    return sorted(Path(entry) for entry in few if _is_small(entry))


def _is_small(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file() and entry.stat().st_size <= _MOST_BYTES
    except OSError:
        return False
