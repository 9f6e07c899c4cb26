"""Writes every change or none: check, record, stage, and only then replace."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from migrator.model.results import Change, Failure
from migrator.project.walk import JOURNAL
from migrator.syntax.source import SourceError
from migrator.write import files
from migrator.write.journal import Journal, Step


def write_changes(changes: Sequence[Change], root: Path) -> list[Failure]:
    """Returns what kept the changes from being written. The journal lies in `root` while they are."""
    if not changes:
        return []
    try:
        with _blaming(root), files.locked(root):
            steps, failures = _plan(changes)
            return failures or _carry_out(Journal(root / JOURNAL, steps))
    except SourceError as error:
        return [error.failure]


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SourceError(path, f"Cannot write: {error.strerror}.") from error


def _plan(changes: Sequence[Change]) -> tuple[list[Step], list[Failure]]:
    steps: dict[object, Step] = {}
    failures = []
    for change in changes:
        try:
            with _blaming(change.path):
                step = _step(change)
                status = None if step.before is None else step.target.stat()
            file = (status.st_dev, status.st_ino) if status and status.st_nlink > 1 else step.target
            if steps.setdefault(file, step).after != step.after:
                raise SourceError(
                    change.path, "It is linked to another file that needs different changes. Exclude one."
                )
        except SourceError as error:
            failures.append(error.failure)
    return list(steps.values()), failures


def _step(change: Change) -> Step:
    if change.before is None:
        _require_unchanged(change.path, None)
        return Step(Path(os.path.realpath(change.path)), None, change.after, in_place=False)
    target = Path(os.path.realpath(change.path))
    _require_unchanged(target, change.before)
    if not os.access(target, os.W_OK):  # replacing it would get around its mode
        raise SourceError(change.path, "The file is read-only. Make it writable, or pass --exclude for it.")
    return Step(target, change.before, change.after, files.must_keep_inode(target))


def _require_unchanged(path: Path, expected: bytes | None) -> None:
    if expected is None and os.path.lexists(path):
        raise SourceError(path, "A file of this name is in the way of a new one.")
    if files.contents(path) != expected:
        raise SourceError(path, "The file changed while migrate was running. Run it again.")


def _carry_out(journal: Journal) -> list[Failure]:
    with _blaming(journal.folder):
        journal.folder.mkdir(mode=0o700)
    try:
        _apply(journal)
    except SourceError as error:
        return [error.failure, *_roll_back(journal)]
    except BaseException:
        _roll_back(journal)
        raise
    with _blaming(journal.folder):
        journal.discard()
    return []


def _apply(journal: Journal) -> None:
    with _blaming(journal.folder):
        journal.save()
    for step in journal.steps:
        if not step.in_place:
            with _blaming(step.target):
                files.create(step.staged, step.after, like=None if step.before is None else step.target)
    # Once more, for an edit made while staging: from here on an edit is harder to tell from our own.
    for step in journal.steps:
        with _blaming(step.target):
            _require_unchanged(step.target, step.before)
    with _blaming(journal.folder):
        journal.begin_applying()
    # Writing in place can still run out of space, so it goes first. New modules precede the files that import them.
    for step in sorted(journal.steps, key=lambda step: (not step.in_place, step.before is not None)):
        with _blaming(step.target):
            _require_unchanged(step.target, step.before)
            if step.in_place:
                files.overwrite(step.target, step.after)
            else:
                os.replace(step.staged, step.target)


def _roll_back(journal: Journal) -> list[Failure]:
    try:
        if not journal.roll_back():
            return []
        cause = "a file was edited meanwhile"
    except OSError as error:
        cause = str(error.strerror)
    return [Failure(journal.folder, f"Some files are still changed ({cause}). Run `migrate fix` to repair them.")]
