"""The commands from end to end, on the real engine."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from migrator.cli import main
from migrator.engine import analysis as engine
from migrator.project.walk import JOURNAL
from migrator.rule.registry import all_rules
from tests.trees import make_read_only, notebook, plant, snapshot

CLIENT = "from openai import OpenAI\n\nclient = OpenAI()\n"
CALL = """reply = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
print(reply.choices[0].message.content)
"""
CHAT = CLIENT + CALL
SEEDED = CHAT.replace("model=", "seed=7, model=")


@pytest.fixture
def migrate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def migrate(*arguments, stdin=None, **environment):
        environment = {"NO_COLOR": None, "FORCE_COLOR": None, "MIGRATE_DEBUG": "1"} | environment
        return CliRunner().invoke(main, arguments, stdin, environment, catch_exceptions=False, prog_name="migrate")

    return migrate


def sources(root):
    return {name: data for name, data in snapshot(root).items() if not name.startswith(".migrate_cache/")}


def test_check_then_fix_then_check(migrate, tmp_path):
    before = sources(plant(tmp_path, {"a.py": CHAT, "b.py": "", "requirements.txt": "openai==1.50.0\n"}))
    assert migrate("check").exit_code == 1
    assert sources(tmp_path) == before

    fixed = migrate("fix")
    assert (fixed.exit_code, "1 Chat Completions call: 1 native." in fixed.stdout) == (0, True)
    assert "client.responses.create" in (tmp_path / "a.py").read_text()
    assert (tmp_path / "requirements.txt").read_text() == "openai==1.66.0\n"
    assert migrate("check", "--ignore", "RM", "--strict").stdout == "Nothing found in 2 files.\n"
    assert migrate("check").exit_code == 0


def test_the_diff_is_what_fix_writes(migrate, tmp_path):
    files = {"a.py": CHAT.replace("\n", "\r\n"), "b.ipynb": notebook("!ls\n" + CLIENT, "%%time\n" + CALL)}
    before = sources(plant(tmp_path, files))
    shown = migrate("fix", "--diff")
    assert (shown.exit_code, sources(tmp_path)) == (0, before)
    assert "2 native" in shown.stderr

    migrate("fix")
    after = sources(tmp_path)
    subprocess.run(["git", "apply"], input=shown.stdout_bytes, check=True, cwd=plant(tmp_path, files))
    assert sources(tmp_path) == after != before


def test_a_held_call_fails_the_run_until_a_setting_frees_it(migrate, tmp_path):
    plant(tmp_path, {"a.py": SEEDED})
    held = migrate("fix", "--output-format", "json")
    assert (held.exit_code, json.loads(held.stdout)["summary"]["calls"]["held"]) == (1, 1)
    plant(tmp_path, {"pyproject.toml": '[tool.migrate]\ndrop = ["seed"]'})
    assert migrate("fix").exit_code == 0
    assert "seed" not in (tmp_path / "a.py").read_text()


def test_a_broken_file_is_placed_and_the_others_go_on(migrate, tmp_path):
    plant(tmp_path, {"a.py": CHAT, "broken.py": CHAT + "x = = 1\n"})
    result = migrate("fix")
    assert result.exit_code == 2
    assert "broken.py:6:" in result.stderr
    assert "responses" in (tmp_path / "a.py").read_text()


def test_utf_16_is_reported_where_it_hides_a_call(migrate, tmp_path):
    plant(tmp_path, {"a.py": CHAT.encode("utf-16"), "b.py": "x = 1".encode("utf-16")})
    result = migrate("check")
    assert (result.exit_code, result.stderr.count("UTF-16")) == (2, 1)


def test_a_failed_write_is_not_reported_as_a_fix(migrate, tmp_path, monkeypatch):
    before = sources(plant(tmp_path, {"a.py": CHAT, "b.py": CHAT}))
    make_read_only(tmp_path / "b.py", monkeypatch)
    result = migrate("fix")
    assert (result.exit_code, sources(tmp_path)) == (2, before)
    assert "b.py: The file is read-only" in result.stderr
    assert "Fixed" not in result.stdout
    assert migrate("fix", "--exclude", "b.py").exit_code == 0


def test_the_run_after_a_kill_says_so_and_repairs(migrate, tmp_path):
    plant(tmp_path, {"a.py": CHAT, "b.py": CHAT})
    dying = """
