"""`--update-cases` writes what the tool does, and leaves the rest of a file as it was."""

import runpy

import pytest

from migrator.rule import Example
from tests import cases
from tests.examples import write_after

AWKWARD = 'def f():\n    """It\'s é."""\n\n    return "\\n" + """"a" """'
BEFORE = "```python before\n## not a heading\nold()\n```"


def example_in(path):
    return runpy.run_path(str(path), {"Example": Example})["example"]


@pytest.mark.parametrize(
    "arguments",
    [
        '"old()"',
        '"é()", "stale()"',
        '("old" "()"), options="--bridge"',
        '"old()", "", "--bridge", {"a.txt": "a"}',
        'options="--bridge", before="old()"',
        'after="stale()", files={"a.txt": "a"}, before="old()"',
        '\n    """\n    old()\n    """,  # why\n    """\n    stale()\n    """,  # how\n    options="--bridge",\n',
        '\n    "old()"  # why\n',
    ],
)
def test_an_example_gets_its_after_however_it_is_spelled(arguments, tmp_path):
    path = tmp_path / "rule.py"
    path.write_text(f"example = Example({arguments})  # the end\nlater = 1\n", "utf-8")
    old = example_in(path)

    for after in (AWKWARD, ""):
        write_after(path, after)

        assert example_in(path) == Example(old.before, after, old.options, old.files)
        assert path.read_text("utf-8").count("#") == arguments.count("#") + 1
        assert path.read_text("utf-8").endswith("later = 1\n")


@pytest.mark.parametrize("source", ["Example(*TEXTS)", "Example('a', **MORE)", "Example('a'), Example('b')", "SHARED"])
def test_a_file_with_no_one_place_for_the_after_is_left_alone(source, tmp_path):
    path = tmp_path / "rule.py"
    path.write_text(source)
    with pytest.raises(ValueError, match="needs one Example"):
        write_after(path, "new()")
    assert path.read_text() == source


@pytest.mark.parametrize("opening", ["# It moves", "## It moves", "# It moves\n\nAll do.\n\n## It moves"])
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_new_file_of_cases_is_filled_in(opening, end, tmp_path):
    path = tmp_path / "new.md"
    given = f"{opening}\n\nThis is why.\n\n{BEFORE}"
    path.write_text(given + end)

    for finding in ("stale", "main.py:2 RM101 native"):
        (case,) = cases.cases_in(path)
        cases.update(case, [finding], {"main.py": "new()\n"})

    assert (case.title, case.before) == ("It moves", {"main.py": "## not a heading\nold()\n"})
    assert path.read_text() == f"{given}\n\n```text findings\n{finding}\n```\n\n```python after\nnew()\n```\n"


def test_an_update_leaves_the_other_cases_alone(tmp_path):
    path = tmp_path / "two.md"
    second = f"## It moves too\n\n{BEFORE}\n"
    path.write_text(f"## It moves\n\n{BEFORE}\n\n{second}")

    cases.update(cases.cases_in(path)[0], [], {})

    assert path.read_text() == f"## It moves\n\n{BEFORE}\n\n```text findings\n```\n\n{second}"
