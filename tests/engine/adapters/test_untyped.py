"""Only a project that runs a type checker gets the lines that only a type checker reads."""

import pytest

from migrator.engine.adapters.copying import new_module
from migrator.engine.adapters.library import defined_names
from tests.harness import migrate
from tests.trees import plant

PROGRAM = """import json, sys
import openai

reply = openai.chat.completions.create(model="m", messages=json.load(sys.stdin))
print(reply.choices[0].message.refusal)
"""
CHECKED = {
    "mypy.ini": "[mypy]\n",
    "pyproject.toml": '[dependency-groups]\ndev = ["ty>=1"]\n',
    "app/pyproject.toml": "[tool.pyright]\n",
    "app/requirements-dev.txt": "pyright==1.1.400\n",
    ".github/workflows/ci.yml": "jobs:\n  lint:\n    steps:\n      - run: uvx ty check\n",
}
UNCHECKED = {
    "setup.cfg": "[metadata]\nlicense = Copyright 2026\n# [mypy]\n",
    "app/requirements.txt": "mypy-extensions  # mypy needs it too\n",
    "other/pyproject.toml": "[tool.mypy]\nstrict = true\n",
}


def fixed(root, settings):
    plant(root, {".git/HEAD": "", "app/main.py": PROGRAM, **settings})
    migrate(root, "fix", "--no-cache", exits=(0,))
    return (root / "app/main.py").read_text()


@pytest.mark.parametrize("name", CHECKED)
def test_a_checked_file_gets_overloads_and_the_sdks_types(tmp_path, name):
    after = fixed(tmp_path, {name: CHECKED[name]})
    assert "@overload" in after and "TYPE_CHECKING" in after


def test_comments_look_alikes_and_other_services_do_not_count(tmp_path):
    after = fixed(tmp_path, UNCHECKED)
    assert "def get_refusal(response):" in after
    assert "@overload" not in after and "TYPE_CHECKING" not in after


def test_every_untyped_definition_loads():
    names = {}
    exec(new_module(defined_names(), is_typed=False), names)
    assert set(defined_names()) <= names.keys()
