import json
import shutil
from pathlib import Path
from random import Random

import pytest

from migrator.index.cache import FOLDER_NAME, Cache
from tests.harness import migrate
from tests.trees import plant

SAMPLE = Path(__file__).parents[2] / "fixtures" / "sample"
EDITS = [
    ("helpdesk/llm.py", "OpenAI()", 'OpenAI(base_url="https://relay.example.com")'),
    ("helpdesk/llm.py", '"gpt-5.5"', '"gpt-audio"'),
    ("helpdesk/summaries.py", "max_tokens=40", "max_tokens=4"),
    ("helpdesk/summaries.py", "completion.choices[0].message.content", "completion"),
    ("helpdesk/agent.py", "import json", "\n\nimport json"),
    (
        "main.py",
        "print(Agent().reply_to(question))",
        "agent = Agent()\nprint(agent.reply_to(question), agent.messages)",
    ),
    ("requirements.txt", ">=1.40", "<1.50"),
]


def report(folder, *options):
    return json.loads(migrate(folder, "check", "--output-format", "json", *options).stdout)


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample", ignore=shutil.ignore_patterns(FOLDER_NAME))


def test_cached_and_uncached_runs_agree_under_random_edits(project):
    random, seen = Random(7), set()
    for _ in range(20):
        name, one, other = random.choice(EDITS)
        text = (project / name).read_text()
        (project / name).write_text(text.replace(other, one) if other in text else text.replace(one, other))
        options = random.choice([[], ["--assume-responses"], ["--no-adapters"]])

        cached = report(project, *options)

        assert cached == report(project, "--no-cache", *options)
        seen.add(json.dumps(cached))
    assert len(seen) > 5


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"Call", b"Name")]
)
def test_a_damaged_entry_is_a_miss(project, damage):
    expected = report(project)
    entries = [path for path in (project / FOLDER_NAME).iterdir() if path.name != ".gitignore"]
    assert entries
    for entry in entries:
        entry.write_bytes(damage(entry.read_bytes()))

    assert report(project) == expected


def test_it_keeps_out_of_git_and_can_be_turned_off(project):
    report(project, "--no-cache")
    assert not (project / FOLDER_NAME).exists()

    report(project)
    assert (project / FOLDER_NAME / ".gitignore").read_text() == "*\n"


def test_a_cache_that_cannot_be_written_changes_nothing(project):
    expected = report(project, "--no-cache")
    (project / FOLDER_NAME).write_text("a file is in the way")

    assert report(project) == expected


def test_nothing_is_written_through_a_link(tmp_path):
    elsewhere = plant(tmp_path / "elsewhere", {"mine": "old"})
    (tmp_path / FOLDER_NAME).symlink_to(elsewhere)

    Cache(tmp_path).save("x = 1", b"facts")

    assert [path.name for path in elsewhere.iterdir()] == ["mine"]


def test_another_version_of_the_tool_shares_no_entry(tmp_path):
    old, new = Cache(tmp_path), Cache(tmp_path)
    old._version = b"old"
    old.save("x = 1", b"facts")

    assert (old.load("x = 1"), new.load("x = 1")) == (b"facts", None)
