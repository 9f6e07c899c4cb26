"""A temporary copy of one side of the project."""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection, Mapping
from pathlib import Path

from migrator.project.walk import NEVER_THE_PROJECT

State = dict[str, tuple[int, ...]]


class Copy:
    def __init__(self, root: Path, folder: Path, files: Mapping[Path, bytes | None]) -> None:
        """`files` replace those of `root`, or remove them."""
        self.root, self.path, self._files = root, folder / (root.name or "project"), files
        self.left_out: list[str] = []
        self._pristine: State | None = None

    def of(self, path: Path) -> Path:
        return self.path / path.relative_to(self.root)

    def refresh(self) -> None:
        """Copies again only if a run has changed something."""
        if self._pristine is not None:
            if self._pristine == state_of(self.path):
                return
            shutil.rmtree(self.path)
        self.left_out = []
        self._copy_folder(str(self.root), str(self.path))
        for path, data in self._files.items():
            target = self.of(path)
            mode = target.stat().st_mode if target.exists() else 0o644
            target.unlink(missing_ok=True)  # never write through a link
            if data is not None:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(data)
                target.chmod(mode)
        self._pristine = state_of(self.path)

    def _copy_folder(self, source: str, target: str) -> None:
        os.makedirs(target)
        for entry in list(os.scandir(source)):
            copy = os.path.join(target, entry.name)
            if entry.name in NEVER_THE_PROJECT or _is_environment(entry.path) or self.path.is_relative_to(entry.path):
                self.left_out += [entry.path] if entry.name != "__pycache__" else []
            elif entry.is_symlink():
                real = Path(os.path.realpath(entry.path))
                os.symlink(self.of(real) if real.is_relative_to(self.root) else real, copy)
            elif not os.access(entry.path, os.R_OK):
                continue
            elif entry.is_dir():
                self._copy_folder(entry.path, copy)
            elif entry.is_file():
                shutil.copy2(entry.path, copy)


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


def _is_environment(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, marker)) for marker in ("pyvenv.cfg", "conda-meta"))
