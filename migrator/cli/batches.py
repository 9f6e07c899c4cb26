"""Joins the batches into which pre-commit splits a long list of files, as a flow may have a file in each.

pre-commit fills one command line, waits for the hook, and at once starts it again with more files. So a run whose
command line is full leaves its list in git's folder, and the next takes those files too.
"""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from migrator.project.git import git_folder

NOTE = (
    "pre-commit has filled a command line with files. Its next batch fixes or reports what remains in these."
    " If none follows, `migrate check` shows it."
)
# pre-commit's longest command line, less some room for the command and for the name that did not fit.
_FULL_LENGTH = (2**15 - 2048 if os.name == "nt" else 2**17) - 2048
_FRESH_SECONDS = 30


def is_full(paths: Sequence[Path]) -> bool:
    """Whether pre-commit is running us, and could hardly have passed another file."""
    return "PRE_COMMIT" in os.environ and sum(len(os.fsencode(path)) + 1 for path in paths) > _FULL_LENGTH


@contextmanager
def with_earlier_batches(paths: Sequence[Path], flags: Mapping[str, Any]) -> Iterator[Sequence[Path]]:
    if "PRE_COMMIT" not in os.environ or not paths:
        yield paths
        return
    record, options = git_folder(Path.cwd()) / "migrate-batch.json", repr(sorted(flags.items()))
    names = [*_take(record, options), *map(str, paths)]
    try:
        yield list(map(Path, names))
    finally:
        if is_full(paths):
            with suppress(OSError):
                record.write_text(json.dumps({options: names}))


def _take(record: Path, options: str) -> list[str]:
    """The files of the batches so far, if this hook has just left them."""
    try:
        age, data = time.time() - record.stat().st_mtime, record.read_bytes()
        record.unlink()
        names = json.loads(data)[options] if abs(age) < _FRESH_SECONDS else []
        return list(filter(os.path.isfile, names))
    except (OSError, ValueError, KeyError, TypeError):
        return []
