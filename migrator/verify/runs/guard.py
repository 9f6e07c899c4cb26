"""Runs inside the command's Python processes, as `sitecustomize`, on any Python that the SDK supports.

It makes them import the project from its copy, sends their API requests to the loopback server with the lines that
made them, and keeps them from other machines and from writing in the real project.
"""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import json
import os
import random
import sys
from typing import Any

SETTINGS = "MIGRATE_VERIFY_GUARD"
FORK_SERVER = "MIGRATE_VERIFY_FORK_SERVER"  # the id of the process that asks for one, and the descriptor to listen on
FORK_SERVER_MODULE = "_migrate_fork_server"
ADDRESS_HEADER = "x-migrate-address"
CALLERS_HEADER = "x-migrate-callers"

_chdir = os.chdir
_WRITES = os.O_WRONLY | os.O_RDWR
# For each event that changes files: where its arguments hold a path, and the descriptor of the folder it counts from.
_CHANGES: dict[str, dict[int, int | None]] = {
    "os.chmod": {0: 2},
    "os.chown": {0: 3},
    "os.link": {0: 2, 1: 3},  # a hard link can be written through
    "os.mkdir": {0: 2},
    "os.remove": {0: 1},
    "os.rename": {0: 2, 1: 3},
    "os.rmdir": {0: 1},
    "os.symlink": {1: 2},
    "os.truncate": {0: None},
    "os.utime": {0: 3},
    "shutil.rmtree": {0: None},
}


def _is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_loopback(host: object) -> bool:
    name = host.decode() if isinstance(host, bytes) else str(host or "")
    is_numeric = name.replace(".", "").isdigit()
    return name in ("", "localhost", "::1", "::", "0.0.0.0") or (is_numeric and name.startswith("127."))


class Guard:
    def __init__(self, root: str, copy: str, shared: list[str], port: int, log: str) -> None:
        """`shared` are the folders of `root` that were not copied, such as a virtual environment. `log` is the file
        that lists what the command did outside its copy. It may catch the error of a refused write."""
        self.root, self.copy, self.port, self.log = root, copy, port, log
        self.sdk: Any = None  # if the fork server has loaded it
        self.shared = [*shared, os.path.dirname(os.path.dirname(copy))]

    def copied(self, path: str) -> str | None:
        """The copy of a path in the real project."""
        real = os.path.realpath(path)
        if not _is_within(real, self.root) or any(_is_within(real, folder) for folder in self.shared):
            return None
        return os.path.normpath(os.path.join(self.copy, os.path.relpath(real, self.root)))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Lets the other finders look, editable installs among them, and moves what they find to the copy."""
        specs = (f.find_spec(name, path, target) for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec: Any = next(filter(None, specs), None)
        if spec is None:
            return None
        if name in ("httpx", "httpx2") and spec.loader:
            spec.loader = _Patching(spec.loader, self)
        elif self.sdk and spec.origin == self.sdk.__file__:
            spec.loader = _Reusing(spec.loader, self.sdk)
        elif spec.has_location and (copy := self.copied(spec.origin)):
            if not os.path.exists(copy):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return importlib.util.spec_from_file_location(name, copy)
        elif not spec.has_location and any(map(self.copied, spec.submodule_search_locations or ())):
            spec.submodule_search_locations = [self.copied(each) or each for each in spec.submodule_search_locations]
        return spec

    def chdir(self, path: Any) -> None:
        """Enters the copy of a folder, so that child processes start there too."""
        _chdir(path if isinstance(path, int) else self.copied(os.fsdecode(path)) or path)

    def redirect(self, request: Any) -> None:
        if "x-stainless-lang" in request.headers or request.url.path.endswith(("/chat/completions", "/responses")):
            if request.url.port != self.port:
                request.headers[ADDRESS_HEADER] = request.url.netloc.decode()
            request.url = request.url.copy_with(scheme="http", host="127.0.0.1", port=self.port)
            request.headers[CALLERS_HEADER] = json.dumps(self._callers())

    def _callers(self) -> list[tuple[str, int]]:
        """The project's lines on the stack, innermost first. A task's stack goes on where its coroutine was made."""
        coroutine = None
        with contextlib.suppress(KeyError, RuntimeError, AttributeError):
            coroutine = sys.modules["asyncio"].current_task().get_coro()
        lines = []
        frame: Any = sys._getframe()
        while frame:
            lines.append((frame.f_code.co_filename, frame.f_lineno))
            if frame is getattr(coroutine, "cr_frame", None):
                lines += [origin[:2] for origin in getattr(coroutine, "cr_origin", None) or ()]
            frame = frame.f_back
        paths = [(os.path.abspath(file), line) for file, line in lines if not file.startswith("<")]
        return [(os.path.relpath(file, self.copy), line) for file, line in paths if _is_within(file, self.copy)][:20]

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
            self._check_host(arguments[1][0])
            if arguments[1][1] != self.port:
                self._record("port", str(arguments[1][1]))
        elif event == "socket.bind" and isinstance(arguments[1], tuple) and arguments[1][1]:
            self._record("port", str(arguments[1][1]))
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            self._check_host(arguments[0])
        elif event == "open" and arguments[2] & _WRITES:
            self._check_write(arguments[0])
        elif event == "sqlite3.connect":
            self._check_database(os.fsdecode(arguments[0]))
        elif event in _CHANGES and not (event == "os.mkdir" and os.path.isdir(arguments[0])):
            for position, folder in _CHANGES[event].items():
                path = arguments[position]
                counts_from_here = folder is None or arguments[folder] in (None, -1)
                if counts_from_here or os.path.isabs(path):
                    self._check_write(path)

    def _check_host(self, host: object) -> None:
        if not is_loopback(host):
            raise ConnectionRefusedError(f"migrate verify lets the command reach only this machine, not {host!r}")

    def _check_database(self, name: str) -> None:
        """SQLite writes without Python, so only a connection that cannot write is let through."""
        from urllib.parse import parse_qs, unquote, urlsplit

        if name.startswith("file:"):
            uri = urlsplit(name)
            if parse_qs(uri.query).get("mode") in (["ro"], ["memory"]):
                return
            name = unquote(uri.path)
        if name not in ("", ":memory:"):
            self._check_write(name)

    def _check_write(self, path: Any) -> None:
        if isinstance(path, int):
            return
        name = os.path.realpath(os.fsdecode(path))
        if "__pycache__" in name or _is_within(name, self.shared[-1]):
            return
        if self.copied(name):
            self._record("refused", os.path.relpath(name, self.root))
            raise PermissionError(f"migrate verify keeps the command from changing the real project: {name}")
        self._record("file", name)

    def _record(self, kind: str, name: str) -> None:
        with open(self.log, "a") as log:
            log.write(json.dumps([kind, name]) + "\n")


class _Reusing:
    """Runs a package's `__init__` again, which reads the environment, and keeps its submodules."""

    def __init__(self, loader: Any, module: Any) -> None:
        self._loader, self._module = loader, module

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: Any) -> Any:
        return self._module


