"""A cached `check` says what an uncached one says, whatever has changed."""

import json
import subprocess
import sys
from random import Random

import pytest

from migrator.engine import analysis as engine
from migrator.engine import reuse, run
from tests.harness import migrate
from tests.trees import plant

ASK = """\
from llm import client
from prompts import OPENING


def ask(text, cap=100):
    messages = [OPENING, {"role": "user", "content": text}]
    return client.chat.completions.create(model="gpt-5.5", messages=messages, max_tokens=cap)


print(ask("Hi").choices[0].message.content)
"""
ALONE = 'from openai import OpenAI\n\nOpenAI().chat.completions.create(model="gpt-5.5", messages=[])\n'
NEW = """\
from forms import TOOL
from openai import OpenAI

OpenAI().responses.create(model="gpt-5.5", input="Hi", tools=[TOOL], store=False)
"""
TAPED = "import vcr\n\nimport alone\n\n\n@vcr.use_cassette()\ndef test_alone():\n    assert alone\n"
PROJECT = {
    "pyproject.toml": "",
    "requirements.txt": "-r deps/base.txt\n",
    "deps/base.txt": "openai>=1.40\n",
    "llm.py": "from openai import OpenAI\n\nclient = OpenAI()\n",
    "prompts.py": 'OPENING = {"role": "system", "content": [{"type": "text", "text": "Be brief."}]}\n',
    "forms.py": 'TOOL = {"type": "web_search"}\n',
    "asking.py": ASK,
    "alone.py": ALONE,
    "new.py": NEW,
    "idle.py": "x = 1\n",
}
# What files become. None deletes one.
EDITS = {
    "the call": {"asking.py": ASK.replace("cap=100", "cap=4")},
    "the call moves down": {"asking.py": f"\n{ASK}"},
    "the client": {"llm.py": PROJECT["llm.py"].replace("()", '(base_url="https://relay.example.com")')},
    "a shared value": {"prompts.py": PROJECT["prompts.py"] + "print(OPENING)\n"},
    "a piece of a Responses call": {"forms.py": 'TOOL = {"type": "function", "function": {"name": "f"}}\n'},
    "a caller in a file that was never opened": {"idle.py": 'from asking import ask\n\nprint(ask("Hi"))\n'},
    "a setter in a file that was never opened": {"idle.py": 'import llm\n\nllm.client.base_url = "http://relay"\n'},
    "a call in a file that had none": {"idle.py": ALONE},
    "an ignore comment in a file that had none": {"idle.py": "x = 1  # migrate-ignore\n"},
    "a caller in a new file": {"more.py": 'from asking import ask\n\nprint(ask("Hi"))\n'},
    "a package takes a module's place": {"prompts/__init__.py": 'OPENING = {"role": "user", "name": "Al"}\n'},
    "a file goes": {"llm.py": None},
    "a file loses its call": {"alone.py": "x = 1\n"},
    "a file no longer parses": {"alone.py": f"{ALONE}def (\n"},
    "a manifest": {"requirements.txt": "openai<1.50\n"},
    "a file that a manifest includes": {"deps/base.txt": "openai<1.50\n"},
    "a .env file": {".env": "OPENAI_BASE_URL=https://relay.example.com/v1\n"},
    "a deployment's file": {"deploy/app.yml": "env:\n  OPENAI_BASE_URL: https://relay.example.com/v1\n"},
    "a setting": {"pyproject.toml": '[tool.migrate]\nchat-hosts = ["x.example.com"]\nexclude = ["alone.py"]\n'},
    "git's ignore file": {".gitignore": "alone.py\n"},
}


def report(folder, *options):
    result = migrate(folder, "check", "--output-format", "json", *options, exits=(0, 1, 2))
    return result.exit_code, json.loads(result.stdout), result.stderr


def edit(folder, files):
    for name, text in files.items():
        if text is None:
            (folder / name).unlink(missing_ok=True)
        else:
            plant(folder, {name: text})


@pytest.fixture
def project(tmp_path):
    return plant(tmp_path, PROJECT)


@pytest.fixture
def planned(monkeypatch):
    """The names of the files that runs set out to plan."""
    names, plan = [], run._plan_files

    def spy(workspace, first, *rest, **options):
        names.extend(path.name for path in first)
        return plan(workspace, first, *rest, **options)

    monkeypatch.setattr(run, "_plan_files", spy)
    return names


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_shows_in_the_next_run_and_so_does_its_undoing(project, name):
    before = report(project)
    edit(project, EDITS[name])

    after = report(project)

    assert before != after == report(project, "--no-cache") == report(project)
    edit(project, {file: PROJECT.get(file) for file in EDITS[name]})
    assert report(project) == before


def test_cached_and_uncached_runs_agree_under_random_edits(project):
    random, seen = Random(7), set()
    for _ in range(60):
        for files in random.sample(list(EDITS.values()), random.randint(1, 2)):
            edit(project, files if random.random() < 0.4 else {name: PROJECT.get(name) for name in files})
        options = random.choice([[], [], ["--assume-responses"], ["--no-adapters"]])
        names = sorted(path.name for path in project.iterdir() if path.suffix in (".py", ".txt"))
        options += random.sample(names, random.choice([0, 0, 1, 2, 5]))

        cached = report(project, *options)

        assert cached == report(project, "--no-cache", *options)
        seen.add(json.dumps(cached))
    assert len(seen) > 15


