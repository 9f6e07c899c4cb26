"""Where a project begins."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path


def absolute(path: Path) -> Path:
    """The path with links among its folders resolved. A link to a file keeps its own name."""
    if os.path.isdir(path):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def display(path: Path | str) -> str:
    """The path as reports give it: from the working directory, with forward slashes."""
    try:
        return os.path.relpath(path).replace(os.sep, "/")
    except ValueError:  # on another Windows drive
        return Path(path).as_posix()


def identity(path: Path) -> str:
    """Stands for this very file, while nobody touches it. No copy, clone or archive can carry it, or foresee it."""
    status = path.lstat()
    return f"{status.st_ino}:{status.st_ctime_ns}"


def common_folder(paths: Sequence[Path]) -> Path:
    folders = [path if os.path.isdir(path) else path.parent for path in map(absolute, paths)]
    return Path(os.path.commonpath(folders)) if folders else Path.cwd()


def is_repository(folder: Path) -> bool:
    """Whether the folder is the top of a git work tree: a clone, a submodule or a linked one."""
    return os.path.exists(folder / ".git")


def marked_root(folder: Path) -> Path | None:
    """The git work tree that holds the folder, else the nearest folder with a pyproject.toml."""
    for marker in (".git", "pyproject.toml"):
        for candidate in (folder, *folder.parents):
            if os.path.exists(candidate / marker):
                return candidate
    return None


def folders_above(names: Iterable[str]) -> set[str]:
    """All that hold one of these paths, which have forward slashes. `Path.parents` takes ten times as long."""
    folders: set[str] = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and name not in folders:
            folders.add(name)
    return folders
