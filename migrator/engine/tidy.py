"""Keeps a file in ruff's format and import order, under the project's own settings, if it was in them before."""

from __future__ import annotations

import json
import subprocess
from codecs import BOM_UTF8
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from migrator.model.results import Change

_RUFF = find_ruff_bin()  # not in the threads, since `sysconfig` is unsafe there


def tidied(changes: list[Change], root: Path) -> list[Change]:
    # Ruff knows the project's own modules by their files, and the new ones are not written yet.
    new = (change.path for change in changes if change.before is None)
    unwritten = [path.stem for path in new if path.parent in (root, root / "src")]
    sorting = ["check", "--select", "I001", "--fix-only"]
    if unwritten:
        sorting += ["--config", f"lint.isort.known-first-party = {json.dumps(unwritten)}"]
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda change: _kept_up(["format"], _kept_up(sorting, change, root), root), changes))


def _kept_up(command: list[str], change: Change, root: Path) -> Change:
    """The change, after a ruff command that had nothing to do in the file before."""
    if change.path.suffix != ".py" or change.after.startswith(BOM_UTF8):
        return change
    after = _ruff(command, change.path, change.after, root)
    if after in (None, change.after):
        return change
    was_tidy = change.before is None or _ruff(command, change.path, change.before, root) == change.before
    return change._replace(after=after) if after and was_tidy else change


def _ruff(command: list[str], path: Path, data: bytes, root: Path) -> bytes | None:
    """None if ruff cannot read the file or the project's settings."""
    arguments = [_RUFF, *command, "--no-cache", "--quiet", f"--stdin-filename={path}"]
    done = subprocess.run(arguments, input=data, cwd=root, capture_output=True, check=False)
    return None if done.returncode else done.stdout
