"""What ruff accepted before `fix`, it accepts afterwards. Any other file is left as its owner wrote it."""

import subprocess

import pytest
from ruff import find_ruff_bin

from tests.harness import migrate
from tests.trees import plant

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
