"""A temporary copy of the project, which can take the form of either side."""

import contextlib
import os
import shutil
import sqlite3
import stat
from collections.abc import Collection, Mapping
from hashlib import sha256
from pathlib import Path

from migrator.project.walk import NEVER_THE_PROJECT

from ..migration import Side

State = dict[str, tuple[int, ...]]

# What a test run leaves behind describes the source, which differs on purpose.
_TOOL_OUTPUT = (".coverage", "coverage.xml", "htmlcov", ".hypothesis")
_LARGEST_TEXT = 2_000_000


class Copy:
    def __init__(self, root: Path, folder: Path, sides: Mapping[Side, Mapping[Path, bytes | None]]) -> None:
        """A side's files replace those of `root`, or remove them."""
        self.root, self.path, self._sides = root, folder / (root.name or "project"), sides
        self.left_out: list[str] = []
        self._before: State = {}
        folder.mkdir()
        self._copy(root, self.path)

    def of(self, path: Path) -> Path:
        return self.path / path.relative_to(self.root)

    def become(self, side: Side) -> None:
        for path, data in self._sides[side].items():
            target = self.of(path)
            mode = target.stat().st_mode if target.exists() else 0o644
            target.unlink(missing_ok=True)  # never write through a link
            if data is not None:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(data)
                target.chmod(mode)
                # Python knows cached bytecode by the second in which its source was written.
                seconds = 1_700_000_000 + 10 * list(self._sides).index(side)
                os.utime(target, (seconds, seconds))
        self._before = state_of(self.path)

    def undo_changes(self) -> dict[str, str]:
        """Gives the files that a run changed, as text and in the order of writing."""
        after = state_of(self.path)
        changed = changes_between(self._before, after)
        written = {
            Path(name).as_posix(): _as_text(self.path / name)
            for name in sorted(changed, key=lambda name: after.get(name, ())[1:])
            if not (self.path / name).is_dir() and not any(map(_is_tool_output, Path(name).parts))
        }
        for name in changed:
            if (target := self.path / name).is_dir() and not target.is_symlink():
                shutil.rmtree(target)
            elif os.path.lexists(target):
                target.unlink()
            if name in self._before:
                self._copy(self.root / name, target)
        return written

    def _copy(self, source: Path, target: Path) -> None:
        if source.is_symlink():
            real = source.resolve()
            target.symlink_to(self.of(real) if real.is_relative_to(self.root) else real)
        elif not os.access(source, os.R_OK):
            return
        elif source.is_dir():
            target.mkdir()
            for member in list(source.iterdir()):
                if not (
                    member.name in NEVER_THE_PROJECT or _is_environment(member) or self.path.is_relative_to(member)
                ):
                    self._copy(member, target / member.name)
                elif member.name != "__pycache__":
                    self.left_out.append(str(member))
        elif source.is_file():
            shutil.copy2(source, target)


def state_of(top: Path, left_out: Collection[str] = ()) -> State:
    """Enough about all that is below a folder to tell later whether it has changed."""
    state: State = {}
    for folder, folders, files in os.walk(top):
        folders[:] = [name for name in folders if name != "__pycache__" and os.path.join(folder, name) not in left_out]
        for path in (os.path.join(folder, name) for name in (*folders, *files)):
            with contextlib.suppress(OSError):  # another program may have removed it
                status = os.lstat(path)
                content = () if stat.S_ISDIR(status.st_mode) else (status.st_mtime_ns, status.st_size)
                state[os.path.relpath(path, top)] = (status.st_mode, *content)
    return state


def changes_between(before: State, after: State) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def _is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / marker) for marker in ("pyvenv.cfg", "conda-meta"))


def _is_tool_output(name: str) -> bool:
    return name in NEVER_THE_PROJECT or name.startswith(_TOOL_OUTPUT)


def _as_text(path: Path) -> str:
    """A database is given by its rows, and other binary data by its digest."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return "(not readable)" if os.path.lexists(path) else "(removed)"
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3\0"):
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path)) as database:
            return "\n".join(database.iterdump())
    if b"\0" in data or len(data) > _LARGEST_TEXT:
        return f"({len(data)} bytes, SHA-256 {sha256(data).hexdigest()[:16]})"
    return data.decode(errors="backslashreplace")
