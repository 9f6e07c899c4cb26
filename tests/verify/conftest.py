import json
import subprocess
import textwrap

import pytest
from click.testing import CliRunner

from migrator.cli import main


class Scratch:
    """A project in the working directory."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def migrate_by_hand(self, original, migrated):
        self.write(original)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Original"]):
            subprocess.run(["git", *words], cwd=self.root, check=True, capture_output=True)
        self.write(migrated)

    def verify(self, *arguments):
        return CliRunner().invoke(
            main, ["verify", *map(str, arguments)], env={"MIGRATE_DEBUG": "1"}, catch_exceptions=False
        )

    def report(self, *arguments):
        result = self.verify("--output-format", "json", *arguments)
        report = json.loads(result.stdout)
        differences = [difference for call in report["calls"] for difference in call["differences"]]
        return {**report, "exit": result.exit_code, "differences": differences}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (root := tmp_path / "project").mkdir()
    monkeypatch.chdir(root)
    return Scratch(root)
