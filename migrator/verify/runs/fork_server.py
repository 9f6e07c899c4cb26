"""Runs inside the command's Python, before its program starts, on any Python that the SDK supports.

Importing the SDK takes longer than most runs do. So the process does that once, and then forks for each run.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import importlib.machinery
import os
import socket
import sys
from types import ModuleType
from typing import Any


def load_sdk(base_url: str) -> ModuleType | None:
    """Also uses it, since it builds its models on first use. The program must still import it."""
    if _is_shadowed("openai"):
        return None
    known = set(sys.modules)
    with contextlib.suppress(Exception):
        import ssl

        import openai

        # Each client would load the certificates again.
        ssl.create_default_context = functools.lru_cache(ssl.create_default_context)  # type: ignore[assignment]

        question: Any = [{"role": "user", "content": "Hi"}]
        with openai.OpenAI(base_url=base_url) as client:
            client.chat.completions.create(model="m", messages=question)
            client.responses.create(model="m", input=question)
            list(client.responses.create(model="m", input=question, stream=True))
    shadowed = set(filter(_is_shadowed, {name.partition(".")[0] for name in sys.modules.keys() - known}))
    for name in [name for name in sys.modules if name.partition(".")[0] in shadowed]:
        del sys.modules[name]
    loaded = {name: module for name, module in sys.modules.items() if name.startswith(("openai.", "pydantic"))}
    atexit.register(_spare, loaded)
    return sys.modules.pop("openai", None)


def _spare(modules: dict[str, Any]) -> None:
    """Taking the SDK's modules apart at exit costs more than a short run. A frozen cycle is never collected."""
    for name in modules:
        sys.modules.pop(name, None)
    modules["cycle"] = modules


def _is_shadowed(name: str) -> bool:
    """Whether the program has a module of this name. Its folder is not on `sys.path` yet."""
    folders = [os.getcwd(), os.path.dirname(os.path.abspath(sys.argv[0]))]
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    return spec is not None and spec.has_location


def serve(descriptor: int) -> None:
    """Forks for each byte that arrives, and answers with the child's id and exit status. Only a child returns."""
    folder = os.getcwd()
    gc.freeze()
    with socket.socket(fileno=descriptor) as control:
        while control.recv(1):
            child = os.fork()
            if not child:
                os.setsid()
                os.chdir(folder)  # an earlier run may have replaced it
                return
            control.sendall(b"%d\n" % child)
            status = os.waitpid(child, 0)[1]
            control.sendall(b"%d\n" % (os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)))
    os._exit(0)
