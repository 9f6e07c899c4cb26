"""One `check` shows the whole way, and each step of it comes true."""

import json
import shlex
import textwrap
import tomllib

import pytest

from migrator.engine import advice
from migrator.model.options import Option
from migrator.model.settings import DROPPABLE, Settings
from tests.harness import migrate
from tests.trees import plant

PLAIN = "from openai import OpenAI\n\nclient = OpenAI()\n"
RELAY = 'from openai import OpenAI\n\nclient = OpenAI(base_url="https://relay.example.com/v1")\n'
FORWARDS = "def forward(**options):\n    return client.chat.completions.create(**options)\n"


def ask(keywords="", model="gpt-5.5", comment=""):
    call = f'client.chat.completions.create(model="{model}", messages=[], {keywords})'
    return f"print({call}.choices[0].message.content){comment}\n"


def with_unknown(key):
    return f"def ask_with_{key}(value):\n    {ask(f'{key}=value')}"


def report(folder, *options, command="check"):
    return json.loads(migrate(folder, command, "--output-format", "json", *options).stdout)


def steps(folder, *options):
    return [(" ".join(step["options"]), step["held"]) for step in report(folder, *options)["summary"]["advice"]]


PROJECTS = {
    "a pin and a cap lie behind the address": (
        {"a.py": RELAY + ask("seed=1, max_tokens=5") + ask() + FORWARDS, "requirements.txt": "openai>=1.2,<1.30\n"},
        [("--upgrade-sdk", 3), ("--assume-responses", 2), ("--bridge", 1), ("--raise-caps", 1), ("--drop seed", 0)],
    ),
    "nothing is given up for a call that the bridge frees": ({"a.py": PLAIN + with_unknown("stop")}, [("--bridge", 0)]),
    "nor for one that the bridge frees once another setting is gone": (
        {"a.py": PLAIN + "def ask(value):\n    " + ask("seed=1, stop=value")},
        [("--bridge", 1), ("--drop seed", 0)],
    ),
    "no bridge where a loss that another file needs does its work": (
        {"a.py": PLAIN + with_unknown("seed"), "b.py": PLAIN + ask("seed=1")},
        [("--drop seed", 0)],
    ),
    "a bridge that one file needs counts in the others": (
        {"a.py": PLAIN + with_unknown("seed"), "b.py": PLAIN + ask("seed=1"), "c.py": PLAIN + FORWARDS},
        [("--bridge", 1), ("--drop seed", 0)],
    ),
    "no step for a call that stays in any case": (
        {
            "a.py": RELAY
            + ask("seed=1", model="gpt-4o-audio-preview")
            + ask("n=2", comment="  # migrate-ignore")
            + ask()
        },
        [("--assume-responses", 1)],
    ),
    "a call waits for the one whose result it shares code with": (
        {
            "a.py": PLAIN
            + 'if input():\n    reply = client.chat.completions.create(model="gpt-5.5", messages=[], seed=1)\n'
            + 'else:\n    reply = client.chat.completions.create(model="gpt-5.5", messages=[])\n'
            + "print(reply.choices[0].message.content)\n"
        },
        [("--drop seed", 0)],
    ),
}


@pytest.mark.parametrize(("files", "expected"), PROJECTS.values(), ids=PROJECTS)
def test_each_step_comes_true(tmp_path, files, expected):
    plant(tmp_path, files)
    assert steps(tmp_path) == expected
    options = []
    for option, held in expected:
        options += option.split()
        assert report(tmp_path, "--no-advice", *options)["summary"]["calls"]["held"] == held


def test_every_option_is_a_setting_and_has_a_cost():
    settings = Settings().given(list(Option))
    assert settings.drop == set(DROPPABLE)
    assert all(option.cost for option in Option)


def test_a_call_has_all_of_its_blockers_though_no_option_frees_it(tmp_path):
    call = 'send(client.chat.completions.create(model="gpt-4o-audio-preview", messages=[], seed=1))\n'
    plant(tmp_path, {"a.py": RELAY + call})
    (finding,) = (finding for finding in report(tmp_path)["findings"] if finding["is_call"])
    assert finding["blocker"] == finding["blockers"][0]
    assert [(blocker["code"], blocker["options"]) for blocker in finding["blockers"]] == [
        ("RM102", ["--assume-responses"]),
        ("RM107", []),
        ("RM209", ["--drop", "seed"]),
        ("RM101", ["--bridge"]),
    ]
    text = migrate(tmp_path, "check").stdout
    assert all(blocker["reason"] in text and blocker["way_forward"] in text for blocker in finding["blockers"])
    assert "The way forward" not in text


