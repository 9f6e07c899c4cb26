"""The README's first command, run where the README runs it."""

import re
from pathlib import Path

from tests.harness import migrate

ROOT = Path(__file__).parents[2]


def changed_lines(diff):
    return [line[0] + line[1:].strip() for line in diff.splitlines() if re.match(r"[-+](?![-+]{2}).*\S", line)]


def test_the_sample_migrates_as_shown_and_in_few_lines():
    shown = re.search(r"(?s)```diff\n(.*?)```", (ROOT / "README.md").read_text())[1]

    lines = changed_lines(migrate(ROOT, "fix", "--no-cache", "--diff", "fixtures/sample").stdout)

    assert set(changed_lines(shown)) <= set(lines)
    assert sum(1 if line[0] == "+" else -1 for line in lines) <= 30
