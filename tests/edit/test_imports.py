from pathlib import Path

import pytest

from migrator.edit import render
from migrator.edit.imports import add_import, remove_unused_imports
from migrator.edit.render import with_text
from migrator.project.imports import Import
from migrator.syntax.module import Module
from migrator.syntax.source import load_source
from tests.trees import notebook

NEW = "from openai.types import New"
LONG = "from openai.types import Aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, Zzzzzzzzzzzzzzzzzzzzzzzzzzzzzz"
TYPES = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from openai import OpenAI\n"

ADDED = {
    "no imports": ("New()\n", f"{NEW}\n\nNew()\n"),
    "shebang": ("#!/bin/python\n# Make one.\nNew()\n", f"#!/bin/python\n{NEW}\n\n# Make one.\nNew()\n"),
    "docstring": ('"""Doc."""\n\nNew()\n', f'"""Doc."""\n\n{NEW}\n\nNew()\n'),
    "future": ("from __future__ import annotations\n\nNew()", f"from __future__ import annotations\n\n{NEW}\n\nNew()"),
    "sorted": (
        "import os\n\nimport openai  # SDK\nfrom rich import box\n\nfrom . import a\nNew()\n",
        f"import os\n\nimport openai  # SDK\n{NEW}\nfrom rich import box\n\nfrom . import a\nNew()\n",
    ),
    "own section": ("from . import a\nNew()\n", f"{NEW}\n\nfrom . import a\nNew()\n"),
    "scattered": ("import os\nNew()\nimport openai\n", f"import os\n\n{NEW}\nNew()\nimport openai\n"),
    "semicolon": ("import openai; x = (\n1)\nNew()\n", f"import openai; x = (\n1)\n{NEW}\nNew()\n"),
    "used on an import's line": ("import openai; New()\n", f"{NEW}\n\nimport openai; New()\n"),
    "already there": (f"{NEW}\nNew()\n", f"{NEW}\nNew()\n"),
    "star": ("from openai.types import *\nNew()\n", f"from openai.types import *\n{NEW}\nNew()\n"),
    "merged": ("from openai.types import A1b, z  # c\n", "from openai.types import A1b, New, z  # c\n"),
    "wrapped": (f"{LONG}\n", f"from openai.types import (\n    A{'a' * 29},\n    New,\n    Z{'z' * 29},\n)\n"),
    "listed": ("from openai.types import (\n  Ab,  # c\n)\n", "from openai.types import (\n  Ab,  # c\n  New,\n)\n"),
    "listed first": ("from openai.types import (\n  Zb\n)\n", "from openai.types import (\n  New,\n  Zb\n)\n"),
    "backslash": ("from openai.types import Ab, \\\n  Zb\n", "from openai.types import Ab, \\\n  New, Zb\n"),
    "a type": (f"{TYPES}x: 'New'\n", f"{TYPES}    {NEW}\nx: 'New'\n"),
    "evaluated": (f"{TYPES}x: New\n", TYPES.replace("\n\n", f"\n\n{NEW}\n\n") + "x: New\n"),
}

