import ast
import json
from pathlib import Path

import pytest

from migrator.syntax.source import SourceError, load_source
from tests.trees import notebook

PATH = Path("main.ipynb")

RUNNABLE = [
    "%load_ext autoreload\n!echo \"it's (\nx = old",
    "files = !ls -l\nhome, rest = %env HOME\nx = old",
    "len?\n?len\nos.path.*join*??\nx = old\n",
    "for name in names:\n    !echo hi\n    %cd ..\nx = old",
    "!pip install \\\n  openai\nx = old",
    "%%time\nx = old",
    "\n%%capture out\n%%time\n!ls\nx = old",
    "%time x = old",
    "if True:\n    %timeit -n 1 -r1 x = old",
    "x = await old",
    "async with a as b:\n    x = old",
    "  y = 1\n  x = old",
    "y = 1\r\n%pwd\r\nx = old\r\n",
    "y = (1\n% 2\n!= 3)\nx = old",
    'y = """\n%not a magic\n!nor this"""\nx = old  # why?',
    "y = 1 \\\n  % 2\nx = old",
]


def names_in(source):
    tree = ast.parse(source.text)
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and not node.id.startswith("_ipython")}


@pytest.mark.parametrize("cell", RUNNABLE)
def test_a_cell_is_python_that_maps_back(cell):
    source = load_source(PATH, notebook("first = 1", cell, "last = 2"))
    assert {"first", "old", "last"} <= names_in(source)

    start = source.text.index("old")
    place = source.place(start, start + 3)
    assert place.cell == 3
    assert source.lines(3)[place.line - 1][place.column - 1 : place.end_column - 1] == "old"
    edited = source.encode(source.text.replace("old", "new"))
    assert edited == notebook("first = 1", cell.replace("old", "new"), "last = 2")


def test_what_only_looks_like_a_magic_stays():
    cell = 'y = """\n%s\n!x"""\nz = (1\n% 2)'
    assert cell in load_source(PATH, notebook(cell)).text


@pytest.mark.parametrize(
    ("cell", "seen"),
    [
        ("%pip install openai", set()),
        ("pip install openai", set()),
        ("!echo {reply.choices} $client plain", {"reply", "client"}),
        ("%store reply", {"reply"}),
        ("%%bash -s $key\nreply = old", {"key"}),
        ("%%writefile app.py\nclient.chat.completions.create()", set()),
        ("print reply.choices", {"print", "reply"}),
    ],
)
def test_other_code_shows_only_the_variables_that_it_may_touch(cell, seen):
    source = load_source(PATH, notebook(cell, "a = 1"))
    assert names_in(source) == {"a", *seen}
    assert source.encode(source.text.replace("a = 1", "a = 2")) == notebook(cell, "a = 2")


def test_a_broken_cell_that_uses_the_api_is_reported_with_its_place():
    with pytest.raises(SourceError, match="does not parse") as raised:
        load_source(PATH, notebook("a = 1", "%%time\nb = 1\nclient.chat.completions.create(model=)"))
    place = raised.value.failure.place
    assert (place.cell, place.line) == (3, 3)


@pytest.mark.parametrize("cell", ["type Reply[T] = list[T]", "prompt = a" + " + a" * 5000], ids=["newer", "deeper"])
def test_code_beyond_the_running_pythons_parser_is_kept(cell):
    assert cell in load_source(PATH, notebook(cell)).text


@pytest.mark.parametrize(
    "save",
    [
        lambda cell: notebook(cell),
        lambda cell: notebook(cell, indent=None),
        lambda cell: notebook(cell, indent=None, separators=(",", ":")),
        lambda cell: notebook(cell, indent="\t", ensure_ascii=True),
        lambda cell: notebook(cell, indent=2).replace(b"\n", b"\r\n"),
        lambda cell: b"\xef\xbb\xbf" + notebook(cell),
        lambda cell: notebook(cell).decode().encode("utf-16"),
        lambda cell: notebook(cell).replace(b"<", b"\\u003c"),
        lambda cell: json.dumps(
            {"cells": [{"outputs": [{"source": "old"}], "source": cell, "cell_type": "code"}]}
        ).encode(),
    ],
)
def test_the_json_layout_stays(save):
    source = load_source(PATH, save("a = 1 < 2\nb = old"))
    assert source.encode(source.text.replace("old", "'é'\nc = 3")) == save("a = 1 < 2\nb = 'é'\nc = 3")


def test_code_put_before_everything_goes_under_the_first_cell_magic():
    source = load_source(PATH, notebook("", "%%bash\nls", "%%time\na = 1"))
    assert source.encode("import os\n" + source.text) == notebook("", "%%bash\nls", "%%time\nimport os\na = 1")


@pytest.mark.parametrize(
    ("cell", "old", "new"),
    [("%time f(a)", "f(a)", "f(\n  a)"), ("!echo {reply}", "(reply)", "(response)"), ("a = 1", "# <notebook", "# <")],
)
def test_an_edit_that_ipython_would_read_otherwise_is_refused(cell, old, new):
    source = load_source(PATH, notebook(cell))
    with pytest.raises(SourceError):
        source.encode(source.text.replace(old, new))


def test_another_kernels_notebook_has_no_python():
    document = json.loads(notebook("x <- client$chat.completions.create()"))
    document["metadata"] = {"kernelspec": {"language": "R"}}
    assert load_source(PATH, json.dumps(document).encode()).text == ""


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "JSON"), (b'{"cells": [\n<<<<<<< HEAD', "JSON"), (b"[]", "format 4"), (b'{"worksheets": []}', "format 4")],
)
def test_a_file_that_is_no_notebook_says_so(data, cause):
    with pytest.raises(SourceError, match=cause):
        load_source(PATH, data)
