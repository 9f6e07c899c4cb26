"""The manual's walkthrough, followed step by step."""

import re
import shutil
import sys
from pathlib import Path

from tests.harness import migrate

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"(?s)```(console|toml)\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text())


def test_each_command_prints_what_the_page_shows(tmp_path):
    project = shutil.copytree(ROOT / "fixtures/walkthrough", tmp_path / "triage")
    statuses = []
    for language, block in BLOCKS:
        if language == "toml":
            with open(project / "pyproject.toml", "a") as settings:
                settings.write(f"\n{block}")
        for command, shown in re.findall(r"(?ms)^\$ migrate (.*?)\n(.*?)(?=^\$ |\Z)", block):
            result = migrate(project, *(sys.executable if word == "python" else word for word in command.split()))
            statuses.append(result.exit_code)

            pattern = r"(?:.*\n)*?".join(map(re.escape, shown.split("[...]\n")))
            assert re.fullmatch(pattern, result.output), f"`migrate {command}` now prints:\n{result.output}"

    assert statuses == [1, 1, 0, 1, 0, 0]
