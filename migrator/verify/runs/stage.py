"""Runs the command on a copy of either side, against a loopback server of its own."""

import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from ..migration import Migration, Side
from ..server import Reply, Request, Server
from ..sites.program import Program
from . import fork_server, guard
from .copies import Copy, changes_between, state_of
from .process import Command, Process

Script = Callable[[Request], Reply]

DUMMY_KEY = "sk-dummy-key-of-migrate-verify"
_MOST_NAMED = 10
_CREDENTIAL = re.compile(r"(AZURE_)?OPENAI_\w*(KEY|TOKEN|SECRET)\w*")


@dataclass
class Run:
    requests: list[Request]
    unserved: list[str]
    stdout: str
    stderr: str
    status: int | None  # None if it ran out of time
    files: dict[str, str] = field(default_factory=dict)  # those of the project that it wrote, in that order

    def replaced(self, old: str, new: str) -> "Run":
        """With a text replaced in its output, its logs and its requests."""
        before, after = (json.dumps(text)[1:-1] for text in (old, new))
        files = {name: text.replace(old, new) if is_log(name) else text for name, text in self.files.items()}
        requests = [replace(it, body=json.loads(json.dumps(it.body).replace(before, after))) for it in self.requests]
        return replace(
            self,
            requests=requests,
            files=files,
            stdout=self.stdout.replace(old, new),
            stderr=self.stderr.replace(old, new),
        )


def is_log(name: str) -> bool:
    return name.endswith(".log")


class RealProjectError(Exception):
    """The command reached out of its copy, so that it must not run again."""


class Stage:
    def __init__(self, migration: Migration, program: Program, command: Command, variables: dict[str, str]) -> None:
        self._migration, self._command, self._root = migration, command, migration.project.root
        self._variables = variables
        # With Azure's variables set, the SDK's module-level client refuses to choose.
        self._uses_azure = program.names("AzureOpenAI", "AsyncAzureOpenAI", "AZURE_OPENAI")
        self._may_import_sdk = bool(program.paths_with("openai"))
        self.files_elsewhere: set[str] = set()  # written outside the project
        self.uses_ports = self._is_aborted = False
        self.quickest_run = command.timeout  # in seconds

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = stack.enter_context(TemporaryDirectory(prefix="migrate-verify-", ignore_cleanup_errors=True))
            self._folder = Path(folder).resolve()
            self._log = self._folder / "log"
            self._server, self._practice_server = stack.enter_context(Server()), stack.enter_context(Server())
            (self._folder / "guard").mkdir()
            shutil.copyfile(guard.__file__, self._folder / "guard" / "sitecustomize.py")
            shutil.copyfile(fork_server.__file__, self._folder / "guard" / f"{guard.FORK_SERVER_MODULE}.py")
            copy = self._copy = Copy(self._root, self._folder / "copy", self._migration.files)
            self._real_state = state_of(self._root, copy.left_out)
            here = Path.cwd().resolve()
            self._process = Process(
                replace(self._command, words=[self._moved(word, copy) for word in self._command.words]),
                copy.of(here) if here.is_relative_to(self._root) else here,
                self._environment(copy),
                may_fork=self._may_import_sdk,
            )
            stack.callback(self._process.close)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def abort(self) -> None:
        """Ends a run that another thread waits for, and lets no other start."""
        self._is_aborted = True
        self._process.kill()

    def run(self, side: Side, script: Script) -> Run:
        if self._is_aborted:
            raise CancelledError
        self._copy.become(side)
        self._server.play(script)
        self._log.write_bytes(b"")
        started = time.monotonic()
        status, stdout, stderr = self._process.run()
        self.quickest_run = min(self.quickest_run, time.monotonic() - started)
        self._check_surroundings()
        here, home = str(self._copy.path), str(self._root)
        files = {name: text.replace(here, home) for name, text in self._copy.undo_changes().items()}
        run = Run(list(self._server.requests), list(self._server.unserved), stdout, stderr, status, files)
        return run.replaced(here, home)

    def _check_surroundings(self) -> None:
        """The guard stops what Python does. Another program or a C library can only be found out afterwards."""
        advice = "Have it find its files from the working directory or from `__file__`."
        if changed := changes_between(self._real_state, state_of(self._root, self._copy.left_out)):
            raise RealProjectError(
                f"The real project changed while the command ran: {listed(changed)}. Check those files, which were"
                f" not restored. If the command did it, it names the project by an absolute path. {advice}"
            )
        events = [json.loads(line) for line in self._log.read_bytes().splitlines()]
        if refused := [name for kind, name in events if kind == "refused"]:
            raise RealProjectError(
                f"The command was kept from writing in the real project ({listed(refused)}), so it did not run as it"
                f" would. {advice}"
            )
        self.uses_ports = self.uses_ports or any(kind == "port" for kind, _ in events)
        # pytest gives each run new temporary folders.
        written = (name for kind, name in events if kind == "file" and "pytest-of-" not in name)
        self.files_elsewhere.update(filter(os.path.isfile, written))

    def _moved(self, word: str, copy: Copy) -> str:
        """A word that names a file of the project names its copy, or the real one if it was not copied."""
        path = Path(os.path.abspath(word))
        if not (word and path.is_relative_to(self._root)):
            return str(path) if word.startswith(os.pardir + os.sep) else word
        if any(path.is_relative_to(folder) for folder in copy.left_out):
            return str(path)
        is_inside = Path.cwd().is_relative_to(self._root)
        return str(copy.of(path)) if os.path.isabs(word) or (not is_inside and os.path.exists(path)) else word

    def _environment(self, copy: Copy) -> dict[str, str]:
        server = self._server
        environment = {name: DUMMY_KEY if _CREDENTIAL.fullmatch(name) else value for name, value in os.environ.items()}
        settings = {"root": str(self._root), "copy": str(copy.path), "shared": copy.left_out, "log": str(self._log)}
        ports = {"port": server.port, "practice_port": self._practice_server.port}
        search_path = [str(self._folder / "guard"), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment |= {
            **self._variables,
            guard.SETTINGS: json.dumps({**settings, **ports}),
            "PYTHONPATH": os.pathsep.join(search_path),
            "COLUMNS": "400",  # so that no line is wrapped or cut at a place that depends on the reply
            "PYTHONHASHSEED": "0",
            "PYTHONIOENCODING": "utf-8",
            "OPENAI_API_KEY": DUMMY_KEY,
            "OPENAI_BASE_URL": server.base_url,
            "OPENAI_AGENTS_DISABLE_TRACING": "1",  # or each run ends by trying to upload its traces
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


def listed(paths: Iterable[str]) -> str:
    names = sorted(set(paths))
    shown = ", ".join(f"`{name}`" for name in names[:_MOST_NAMED])
    return shown if len(names) <= _MOST_NAMED else f"{shown} and {len(names) - _MOST_NAMED} more"