@pytest.mark.parametrize(
    ("name", "again"),
    [("idle.py", []), ("alone.py", ["alone.py"]), ("prompts.py", ["asking.py"]), ("forms.py", ["new.py"])],
)
def test_only_what_has_read_a_changed_file_is_planned_again(project, planned, name, again):
    report(project)
    planned.clear()
    edit(project, {name: f"{PROJECT[name]}edited = True\n"})

    report(project)
    report(project)

    assert planned == again


def test_a_new_file_and_another_requirement_leave_the_results_in_force(project, planned):
    report(project)
    planned.clear()

    edit(project, {"a/first.py": "y = 2\n", "idle.py": None, "requirements.txt": "-r deps/base.txt\nrich\n"})
    cached = report(project)

    assert planned == []
    assert cached == report(project) == report(project, "--no-cache")


def test_a_type_checker_among_the_requirements_counts_and_another_package_does_not(tmp_path, planned):
    old = 'import openai\n\nprint(openai.ChatCompletion.create(model="gpt-5.5", messages=[]).usage.prompt_tokens)\n'
    report(plant(tmp_path, {"requirements.txt": "rich\n", "main.py": old}))
    planned.clear()

    report(plant(tmp_path, {"requirements.txt": "rich\nflask\n"}))
    assert planned == []
    report(plant(tmp_path, {"requirements.txt": "rich\nmypy\n"}))
    assert planned == ["main.py"]


def test_a_run_on_one_folder_follows_the_calls_outside_it(project):
    edit(project, {"parts/shape.py": "TOOL = {}\n", "forms.py": "from parts.shape import TOOL\n"})
    clean = report(project, "parts")
    edit(project, {"parts/shape.py": EDITS["a piece of a Responses call"]["forms.py"]})

    assert clean != report(project, "parts") == report(project, "parts", "--no-cache")


def test_a_hook_and_a_whole_run_help_each_other(project, planned):
    report(project)
    planned.clear()
    edit(project, {"idle.py": "print(reply.output_text)\n"})  # it might be a piece of any Responses call's flow

    assert report(project, "idle.py")[0] == 0
    report(project)

    assert planned == []


def test_a_flow_is_held_only_in_the_run_that_leaves_out_a_piece_of_it(project):
    runs = [report(project, *paths) for paths in ([], ["asking.py"], [])]

    assert runs[0] == runs[2] == report(project, "--no-cache")
    assert runs[1] == report(project, "asking.py", "--no-cache")
    assert "outside the paths given" in json.dumps(runs[1])


def test_another_version_of_the_tool_plans_afresh(project, planned, monkeypatch):
    report(project)
    monkeypatch.setattr(reuse, "tool_version", lambda: b"next")

    report(project)

    assert planned.count("alone.py") == 2


def test_a_new_recording_shows_in_the_next_run(project):
    edit(project, {"tests/test_alone.py": TAPED})
    before = report(project)
    edit(project, {"tests/cassettes/alone.yaml": "uri: https://api.openai.com/v1/chat/completions\n"})

    assert before != report(project) == report(project, "--no-cache")


def test_paths_in_messages_follow_the_working_folder(project):
    report(project)

    assert report(project / "deps", "..") == report(project / "deps", "..", "--no-cache")


def test_runs_at_the_same_time_agree(project):
    expected = report(project, "--no-cache")[1]
    command = [sys.executable, "-m", "migrator", "check", "--output-format", "json"]

    runs = [subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) for _ in range(4)]

    assert [json.loads(run.communicate()[0]) for run in runs] == [expected] * 4
    assert report(project)[1] == expected


def test_a_file_that_is_away_for_a_moment_leaves_nothing_stale(project, monkeypatch):
    edit(project, EDITS["a caller in a file that was never opened"])
    relevant_files = engine.relevant_files

    def while_it_is_replaced(workspace):
        (project / "idle.py").rename(project / "away")
        found = relevant_files(workspace)
        (project / "away").rename(project / "idle.py")
        return found

    with monkeypatch.context() as patch:
        patch.setattr(engine, "relevant_files", while_it_is_replaced)
        report(project)

    assert report(project) == report(project, "--no-cache")


def test_a_linked_folder_of_requirements_may_come_to_lead_elsewhere(project):
    pins = {"old/pins.txt": "openai<1.50\n", "new/pins.txt": "openai>=2\n", "requirements.txt": "-r now/base.txt\n"}
    edit(project, {**pins, "old/base.txt": "-r pins.txt\n", "new/base.txt": "-r pins.txt\n"})
    (project / "now").symlink_to("new")
    before = report(project)
    (project / "now").unlink()
    (project / "now").symlink_to("old")

    assert before != report(project) == report(project, "--no-cache")


def test_closed_standard_input_is_reported(project):
    code = "import sys; from migrator.__main__ import run; sys.stdin = None; run()"

    ended = subprocess.run([sys.executable, "-c", code, "check", "-"], cwd=project, capture_output=True, check=False)

    assert (ended.returncode, ended.stderr.strip()) == (2, b"Error: Standard input is closed.")


def test_shares_that_overlap_do_not_displace_one_another(tmp_path, planned):
    call = 'OpenAI().responses.create(model="gpt-5.5", input="Hi", store=False)\n'
    users = {f"{name}.py": f"from shared import OpenAI\n{call}" for name in ("first", "second")}
    plant(tmp_path, {"pyproject.toml": "", "shared.py": f"from openai import OpenAI\n{call}", **users})
    report(tmp_path)
    edit(tmp_path, {"first.py": f"\n{users['first.py']}"})
    report(tmp_path)
    planned.clear()

    report(tmp_path)

    assert planned == []
