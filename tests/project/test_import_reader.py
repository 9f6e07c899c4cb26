"""The imports that are read from a file's text are those that its tree holds."""

from pathlib import Path

import pytest

from migrator.project.imports import Import, read_imports
from migrator.syntax.comments import code_of
from migrator.syntax.module import Module
from migrator.syntax.source import load_source

TEXTS = [
    "import a, b.c as d\nfrom e.f import g as h, i\n",
    "from . import a\nfrom ..b import *\nfrom .import c\nfrom.d import(e)\n",
    "from a import (  # one (or two)\n    b,\n    c as\n    d,\n)\n",
    "from a \\\r\n    import b, \\\r\n    c\r\n",
    "import a\rimport b\r",
    "import a; import b\nif a: from c import d\n",
    "def f():\n\ttry:\n\t\timport a\n\texcept ImportError:\n\t\tprint('could not import b')\n",
    '"""\nimport a\n"""\n# import b\nimportant = from_import = 1\nimport c\n',
    "def f():\n    yield from a\n    import b\n",
]


@pytest.mark.parametrize("text", TEXTS)
def test_the_text_agrees_with_the_tree(text):
    module = Module(load_source(Path("a.py"), text.encode()))
    assert read_imports(code_of(text)) == [Import.of(alias) for alias in module.imports] != []


def test_a_string_that_is_an_import_counts():
    assert read_imports('exec("from a import b")') == [Import("a", "b")]


@pytest.mark.parametrize(
    ("found", "dotted"),
    [(Import("a.b"), "a.b"), (Import("a", "b"), "a.b"), (Import(".", "b"), ".b"), (Import("..", "b"), "..b")],
)
def test_the_dotted_name(found, dotted):
    assert found.dotted == dotted
