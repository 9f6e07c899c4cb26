"""Runs the command on a copy of either side, against the loopback server."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..evidence import VerifyError
from ..migration import Migration, Side
from ..server import Reply, Request, Server
from ..sites.program import Program
from . import guard
from .copies import Copy, State, state_of

DUMMY_KEY = "sk-dummy-key-of-migrate-verify"
_MOST_NAMED = 10
_CREDENTIAL = re.compile(r"(AZURE_)?OPENAI_\w*(KEY|TOKEN|SECRET)\w*")


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    stdin: bytes = b""
    timeout: float = 120


@dataclass
class Run:
    requests: list[Request]
    unserved: list[str]
    stdout: str
    stderr: str
    status: int | None  # None if it ran out of time


class RealProjectError(Exception):
    """The command reached out of its copy, so that it must not run again."""


class Stage:
    def __init__(self, migration: Migration, command: Command, folder: Path, server: Server) -> None:
        self._root, self._command, self._folder, self._server = migration.project.root, command, folder, server
        self._copies = {side: Copy(self._root, folder / side, files) for side, files in migration.files.items()}
        # With Azure's variables set, the SDK's module-level client refuses to choose.
        self._uses_azure = Program(migration, "original").names("AzureOpenAI", "AsyncAzureOpenAI", "AZURE_OPENAI")
        self._refused_writes = folder / "refused"
        self._refused_writes.touch()
        (folder / "guard").mkdir()
        shutil.copyfile(guard.__file__, folder / "guard" / "sitecustomize.py")

    def run(self, side: Side, script: Callable[[Request], Reply]) -> Run:
        copy = self._copies[side]
        copy.refresh()
        self._server.play(script)
        real = state_of(self._root, copy.left_out)
        here = Path.cwd().resolve()
        words = [self._moved(word, copy) for word in self._command.words]
        # Files, unlike pipes, are not held open by a child that the command leaves behind.
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            stdin.write(self._command.stdin)
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    words,
                    cwd=copy.of(here) if here.is_relative_to(self._root) else here,
                    env=self._environment(copy),
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise VerifyError(f"Cannot run `{self._command.words[0]}`: {error.strerror}.") from error
            status = _wait(process, self._command.timeout)
            texts = []
            for file in (stdout, stderr):
                file.seek(0)
                texts.append(file.read().decode(errors="backslashreplace").replace(str(copy.path), str(self._root)))
        self._check_real_project(real, state_of(self._root, copy.left_out))
        requests = list(self._server.requests)
        for request in requests:
            moved_back = json.dumps(request.body).replace(
                json.dumps(str(copy.path))[1:-1], json.dumps(str(self._root))[1:-1]
            )
            request.body = json.loads(moved_back)
        return Run(requests, list(self._server.unserved), texts[0], texts[1], status)

    def _check_real_project(self, before: State, after: State) -> None:
        """The guard stops what Python does. Another program or a C library can only be found out afterwards."""
        advice = "Have it find its files from the working directory or from `__file__`."
        if changed := [path for path in {**before, **after} if before.get(path) != after.get(path)]:
            raise RealProjectError(
                f"The real project changed while the command ran: {_listed(changed)}. Check those files, which were"
                f" not restored. If the command did it, it names the project by an absolute path. {advice}"
            )
        if refused := self._refused_writes.read_text(encoding="utf-8", errors="replace").splitlines():
            raise RealProjectError(
                f"The command was kept from writing in the real project ({_listed(refused)}), so it did not run as it"
                f" would. {advice}"
            )

    def _moved(self, word: str, copy: Copy) -> str:
        """A word that names a file of the project names its copy, or the real one if it was not copied."""
        path = Path(os.path.abspath(word))
        if not (word and path.is_relative_to(self._root)):
            return word
        if any(path.is_relative_to(folder) for folder in copy.left_out):
            return str(path)
        is_inside = Path.cwd().is_relative_to(self._root)
        return str(copy.of(path)) if os.path.isabs(word) or (not is_inside and os.path.exists(path)) else word

    def _environment(self, copy: Copy) -> dict[str, str]:
        server = self._server
        environment = {name: DUMMY_KEY if _CREDENTIAL.fullmatch(name) else value for name, value in os.environ.items()}
        settings = {"root": str(self._root), "copy": str(copy.path), "shared": copy.left_out, "port": server.port}
        settings["log"] = str(self._refused_writes)
        search_path = [str(self._folder / "guard"), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment |= {
            guard.SETTINGS: json.dumps(settings),
            "PYTHONPATH": os.pathsep.join(search_path),
            "PYTHONHASHSEED": "0",
            "PYTHONIOENCODING": "utf-8",
            "OPENAI_API_KEY": DUMMY_KEY,
            "OPENAI_BASE_URL": server.base_url,
            # pytest's tracebacks quote the source, which differs on purpose.
            "PYTEST_ADDOPTS": f"--tb=no {os.environ.get('PYTEST_ADDOPTS', '')}",
        }
        if self._uses_azure or "AZURE_OPENAI_ENDPOINT" in environment:
            environment |= {"AZURE_OPENAI_ENDPOINT": server.url, "AZURE_OPENAI_API_KEY": DUMMY_KEY}
        if (self._root / ".venv").is_dir():  # `uv run` must neither build another, nor point this one at the copy
            environment |= {"UV_PROJECT_ENVIRONMENT": str(self._root / ".venv"), "UV_NO_SYNC": "1"}
        # Programs that the guard does not run in mostly honour a proxy, and ours forwards nothing.
        proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), server.url)
        for name, value in {**proxies, "no_proxy": "127.0.0.1,localhost"}.items():
            environment[name] = environment[name.upper()] = value
        return environment


def _listed(paths: list[str]) -> str:
    names = sorted(set(paths))
    shown = ", ".join(f"`{name}`" for name in names[:_MOST_NAMED])
    return shown if len(names) <= _MOST_NAMED else f"{shown} and {len(names) - _MOST_NAMED} more"


def _wait(process: "subprocess.Popen[bytes]", timeout: float) -> int | None:
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