# `Old` stands for a use that the rewrite removes.
REMOVED = {
    "whole line": ("import os\nfrom a import Old\n\nx: Old\n", "import os\n\nx: int\n"),
    "first line": ("from a import Old\n\nx: Old\n", "x: int\n"),
    "section": ("import os\n\nfrom a import Old\n\nx: Old\n", "import os\n\nx: int\n"),
    "first name": ("from a import Old, b\nx: Old\n", "from a import b\nx: int\n"),
    "last name": ("from a import b, c as Old  # why\nx: Old\n", "from a import b  # why\nx: int\n"),
    "listed": ("from a import (\n    Old,\n    b,\n)\nx: Old\n", "from a import (\n    b,\n)\nx: int\n"),
    "commented": (
        "from a import (\n    b,\n    Old,  # why\n)\nx: Old\n",
        "from a import (\n    b,\n    # why\n)\nx: int\n",
    ),
    "under a heading": (
        "from a import (\n    # types\n    Old,\n    b,\n)\nx: Old\n",
        "from a import (\n    # types\n    b,\n)\nx: int\n",
    ),
    "in parentheses": ("from a import (b, Old,\n    c)\nx: Old\n", "from a import (b,\n    c)\nx: int\n"),
    "before a backslash": ("from a import Old, \\\n    b\nx: Old\n", "from a import b\nx: int\n"),
    "between backslashes": ("from a import b, \\\n  Old, \\\n  c\nx: Old\n", "from a import b, \\\n  c\nx: int\n"),
    "after a backslash": ("from a import b, \\\n    Old\nx: Old\n", "from a import b\nx: int\n"),
    "above a function": (
        "import b\n\nfrom a import Old\n\n\ndef f(x: Old): ...\n",
        "import b\n\n\ndef f(x: int): ...\n",
    ),
    "comment": ("from a import Old  # why\nx: Old\n", "# why\nx: int\n"),
    "string annotation": ("from a import Old\nx: 'Old'\n", "x: 'int'\n"),
    "semicolon": ("from a import Old; import b\nx: Old\n", "import b\nx: int\n"),
    "after semicolon": ("import b; from a import Old\nx: Old\n", "import b\nx: int\n"),
    "type checking": (TYPES.replace("OpenAI", "Old") + "\nx: 'Old'\n", "x: 'int'\n"),
    "block": ("if y:\n    from a import Old\nx: Old\n", "if y:\n    pass\nx: int\n"),
    "one-line block": ("if y: from a import Old\nx: Old\n", "if y: pass\nx: int\n"),
}
KEPT = [
    "from a import Old\nx: Old\ny = Old()\n",
    "from a import Old\nx: Old\ny: list['Old']\n",
    "from a import Old\nx: Old\ny = cast('Old | None', z)\n",
    "from a import Old\nx: Old\n__all__ = ['Old']\n",
    "from a import Old as Old\nx: Old\n",
    "from a import Old  # noqa: F401\nx: Old\n",
    "from a import never_used\nx: Old\n",
    "try:\n    from a import Old\nexcept ImportError:\n    installed = False\nx: Old\n",
]


def load(data, name="a.py"):
    source = load_source(Path(name), data)
    return Module(source)


def added(module):
    return add_import(module, Import("openai.types", "New")).source.text


def pruned(text, name="a.py"):
    module = load(text.encode(), name)
    return remove_unused_imports(module, with_text(module, rewritten(text))).source.text


def rewritten(text):
    return text.replace("x: Old", "x: int").replace("x: 'Old'", "x: 'int'")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", ADDED)
def test_adding(case, newline):
    before, after = (text.replace("\n", newline) for text in ADDED[case])
    assert added(load(before.encode())) == after


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", REMOVED)
def test_removing(case, newline):
    before, after = (text.replace("\n", newline) for text in REMOVED[case])
    assert pruned(before) == after


@pytest.mark.parametrize("text", KEPT)
def test_imports_that_still_matter_stay(text):
    assert pruned(text) == rewritten(text)


def test_a_package_keeps_its_exports():
    text = "from a import Old\nx: Old\n"
    assert pruned(text, "__init__.py") == rewritten(text)


def test_imports_in_many_functions_go_with_few_parses(monkeypatch):
    function = "def f{}():\n    from a import Old\n\n    x: Old\n    from b import Old\n\n\n"
    text = "from c import Old\n\n\n" + "".join(map(function.format, range(30)))
    parses, parse = [], render.recent_flat_tree
    monkeypatch.setattr(render, "recent_flat_tree", lambda text: parses.append(text) or parse(text))

    edited = pruned(text)

    assert edited == "".join(f"def f{number}():\n\n    x: int\n\n\n" for number in range(30))
    assert len(parses) < 6


def test_a_long_sum():
    text = f"from a import Old\nx: Old = {' + '.join(['y'] * 1500)}\nNew()\n"
    edited = pruned(added(load(text.encode())))
    assert edited == rewritten(text).replace("from a import Old", NEW)


def test_in_a_notebook_the_import_follows_the_install():
    module = load(notebook("%pip install openai", "New()"), "a.ipynb")
    edited = module.source.encode(added(module))
    assert edited == notebook("%pip install openai", f"{NEW}\n\nNew()")
