"""Repairs what a killed run left behind."""

import os
from pathlib import Path

from migrator.discover.root import display
from migrator.discover.walk import NEVER_THE_PROJECT
from migrator.source import SourceError
from migrator.write import files
from migrator.write.journal import Journal, State

_BY_HAND = (
    "Its index.json lists the files, and N.before and N.after hold their contents."
    " Bring them all to one side, then delete the folder."
)


def is_abandoned(folder: Path) -> bool:
    """Waits, if the journal's run is still writing."""
    with files.locked(folder.parent):
        return os.path.lexists(folder)


def recover(folder: Path) -> str:
    """Leaves the files all as they were or all migrated, and says which. Raises SourceError if it cannot."""
    try:
        with files.locked(folder.parent):
            return _recover(Journal.load(folder))
    except OSError as error:
        raise SourceError(folder, f"Cannot repair an interrupted `migrate fix`: {error}. {_BY_HAND}") from error
    except (ValueError, KeyError, TypeError) as error:
        message = f"The journal of an interrupted `migrate fix` is damaged ({error}). Check the code, then delete it."
        raise SourceError(folder, message) from error


def _recover(journal: Journal) -> str:
    # A journal can arrive with a cloned repository, so it is trusted no more than the code beside it.
    for step in journal.steps:
        if not _is_project_file(step.target, journal.folder.parent):
            refusal = f"This journal names {step.target}, which is not the project's, so it was not followed."
            raise SourceError(journal.folder, f"{refusal} {_BY_HAND}")

    states = {step.state() for step in journal.steps} if journal.is_applying else {State.UNTOUCHED}
    if State.APPLIED in states and states <= {State.APPLIED, State.EDITED} and not _may_be_untouched(journal):
        journal.discard()
        return "An earlier `migrate fix` was interrupted after it had written every file. Nothing needed repair."
    if edited := journal.roll_back():
        names = ", ".join(map(display, edited))
        raise SourceError(journal.folder, f"A `migrate fix` was interrupted, and {names} changed since. {_BY_HAND}")
    return "An earlier `migrate fix` was interrupted. Its changes were undone, and this run starts afresh."


def _may_be_untouched(journal: Journal) -> bool:
    """A file written in place leaves no staged copy to tell by."""
    return any(step.in_place and step.state() is State.EDITED for step in journal.steps)


def _is_project_file(target: Path, root: Path) -> bool:
    if not target.is_relative_to(root) or (target.exists() and not target.is_file()):
        return False
    return NEVER_THE_PROJECT.isdisjoint(part.lower() for part in target.relative_to(root).parts)
