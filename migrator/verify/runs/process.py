"""Starts a command again and again. A Python command is started once, and forks for each run."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..evidence import VerifyError
from .guard import FORK_SERVER


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    stdin: bytes = b""
    timeout: float = 120
    concurrency: int = 1  # how many copies may run side by side


class Process:
    def __init__(self, command: Command, folder: Path, environment: dict[str, str], *, may_fork: bool) -> None:
        self._command, self._folder, self._environment = command, folder, environment
        self._may_fork = may_fork and hasattr(os, "fork") and _is_python(command.words[0])
        self._process: subprocess.Popen[bytes] | None = None
        self._child: int | None = None
        self._resources = contextlib.ExitStack()

    def run(self) -> tuple[int | None, str, str]:
        """The exit status, which is None if it ran out of time, and both outputs."""
        process = self._process or self._start()
        status = forked = None
        with contextlib.suppress(TimeoutError, subprocess.TimeoutExpired):
            forked = self._fork() if self._may_fork else None
            status = process.wait(self._command.timeout) if forked is None else forked
        _kill(self._child)
        self._child = None
        outputs = []
        for file in self._files[1:]:
            file.seek(0)
            outputs.append(file.read().decode(errors="backslashreplace"))
            file.truncate(0)
        for file in self._files:
            file.seek(0)
        if forked is None:
            self.close()
        return status, outputs[0], outputs[1]

    def _start(self) -> "subprocess.Popen[bytes]":
        # Files, unlike pipes, are not held open by a child that the command leaves behind.
        self._files = [self._resources.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]  # noqa: SIM115
        self._files[0].write(self._command.stdin)
        self._files[0].seek(0)
        self._control, theirs = map(self._resources.enter_context, socket.socketpair())
        self._control.settimeout(self._command.timeout)
        self._answers = self._resources.enter_context(self._control.makefile("rb"))
        offer = {FORK_SERVER: f"{os.getpid()} {theirs.fileno()}"} if self._may_fork else {}
        try:
            self._process = subprocess.Popen(
                self._command.words,
                cwd=self._folder,
                env=self._environment | offer,
                stdin=self._files[0],
                stdout=self._files[1],
                stderr=self._files[2],
                pass_fds=[theirs.fileno()] if offer else [],
                start_new_session=True,
            )
        except OSError as error:
            raise VerifyError(f"Cannot run `{self._command.words[0]}`: {error.strerror}.") from error
        theirs.close()
        return self._process

    def _fork(self) -> int | None:
        """None if the process ran the program itself, as `python -I` does."""
        with contextlib.suppress(ConnectionError, ValueError):
            self._control.sendall(b"\n")
            self._child = int(self._answers.readline())
            return int(self._answers.readline())
        return None

    def kill(self) -> None:
        _kill(self._child)
        if process := self._process:
            _kill(process.pid)
            process.kill()
            process.wait()

    def close(self) -> None:
        self.kill()
        self._process = self._child = None
        self._resources.close()


def _kill(group: int | None) -> None:
    if group and sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)


def _is_python(program: str) -> bool:
    """An interpreter, or a script of one. A shell script may prepare each run before it starts Python."""
    if re.fullmatch(r"python[\d.]*", os.path.basename(program)):
        return True
    with contextlib.suppress(OSError), open(shutil.which(program) or program, "rb") as file:
        return re.match(rb"#!.*python", file.read(256)) is not None
    return False
