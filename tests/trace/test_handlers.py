"""Each program marks a call as `HERE()`, and the test says which classes may be caught around it."""

import pytest

from migrator.calls.sdk import SDK
from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.project.workspace import Workspace
from migrator.trace.handlers import handlers_of
from migrator.trace.tracer import Tracer
from tests.trees import plant

ANY = "BaseException"
CALLED = "def f():\n    HERE()\n"
AWAITED = "import asyncio\nasync def f():\n    HERE()\n"
PROGRAMS = {
    "nothing": (f"{CALLED}f()", set()),
    "only the body of a try": ("try:\n    g()\nexcept KeyError:\n    HERE()", set()),
    "a caller": (f"{CALLED}try:\n    f()\nexcept (KeyError, OSError):\n    pass", {"KeyError", "OSError"}),
    "a named tuple of classes": ("import a\nBAD = (a.B, a.C)\ntry:\n    HERE()\nexcept BAD:\n    pass", {"a.B", "a.C"}),
    "the project's own class": ("class Mine(Exception): ...\ntry:\n    HERE()\nexcept Mine:\n    pass", set()),
    "nothing passes a catch-all": (
        "def f():\n    try:\n        HERE()\n    except Exception:\n        pass\nregister(f)",
        {"Exception"},
    ),
    "a hook for uncaught errors": (f"import sys\nsys.excepthook = alert\n{CALLED}f()", {ANY}),
    "an unseen caller": (f"{CALLED}register(f)", {ANY}),
    "a generator as context manager": (
        "from contextlib import contextmanager\n@contextmanager\ndef calm():\n    try:\n        yield\n"
        "    except KeyError:\n        pass\nwith calm():\n    HERE()",
        {"KeyError"},
    ),
    "suppress": ("import contextlib\nwith contextlib.suppress(KeyError):\n    HERE()", {"KeyError"}),
    "a class that swallows": (
        "class C:\n    def __exit__(self, *error):\n        return True\nwith C():\n    HERE()",
        {ANY},
    ),
    "a class that only closes": (
        "class C:\n    def __exit__(self, *error):\n        g()\nwith C():\n    HERE()",
        set(),
    ),
    "a file and a spinner": ("import streamlit as st\nwith open('a'), st.sidebar.spinner():\n    HERE()", set()),
    "a transaction": ("import sqlite3\nwith sqlite3.connect('a'):\n    HERE()", {ANY}),
    "the project's decorator": (
        "def calm(g):\n    def run():\n        try:\n            return g()\n        except KeyError:\n"
        f"            pass\n    return run\n@calm\n{CALLED}f()",
        {"KeyError"},
    ),
    "a retry of anything": (f"import tenacity\n@tenacity.retry\n{CALLED}f()", {ANY}),
    "a retry of one class": (
        f"import backoff\n@backoff.on_exception(backoff.expo, KeyError)\n{CALLED}f()",
        {"KeyError"},
    ),
    "a coroutine that is run": (f"{AWAITED}asyncio.run(f())", set()),
    "a task that is awaited later": (
        f"{AWAITED}async def g():\n    task = asyncio.create_task(f())\n    try:\n        await task\n"
        "    except KeyError:\n        pass\nasyncio.run(g())",
        {"KeyError", ANY},
    ),
    "gathered errors": (
        f"{AWAITED}async def g():\n    await asyncio.gather(f(), return_exceptions=True)\nasyncio.run(g())",
        {ANY},
    ),
    "a future": (
        f"{CALLED}future = pool.submit(f)\ntry:\n    future.result()\nexcept KeyError:\n    pass",
        {"KeyError", ANY},
    ),
    "a future that is asked": (f"{CALLED}print(pool.submit(f).exception())", {ANY}),
}


@pytest.mark.parametrize(("program", "expected"), PROGRAMS.values(), ids=PROGRAMS)
def test_caught_classes(tmp_path, program, expected):
    plant(tmp_path, {"main.py": program + "\n"})
    tracer = Tracer(Workspace(Project.find([tmp_path], Settings())), SDK)
    (here,) = tracer.workspace.module(tmp_path / "main.py").names["HERE"]
    assert {name for handler in handlers_of(tracer, here.parent) for name in handler.caught} == expected


def test_a_test_that_a_script_calls_itself_has_that_callers_handlers(tmp_path):
    program = "def test_it():\n    HERE()\ntry:\n    test_it()\nexcept KeyError:\n    pass\n"
    plant(tmp_path, {"test_script.py": program})
    tracer = Tracer(Workspace(Project.find([tmp_path], Settings())), SDK)
    (here,) = tracer.workspace.module(tmp_path / "test_script.py").names["HERE"]
    assert {name for handler in handlers_of(tracer, here.parent) for name in handler.caught} == {"KeyError"}
