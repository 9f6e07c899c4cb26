"""The manual's sample rule, added to a copy of the repository word for word."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.trees import plant

ROOT = Path(__file__).parents[2]
SECTION = (ROOT / "docs/architecture.md").read_text().partition("## Adding a rule")[2]


def test_the_sample_rule_works_as_the_manual_says(tmp_path):
    for folder in ("migrator", "rules", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "migrator_rules").symlink_to("rules")  # as an editable install would name it
    files = dict(match[::2] for match in re.findall(r"(?s)`(\S+)`:\n\n(`{3,})\w+\n(.*?\n)\2\n", SECTION))
    source, cases = (plant(tmp_path, files) / name for name in files)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}

    for command in re.findall(r"(?m)^python3 dev.py (?:python -m )?(.*)", SECTION):
        run = [sys.executable, "-m", *command.split()]
        done = subprocess.run(run, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    assert "print(reply.output_text, None)" in cases.read_text()
    assert "main.py:1 RM101 held" in cases.read_text()
    assert "print(None)" in source.read_text()
    assert "RM399" in (tmp_path / "docs/rules/reply-audio.md").read_text()
    assert "RM399" not in (ROOT / "docs/rules/README.md").read_text()