@pytest.mark.parametrize("follows", ["the command", "the table"])
def test_the_command_and_the_table_keep_what_the_user_has_set(tmp_path, follows):
    own = {"drop": ["stop"], "exclude": ['o"dd\\ \x1b[2J'], "per-file-ignores": {"old/": ["RM101"]}}
    table = (
        '[tool.migrate]\ndrop = ["stop"]\nexclude = ["o\\"dd\\\\ \\u001b[2J"]\nper-file-ignores."old/" = ["RM101"]\n'
    )
    plant(tmp_path, {"pyproject.toml": table, "my app/a.py": RELAY + ask('seed=1, stop="x", n=2')})
    text = migrate(tmp_path, "check", "--drop", "n", "my app").stdout
    command, table = (textwrap.dedent(block) for block in text.split("\n\n")[-3::2])
    assert command == "migrate fix --drop n,seed --assume-responses 'my app'"
    assert "\x1b" not in table
    assert tomllib.loads(table)["tool"]["migrate"] == own | {"drop": ["stop", "n", "seed"], "assume-responses": True}
    if follows == "the table":
        plant(tmp_path, {"pyproject.toml": table})
        command = "migrate fix"
    assert "Changed my app/a.py" in migrate(tmp_path, *shlex.split(command)[1:], exits=(0,)).stdout


def test_calls_in_the_baseline_are_not_counted_and_cost_nothing(tmp_path, monkeypatch):
    plant(tmp_path, {"a.py": PLAIN + ask("n=2")})
    with monkeypatch.context() as patch:
        patch.delattr(advice, "Migration")
        migrate(tmp_path, "check", "--write-baseline")
        assert steps(tmp_path) == []
    plant(tmp_path, {"b.py": PLAIN + ask("seed=1")})
    assert steps(tmp_path) == [("--drop seed", 0)]


def test_nothing_is_planned_again_without_need(tmp_path, monkeypatch):
    plant(tmp_path, {"a.py": PLAIN + ask("seed=1")})
    assert steps(tmp_path) == [("--drop seed", 0)]
    monkeypatch.delattr(advice, "Migration")
    assert steps(tmp_path) == [("--drop seed", 0)], "from the cache"
    assert steps(tmp_path, "--no-advice") == steps(tmp_path, "--drop", "seed") == []
    migrate(tmp_path, "check", "--no-cache", "--output-format", "sarif")


def test_the_summary_names_what_is_given_up_and_what_stays_on_chat(tmp_path):
    source = "def ask(config, **more):\n    " + ask("seed=config.seed, n=1, stop=config.stop, max_tokens=5, **more")
    plant(tmp_path, {"a.py": PLAIN + source + ask("seed=7")})
    notes = report(tmp_path, "--bridge", "--drop", "seed,n", "--raise-caps", command="fix")["summary"]["notes"]
    assert [note for note in notes if "--" in note] == [
        "--drop leaves `seed=7` in a.py without effect.",
        "--drop leaves `seed=config.seed` in a.py without effect.",
        "--raise-caps leaves `max_tokens=5` in a.py without effect below 16.",
        "A bridged request stays on Chat Completions whenever a.py gives it `stop`. To move it, pass --drop stop.",
    ]
    assert "max_tokens=16" in (tmp_path / "a.py").read_text(), "or the bridge would never leave Chat"


def test_the_summary_says_that_a_fake_keeps_its_tests_on_chat(tmp_path):
    test = (
        "from unittest.mock import MagicMock, patch\n\nimport a\n\n\n"
        'def test_it():\n    with patch("a.client", MagicMock()) as client:\n        a.forward(**load())\n'
        "        client.chat.completions.create.assert_called_once()\n"
    )
    plant(tmp_path, {"a.py": PLAIN + FORWARDS, "test_a.py": test})
    note = "The bridge leaves the fake client in test_a.py on Chat, so its tests never reach Responses."
    assert note in report(tmp_path, "--bridge")["summary"]["notes"]
