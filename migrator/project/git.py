"""What only git knows: the files that it tracks, and the contents of those that are not checked out."""

import io
import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from migrator.project.root import folders_above

_SUBMODULE, _EXECUTABLE, _PLAIN = "160000", "100755", "100644"
# A hook inherits these, and they may speak of another repository.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def git_folder(root: Path) -> Path:
    """`.git`, or the folder that it names in a submodule or a linked work tree."""
    try:
        return root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return root / ".git"


class Index:
    """Git's list of a work tree's files, by absolute path. It is empty where there is no repository."""

    def __init__(self, root: Path) -> None:
        self._root, self._prefix = root, os.path.join(root, "")
        self.error = ""  # why git could not answer
        self.is_sparse = os.path.exists(git_folder(root) / "info/sparse-checkout")

    @cached_property
    def _listing(self) -> str:
        """Git is started only if a question comes up."""
        if not os.path.exists(git_folder(self._root) / "index"):
            return ""
        return os.fsdecode(self._git("ls-files", "-z", "-t", "--stage"))

    def _entries(self, mark: str) -> list[tuple[str, str, str]]:
        """The mode, blob and path of the entries that hold a mark."""
        found = []
        if mark in self._listing:
            for entry in self._listing.split("\0"):
                header, _, name = entry.partition("\t")
                if mark in header:
                    _, mode, blob, _ = header.split()
                    found.append((mode, blob, self._prefix + name.replace("/", os.sep)))
        return found

    @cached_property
    def _names(self) -> set[str]:
        names = {entry.partition("\t")[2] for entry in self._listing.split("\0")}
        return names | folders_above(names)

    def tracks(self, path: str) -> bool:
        """Whether this file, or any in this folder, is tracked."""
        return path.removeprefix(self._prefix).replace(os.sep, "/") in self._names

    @cached_property
    def submodules(self) -> set[str]:
        return {path for _, _, path in self._entries(f" {_SUBMODULE} ")}

    @cached_property
    def absent(self) -> dict[str, str]:
        """The blob of each file that a sparse checkout leaves out."""
        if not self.is_sparse:
            return {}
        skipped = ((path, blob) for mode, blob, path in self._entries("S ") if mode in (_PLAIN, _EXECUTABLE))
        return {path: blob for path, blob in skipped if not os.path.lexists(path)}

    @cached_property
    def executables(self) -> set[str]:
        return {path for _, _, path in self._entries(f" {_EXECUTABLE} ")}

    def contents(self, paths: Collection[str]) -> dict[str, bytes]:
        """Of absent files. A partial clone may lack some, and they are never fetched."""
        if not paths:
            return {}
        blobs = "".join(f"{self.absent[path]}\n" for path in paths)
        output = io.BytesIO(self._git("cat-file", "--batch", given=blobs.encode()))
        found = {}
        for path in paths:
            match output.readline().split():
                case [_, b"blob", size]:
                    found[path] = output.read(int(size) + 1)[:-1]
        return found

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        import subprocess

        environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
        # No network, and no program that the repository's own configuration names.
        environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
        command = ["git", "-C", str(self._root), "-c", "core.fsmonitor=", *arguments]
        try:
            done = subprocess.run(command, input=given, env=environment, capture_output=True, check=False)
        except OSError as error:
            self.error = str(error.strerror)
            return b""
        if done.returncode:
            self.error = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        return done.stdout