import os
from migrator.cli import main
replace = os.replace
os.replace = lambda old, new: os._exit(9) if str(new).endswith("b.py") else replace(old, new)
main(["fix"])
"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 9
    assert (tmp_path / "a.py").read_text() != (tmp_path / "b.py").read_text()

    for arguments in (["check"], ["fix", "--diff"]):
        refused = migrate(*arguments)
        assert (refused.exit_code, "interrupted" in refused.stderr) == (2, True)
    repaired = migrate("fix")
    assert (repaired.exit_code, "interrupted" in repaired.stderr) == (0, True)
    assert (tmp_path / "a.py").read_text() == (tmp_path / "b.py").read_text() != CHAT
    assert not (tmp_path / JOURNAL).exists()


def test_a_baseline_fails_only_new_calls(migrate, tmp_path):
    plant(tmp_path, {"a.py": CHAT})
    assert migrate("check", "--baseline", "missing.json").exit_code == 2
    assert migrate("check", "--write-baseline").exit_code == 0
    plant(tmp_path, {"a.py": "# moved\n\n" + CHAT})
    assert (migrate("check").exit_code, migrate("check", "--no-baseline").exit_code) == (0, 1)

    plant(tmp_path, {"a.py": CHAT + CALL.replace("Hi", "New")})
    findings = json.loads(migrate("check", "--output-format", "json").stdout)["findings"]
    assert [finding["line"] for finding in findings if finding["is_call"]] == [6]


def test_standard_input_is_seen_within_its_project(migrate, tmp_path):
    before = sources(plant(tmp_path, {"pyproject.toml": "", "clients.py": CLIENT, "a.py": "saved = True\n"}))
    typed = "from clients import client\n" + CALL
    assert "a.py:2:9" in migrate("check", "--stdin-filename", "a.py", stdin=typed).stdout
    fixed = migrate("fix", "--stdin-filename", "a.py", "-", stdin=typed).stdout
    assert fixed.startswith("from clients import client\nreply = client.responses.create(")
    assert sources(tmp_path) == before


@pytest.mark.parametrize(("code", "exit_code"), [("x = 1\n", 0), (SEEDED, 1), (CHAT + "(", 2)])
def test_standard_input_comes_back_when_nothing_changes(migrate, code, exit_code):
    result = migrate("fix", "-", stdin=code)
    assert (result.stdout, result.exit_code) == (code, exit_code)


def test_colour(migrate, tmp_path):
    plant(tmp_path, {"a.py": CHAT})
    environments = [{}, {"FORCE_COLOR": "1"}, {"FORCE_COLOR": "1", "NO_COLOR": "1"}]
    assert ["\x1b[" in migrate("check", **each).stdout for each in environments] == [False, True, False]


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "gone.py"],
        ["check", "-", "."],
        ["check", "--statistics", "--output-format", "sarif"],
        ["explain", "x"],
    ],
)
def test_misuse_exits_with_2(migrate, arguments):
    assert migrate(*arguments).exit_code == 2


@pytest.mark.parametrize(("error", "exit_code"), [(KeyError("bug"), 2), (KeyboardInterrupt(), 130)])
def test_a_crash_cannot_pass_for_findings(migrate, monkeypatch, error, exit_code):
    def crash(*arguments, **options):
        raise error

    monkeypatch.setattr(engine, "analyse", crash)
    assert migrate("check", MIGRATE_DEBUG=None).exit_code == exit_code


def test_explain(migrate):
    assert len(migrate("explain").stdout.splitlines()) == len(all_rules())
    assert migrate("explain", "rm101").stdout == migrate("explain", "chat-call").stdout
    assert all_rules()[0].summary in migrate("explain", all_rules()[0].code).stdout
    assert "Did you mean `chat-call`" in migrate("explain", "chat_calls").stderr


@pytest.mark.parametrize(
    ("typed", "completed"), [("che", "check"), ("fix --drop n,se", "n,seed"), ("explain chat-cal", "chat-call")]
)
def test_shell_completion(migrate, typed, completed):
    words = {"COMP_WORDS": f"migrate {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert migrate(_MIGRATE_COMPLETE="bash_complete", **words).stdout == f"plain,{completed}\n"


@pytest.mark.parametrize(("code", "heavy"), [("x = 1", set()), (CHAT, {"libcst"})], ids=["no call", "a call"])
def test_heavy_packages_are_imported_only_at_need(tmp_path, code, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "migrator", "fix", os.fspath(plant(tmp_path, {"a.py": code}))]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert {line.rpartition("|")[2].strip() for line in imports} & {"libcst", "openai"} == heavy
