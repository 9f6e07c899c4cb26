"""Each program marks an expression as `HERE(...)`, and the test says which literals may arrive there."""

import textwrap

import pytest

from migrator.calls.sdk import SDK
from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.project.workspace import Workspace
from migrator.syntax.tree import NOT_CONSTANT
from migrator.trace.tracer import Tracer
from tests.trees import plant

UNKNOWN = NOT_CONSTANT
PROGRAMS = {
    "a later assignment hides an earlier one": ("x = 1\nx = 2\nHERE(x)", {2}),
    "branches meet": ("x = 1\nif c:\n    x = 2\nelif d:\n    x = 3\n    raise E\nHERE(x)", {1, 2}),
    "a loop comes round": (
        "x = 1\nfor _ in c:\n    HERE(x)\n    x = 2\n    if d:\n        continue\n    x = 3",
        {1, 2, 3},
    ),
    "an endless loop ends only by break": ("x = 1\nwhile True:\n    x = 2\n    break\nHERE(x)", {2}),
    "a handler sees every step": ("x = 1\ntry:\n    x = 2\n    f()\n    x = 3\nexcept E:\n    HERE(x)", {1, 2, 3}),
    "a closure sees every assignment": ("x = 1\ndef f():\n    HERE(x)\nx = 2", {1, 2}),
    "global": ("x = 1\ndef f():\n    global x\n    x = 2\nHERE(x)", {1, 2}),
    "a comprehension has its own scope": ("x = 1\n[x for x in [2]]\nHERE(x)", {1}),
    "a method skips its class's scope": ("x = 1\nclass C:\n    x = 2\n    def m(self):\n        HERE(x)", {1}),
    "defaults and keywords": (
        "def f(a, b=1):\n    HERE(b)\nf(0)\nf(0, 2)\nf(b=3, a=0)\nf(0, **{'b': 4})",
        {1, 2, 3, 4},
    ),
    "a default that is never used": ("def f(b=1):\n    HERE(b)\nf(2)", {2}),
    "no caller": ("def f(b=1):\n    HERE(b)", {1, UNKNOWN}),
    "a function that is handed on": ("def f(b):\n    HERE(b)\nf(1)\nregister(f)", {1, UNKNOWN}),
    "a task": ("import asyncio\ndef f(b):\n    HERE(b)\nasyncio.to_thread(f, 1)", {1}),
    "recursion": ("def f(n):\n    return f(n) if c else n\nHERE(f(1))", {1}),
    "tuples keep their positions": ("def f():\n    return 1, 2\na, b = f()\nHERE(b)", {2}),
    "zip": ("for a, b in zip([1], [2]):\n    HERE(b)", {2}),
    "an alias appends": ("a = [1]\nb = a\nb.append(2)\nHERE(a[-1])", {1, 2}),
    "a copy does not": ("a = [1]\nb = list(a)\nb.append(2)\nHERE(a[-1])", {1}),
    "unknown code may append": ("import lib\na = [1]\nlib.fill(a)\nHERE(a[-1])", {1, UNKNOWN}),
    "printing does not": ("a = [1]\nprint(a)\nHERE(a[-1])", {1}),
    "dict keys stay apart": ("d = {'a': 1, 'b': 2}\ne = {**d}\ne['a'] = 3\nHERE(e['a'])", {1, 3}),
    "a generator": ("def f():\n    yield 1\n    yield from [2]\nfor x in f():\n    HERE(x)", {1, 2}),
    "or leaves out what is false": ("x = None\nHERE(x or 1)", {1}),
    "fields by class": (
        """
        class A:
            def __init__(self, x):
                self.x = x
        class B:
            def __init__(self):
                self.x = 2
        a = A(1)
        a.x = 3
        B()
        HERE(a.x)
        """,
        {1, 3},
    ),
    "an override": (
        """
        class A:
            def value(self):
                return 1
            def run(self):
                HERE(self.value())
        class B(A):
            def value(self):
                return 2
        """,
        {1, 2},
    ),
}


def arriving(folder, files):
    plant(folder, files)
    project = Project.find([folder], Settings())
    tracer = Tracer(Workspace(project), SDK)
    (marker,) = tracer.workspace.module(folder / "main.py").names["HERE"]
    return set(tracer.constants(marker.parent.positional[0]))


@pytest.mark.parametrize(("code", "expected"), PROGRAMS.values(), ids=PROGRAMS)
def test_origins(code, expected, tmp_path):
    assert arriving(tmp_path, {"main.py": textwrap.dedent(code) + "\n"}) == expected


def test_imports_of_every_kind(tmp_path):
    files = {
        "main.py": "import pkg.inner as i\nfrom pkg import A\nimport pkg\nHERE(A if c else i.B or pkg.deep.C)\n",
        "pkg/__init__.py": "from .inner import *\n",
        "pkg/inner.py": "from .deep import A\nB = 2\n",
        "pkg/deep.py": "A = 1\nC = 3\n",
        "other.py": "from pkg import deep\ndeep.C = 4\n",
    }

    assert arriving(tmp_path, files) == {1, 2, 3, 4}


def test_an_import_cycle_ends(tmp_path):
    files = {"main.py": "from a import x\nHERE(x)\n", "a.py": "from b import x\n", "b.py": "from a import *\nx = 1\n"}

    assert arriving(tmp_path, files) == {1}


def test_a_caller_that_imports_through_a_link(tmp_path):
    plant(tmp_path, {"main.py": "def f(b):\n    HERE(b)\nf(1)\n", "other.py": "from alias import f\nf(2)\n"})
    (tmp_path / "alias.py").symlink_to("main.py")

    assert arriving(tmp_path, {}) == {1, 2}


def test_a_write_is_seen_beyond_a_list_that_has_many_readers(tmp_path):
    readers = "len(history)\n" * 40
    program = f"history = []\nmessage = {{'a': 1}}\nhistory.append(message)\n{readers}history[0]['a'] = 2\n"
    assert arriving(tmp_path, {"main.py": program + "HERE(message['a'])\n"}) == {1, 2}
