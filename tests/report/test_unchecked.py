"""The summary owns up to the JavaScript and TypeScript that it has not checked."""

import json

import pytest

from tests.harness import migrate
from tests.trees import plant

CALL = "await openai.chat.completions.create({ model, messages });\n"
FILES = {
    "pyproject.toml": '[tool.migrate]\nexclude = ["vendor"]\n',
    ".gitignore": "dist/\nbuilt.js\n",
    "api/main.py": "print('Hi')\n",
    "web/chat.ts": CALL,
    "web/raw.jsx": 'fetch("https://api.openai.com/v1/chat/completions");\n',
    "web/moved.ts": "await openai.responses.create({ model, input });\n",
    **dict.fromkeys(["web/built.js", "web/sdk.min.js", "dist/a.js", "node_modules/a/a.js", "vendor/a.js"], CALL),
}


@pytest.fixture
def root(tmp_path):
    return plant(tmp_path, FILES)


def unchecked(root, *arguments):
    output = migrate(root, *arguments, "--output-format", "json", exits=(0,)).stdout
    return json.loads(output)["summary"]["unchecked"]


@pytest.mark.parametrize("command", ["check", "fix"])
def test_only_the_projects_own_files_count(root, command):
    assert unchecked(root, command) == ["web/chat.ts", "web/raw.jsx"]


@pytest.mark.parametrize("output_format", ["text", "github"])
def test_the_summary_counts_them(root, output_format):
    output = migrate(root, "check", "--output-format", output_format, exits=(0,)).stdout

    assert "Not checked: 2 JavaScript or TypeScript files" in output


def test_files_outside_the_paths_given_do_not_count(root):
    assert unchecked(root, "check", "api") == []


def test_a_later_run_sees_an_edit(root):
    unchecked(root, "check")
    plant(root, {"web/chat.ts": FILES["web/moved.ts"]})

    assert unchecked(root, "check") == ["web/raw.jsx"]
