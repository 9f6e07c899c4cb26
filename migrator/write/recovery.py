"""Repairs what a killed run left behind."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from migrator.project.git import Index
from migrator.project.root import display, marked_root
from migrator.project.walk import NEVER_THE_PROJECT
from migrator.syntax.source import SourceError
from migrator.write import files
from migrator.write.journal import Journal, State, stamp_of

_BY_HAND = (
    "Its index.json lists the files, and N.before and N.after hold their contents."
    " Bring them all to one side, then delete the folder."
)
_FOREIGN = (
    "This journal was not written in this checkout, so it was not followed. If it came with a clone or an archive,"
    " delete the folder. If `migrate fix` was interrupted in the project that this is a copy of, run it there again,"
    " or first repair by hand the files that its index.json lists: N.before and N.after hold their contents."
)


def is_abandoned(folder: Path) -> bool:
    """Waits, if the journal's run is still writing."""
    with files.locked(folder.parent):
        return os.path.lexists(folder)


def recover(folder: Path) -> str:
    """Leaves the files all as they were or all migrated, and says which. Raises SourceError if it cannot."""
    with _reporting(folder), files.locked(folder.parent):
        return _recover(_load_own(folder))


def require_own(folder: Path) -> None:
    """Raises SourceError for a journal that `recover` would not even read."""
    with _reporting(folder):
        _load_own(folder)


@contextmanager
def _reporting(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SourceError(folder, f"Cannot repair an interrupted `migrate fix`: {error}. {_BY_HAND}") from error
    except (ValueError, KeyError, TypeError) as error:
        message = f"The journal of an interrupted `migrate fix` is damaged ({error}). Check the code, then delete it."
        raise SourceError(folder, message) from error


def _load_own(folder: Path) -> Journal:
    journal = Journal.load(folder)
    if journal.stamp is None:
        is_own = _looks_original(folder)
    else:
        is_own = os.path.lexists(folder / ".gitignore") and journal.stamp == stamp_of(folder)
    if not is_own:
        raise SourceError(folder, _FOREIGN)
    return journal


def _looks_original(folder: Path) -> bool:
    """What tells a journal with no stamp from a copy: it is private, untracked, and its files were never backdated."""
    root = marked_root(folder.parent)
    if root and Index(root).tracks(str(folder)):
        return False
    written = [file.stat() for file in folder.iterdir() if file.name != "index.json"]  # that one was renamed
    if sys.platform == "win32":  # it has no modes, and `st_ctime` is when a file was made
        return all(abs(status.st_mtime - status.st_ctime) < 2 for status in written)
    is_private = not folder.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return is_private and all(status.st_mtime_ns == status.st_ctime_ns for status in written)


def _recover(journal: Journal) -> str:
    for step in journal.steps:
        if not _is_project_file(step.target, journal.folder.parent):
            refusal = f"This journal names {step.target}, which is not the project's, so it was not followed."
            raise SourceError(journal.folder, f"{refusal} {_BY_HAND}")

    states = {step.state() for step in journal.steps} if journal.is_applying else {State.UNTOUCHED}
    if State.APPLIED in states and states <= {State.APPLIED, State.EDITED} and not _may_be_untouched(journal):
        journal.discard()
        return "An earlier `migrate fix` was interrupted after it had written every file. Nothing needed repair."
    kept = ""
    if journal.stamp is None and State.EDITED not in states and states != {State.UNTOUCHED}:
        # Its looks are no proof, so what it has us overwrite must not be lost.
        copy = shutil.copytree(journal.folder, tempfile.mkdtemp(prefix="migrate-journal-"), dirs_exist_ok=True)
        kept = f" A copy of its journal is in {copy}."
    if edited := journal.roll_back():
        names = ", ".join(map(display, edited))
        raise SourceError(journal.folder, f"A `migrate fix` was interrupted, and {names} changed since. {_BY_HAND}")
    return f"An earlier `migrate fix` was interrupted. Its changes were undone, and this run starts afresh.{kept}"


def _may_be_untouched(journal: Journal) -> bool:
    """A file written in place leaves no staged copy to tell by."""
    return any(step.in_place and step.state() is State.EDITED for step in journal.steps)


def _is_project_file(target: Path, root: Path) -> bool:
    if not target.is_relative_to(root) or (target.exists() and not target.is_file()):
        return False
    return NEVER_THE_PROJECT.isdisjoint(part.lower() for part in target.relative_to(root).parts)
