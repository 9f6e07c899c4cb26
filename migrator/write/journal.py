"""The record from which an unfinished write is undone, by the same run or the next.

It is a folder: `index.json` lists the files, `N.before` and `N.after` hold their contents, and `applying` appears
once every new content lies staged and the first file is about to change. The index also holds a stamp, which
no copy of the folder matches.
"""

import json
import os
import shutil
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from migrator.project.root import identity
from migrator.write import files

FORMAT_VERSION = 1


class State(Enum):
    UNTOUCHED = auto()
    TORN = auto()
    APPLIED = auto()
    EDITED = auto()  # by someone else, and it may hold our change


@dataclass(frozen=True)
class Step:
    target: Path  # with links resolved
    before: bytes | None
    after: bytes
    in_place: bool

    @property
    def staged(self) -> Path:
        return files.beside(self.target, "new")

    def state(self) -> State:
        now = files.contents(self.target)
        if now == self.before or os.path.lexists(self.staged):
            return State.UNTOUCHED
        if now == self.after:
            return State.APPLIED
        if self.in_place and now and self.before and _is_mixture(now, self.before, self.after):
            return State.TORN
        return State.EDITED

    def undo(self) -> None:
        if self.before is None:
            self.target.unlink()
        elif self.in_place:
            files.overwrite(self.target, self.before)
        else:
            restored = files.beside(self.target, "old")
            files.create(restored, self.before, like=self.target)
            os.replace(restored, self.target)


def stamp_of(folder: Path) -> str:
    return identity(folder / ".gitignore")


def _is_mixture(now: bytes, before: bytes, after: bytes) -> bool:
    """Whether `now` is the start of one content written over the other."""
    for top, under in ((after, before), (before, after)):
        written = next((i for i, (a, b) in enumerate(zip(now, top, strict=False)) if a != b), min(len(now), len(top)))
        if now[written:] == under[written:]:
            return True
    return False


@dataclass(frozen=True)
class Journal:
    folder: Path
    steps: list[Step]
    stamp: str | None = None  # as loaded. Version 0.1 wrote none, nor does a run that is killed at once

    @property
    def is_applying(self) -> bool:
        return (self.folder / "applying").exists()

    def save(self) -> None:
        files.create(self.folder / ".gitignore", b"*\n")
        entries = []
        for number, step in enumerate(self.steps):
            if step.before is not None:
                files.create(self.folder / f"{number}.before", step.before)
            files.create(self.folder / f"{number}.after", step.after)
            path = os.path.relpath(step.target, self.folder.parent)
            entries.append({"number": number, "path": path, "is_new": step.before is None, "in_place": step.in_place})
        index = json.dumps({"version": FORMAT_VERSION, "stamp": stamp_of(self.folder), "files": entries}, indent=2)
        files.create(self.folder / "index.part", index.encode())
        os.replace(self.folder / "index.part", self.folder / "index.json")

    @classmethod
    def load(cls, folder: Path) -> "Journal":
        """Raises OSError, ValueError, KeyError or TypeError if the folder is not what `save` wrote."""
        if folder.is_symlink() or any(entry.is_symlink() or not entry.is_file() for entry in folder.iterdir()):
            raise ValueError("it holds something other than plain files")
        if not (folder / "index.json").exists():
            return cls(folder, [])
        index = json.loads((folder / "index.json").read_bytes())
        if index["version"] != FORMAT_VERSION:
            raise ValueError("another version of migrate wrote it")
        steps = []
        for number, entry in enumerate(index["files"]):
            before = None if entry["is_new"] else (folder / f"{number}.before").read_bytes()
            target = Path(os.path.realpath(folder.parent / entry["path"]))
            steps.append(Step(target, before, (folder / f"{number}.after").read_bytes(), entry["in_place"]))
        return cls(folder, steps, index.get("stamp"))

    def begin_applying(self) -> None:
        self._sync_targets()
        files.create(self.folder / "applying", b"")
        files.sync_folder(self.folder)
        files.sync_folder(self.folder.parent)

    def roll_back(self) -> list[Path]:
        """Restores the files, unless some were edited since: then it changes nothing and returns those."""
        states = {step: step.state() for step in self.steps} if self.is_applying else {}
        edited = [step.target for step, state in states.items() if state is State.EDITED]
        if not edited:
            for step, state in reversed(states.items()):
                if state is not State.UNTOUCHED:
                    step.undo()
            self.discard()
        return edited

    def discard(self) -> None:
        self._sync_targets()
        (self.folder / "applying").unlink(missing_ok=True)
        for step in self.steps:
            for temporary in (step.staged, files.beside(step.target, "old")):
                if os.path.lexists(temporary):
                    temporary.unlink()
        (self.folder / "index.json").unlink(missing_ok=True)
        shutil.rmtree(self.folder)

    def _sync_targets(self) -> None:
        for folder in {step.target.parent for step in self.steps}:
            files.sync_folder(folder)
