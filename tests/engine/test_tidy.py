"""What ruff accepted before `fix`, it accepts afterwards. Any other file is left as its owner wrote it."""

import subprocess
from unittest.mock import patch

import pytest
from ruff import find_ruff_bin

from migrator.engine.tidy import tidied
from migrator.model.results import Change
from tests.harness import migrate
from tests.trees import notebook, plant

SETTINGS = '[tool.ruff]\nline-length = 70\n[tool.ruff.format]\nquote-style = "single"\n'
TIDY = """import json

import openai

import zebra


def ask(question):
    reply = openai.chat.completions.create(
        model='m', messages=[{'role': 'user', 'content': question}]
    )
    return json.loads(reply.choices[0].message.content), zebra


print(ask('Hi'))
"""


def complaints(folder):
    commands = (["format", "--check"], ["check", "--extend-select", "I"])
    runs = (subprocess.run([find_ruff_bin(), *one, "--no-cache"], cwd=folder, capture_output=True) for one in commands)
    return [run.stdout for run in runs if run.returncode]


@pytest.mark.parametrize("folder", ["", "src/", "tools/"])
def test_a_tidy_project_stays_tidy(tmp_path, folder):
    text = TIDY if folder != "tools/" else TIDY.replace("openai\n\n", "openai\n")
    plant(tmp_path, {"pyproject.toml": SETTINGS, f"{folder}main.py": text, f"{folder}zebra.py": ""})
    assert complaints(tmp_path) == []

    migrate(tmp_path, "fix", "--no-cache", exits=(0,))

    assert list(tmp_path.glob(f"{folder}responses_adapters*.py"))
    assert complaints(tmp_path) == []


def test_an_untidy_file_is_not_reformatted(tmp_path):
    plant(tmp_path, {"pyproject.toml": SETTINGS, "main.py": f"import sys\n{TIDY}odd = [ sys ]\n", "zebra.py": ""})

    migrate(tmp_path, "fix", "--no-cache", exits=(0,))

    after = (tmp_path / "main.py").read_text()
    assert "get_content(reply)" in after
    assert after.startswith("import sys\nimport json\n") and after.endswith("odd = [ sys ]\n")


@pytest.mark.parametrize("company", [{}, {"zebra.py": ""}])
def test_generated_code_passes_whatever_rules_the_project_selects(tmp_path, company):
    settings = (
        '[tool.ruff]\nline-length = 60\n[tool.ruff.lint]\nselect = ["ALL"]\nignore = ["D", "CPY", "T20", "COM"]\n'
    )
    program = """import json

import openai

history = json.loads(input())
reply = openai.chat.completions.create(
    model="m", messages=history
)
print(json.loads(reply.choices[0].message.content))
"""
    plant(tmp_path, {"pyproject.toml": settings, "main.py": program, **company})
    assert complaints(tmp_path) == []

    migrate(tmp_path, "fix", "--no-cache", exits=(0,))

    assert complaints(tmp_path) == []
    assert "ruff: noqa" not in (tmp_path / "main.py").read_text()


def test_ruff_runs_as_often_for_many_files_as_for_one(tmp_path):
    def runs(count):
        files = {f"main_{number}.py": TIDY for number in range(count)}
        plant(tmp_path / str(count), {"pyproject.toml": SETTINGS, "zebra.py": "", **files})
        with patch("migrator.engine.tidy.subprocess", wraps=subprocess) as spy:
            migrate(tmp_path / str(count), "fix", "--no-cache", exits=(0,))
        return spy.run.call_count

    assert runs(1) == runs(4) > 0


def test_a_result_of_ruffs_that_fails_the_proof_is_not_written(tmp_path):
    def lose_the_comment(copies, root):
        for copy in copies:
            copy.write_text("x = 1\n")

    change = Change(tmp_path / "a.py", b"x = 0  # why\n", b"x = 1  # why\n")
    with patch("migrator.engine.tidy._tidy", lose_the_comment):
        assert tidied([change], tmp_path) == [change]


def test_a_formatted_notebook_stays_so_and_keeps_the_layout_of_its_json(tmp_path):
    plant(tmp_path, {"pyproject.toml": SETTINGS, "a.ipynb": notebook("%ls", TIDY.strip(), indent=3), "zebra.py": ""})
    assert complaints(tmp_path) == []

    migrate(tmp_path, "fix", "--no-cache", exits=(0,))

    assert complaints(tmp_path) == []
    after = (tmp_path / "a.ipynb").read_text()
    assert "get_content(reply)" in after and after.startswith('{\n   "cells"')
