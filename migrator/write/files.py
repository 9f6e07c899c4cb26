"""Durable steps on single files."""

import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def beside(path: Path, purpose: str) -> Path:
    """A name for a temporary file that a later run can work out, and that is never too long."""
    return path.with_name(f".migrate-{zlib.crc32(os.fsencode(path.name)):08x}.{purpose}")


def create(path: Path, data: bytes, like: Path | None = None) -> None:
    """Writes a new file, with the permissions, owner and attributes of `like`."""
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if like else 0o666)) as file:
        if like:
            if sys.platform != "win32":
                owner = like.stat()
                with suppress(PermissionError):  # a group that the user is not in
                    os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
            shutil.copystat(like, path)
            os.utime(path)  # caches of compiled code go by the time
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def overwrite(path: Path, data: bytes) -> None:
    """Cuts the file only after writing, so the old content always fits back in, even on a full disk."""
    with open(path, "r+b") as file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def must_keep_inode(path: Path) -> bool:
    """Whether replacing the file would part it from a hard link or its owner, or is not allowed."""
    status = path.stat()
    is_anothers = sys.platform != "win32" and os.geteuid() not in (0, status.st_uid)
    return status.st_nlink > 1 or is_anothers or not os.access(path.parent, os.W_OK)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    with suppress(OSError), _opened(folder) as descriptor:  # Windows and some network file systems cannot
        os.fsync(descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for other runs that write in the folder. The system frees the lock of a killed run."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with _opened(folder) as descriptor:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