class _Patching:
    """Loads httpx, and then puts the redirection in its real transports, which leaves tests' mock transports alone."""

    def __init__(self, loader: Any, guard: Guard) -> None:
        self._loader, self._guard = loader, guard

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._loader.exec_module(module)
        guard = self._guard
        send, send_async = module.HTTPTransport.handle_request, module.AsyncHTTPTransport.handle_async_request

        def handle_request(transport: Any, request: Any) -> Any:
            guard.redirect(request)
            return send(transport, request)

        async def handle_async_request(transport: Any, request: Any) -> Any:
            guard.redirect(request)
            return await send_async(transport, request)

        module.HTTPTransport.handle_request = handle_request
        module.AsyncHTTPTransport.handle_async_request = handle_async_request


def _install() -> None:
    settings = json.loads(os.environ[SETTINGS])
    practice_port = settings.pop("practice_port")
    guard = Guard(**settings)
    sys.path[:] = [(entry and guard.copied(entry)) or entry for entry in sys.path]
    sys.meta_path.insert(0, guard)
    os.chdir = guard.chdir
    sys.addaudithook(guard.audit)
    sys.set_coroutine_origin_tracking_depth(4)
    parent, _, descriptor = os.environ.pop(FORK_SERVER, "").partition(" ")
    if parent == str(os.getppid()):
        fork_server = importlib.import_module(FORK_SERVER_MODULE)
        guard.port = practice_port
        guard.sdk = fork_server.load_sdk(f"http://127.0.0.1:{practice_port}/v1")
        guard.port = settings["port"]
        fork_server.serve(int(descriptor))
    random.seed(0)

    elsewhere = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if hidden and hidden.loader:
        hidden.loader.exec_module(importlib.util.module_from_spec(hidden))


if __name__ == "sitecustomize":
    _install()
