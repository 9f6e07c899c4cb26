from pathlib import Path

import pytest

from migrator.project.pyproject import Pyproject

BUILD = '[build-system]\nrequires = ["flit_core"]\n'


def read(text):
    return Pyproject(Path("pyproject.toml"), text.encode())


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("[tool.ruff]\nline-length = 99\n", 99),
        ("[tool]\nblack.line_length = 1_00\n", 100),
        ('[tool.flake8]\nmax-line-length = "long"\n', None),
        ('[project]\ndescription = """\nline-length = 40\n"""\n', None),
    ],
)
def test_the_line_length_is_found_however_it_is_written(text, length):
    assert read(text).line_length == length


@pytest.mark.parametrize(
    ("text", "is_built"), [(BUILD, True), ("[project]\n", False), (BUILD + "[tool.uv]\npackage = false\n", False)]
)
def test_a_project_is_built_unless_it_opts_out(text, is_built):
    assert read(text).is_built is is_built


@pytest.mark.parametrize(
    ("text", "ships"),
    [
        ('[tool.setuptools]\npy-modules = ["other"]\n', True),
        (BUILD + '[project]\nname = "my-tool"\n', True),
        ('[project]\nname = "my-tool"\n', False),
        (BUILD + '# py-modules = ["old"]\n[project]\nname = "other"\n[[project.authors]]\nname = "my_tool"\n', False),
    ],
)
def test_single_modules_are_listed_or_named_after_the_project(text, ships):
    assert read(text).ships_single_modules({"my_tool"}) is ships
