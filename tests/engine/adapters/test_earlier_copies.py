"""Projects that hold the functions of version 0.1.0."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from migrator.verify.scenarios import Occasion
from migrator.verify.server import Reply
from tests import harness
from tests.trees import snapshot

RELEASED = Path(__file__).parents[3] / "fixtures" / "released"
HOLDERS = {"inline": "main.py", "shared": "responses_adapters.py"}
FAILED = [Reply(failed=True)]
LATER = """
try:
    later = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "More?"}])
    print(later.choices[0].finish_reason == "stop", later.choices[0].message.content == "yes")
except Exception as problem:
    print(type(problem).__name__)
"""


@pytest.fixture(params=HOLDERS)
def holder(request, tmp_path):
    """The file with the generated functions, in a copy of a migrated project."""
    return shutil.copytree(RELEASED / request.param / "migrated", tmp_path / request.param) / HOLDERS[request.param]


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def reported(folder):
    findings = harness.check(folder)
    assert all((finding["code"], finding["severity"]) == ("RM902", "warning") for finding in findings)
    return {finding["message"].split("`")[1] for finding in findings}


def output(folder, script):
    crash, printed, _ = harness.observed(folder, script)
    assert crash is None
    return printed.splitlines()


def eventful(request):
    occasion = Occasion(request)
    return reply if (reply := occasion.one_call()).calls else Reply(text='{"name": "Oslo"}', commentary="Hm.")


def ruff(*arguments):
    done = subprocess.run([sys.executable, "-m", "ruff", *arguments, "--isolated", "--no-cache"], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_check_points_at_faulty_copies_however_they_are_written(holder):
    before = reported(holder.parent)
    assert before >= {"get_finish_reason", "get_final_text"}
    assert ("chat_chunks" in before) == (holder.parent.name == "shared")
    ruff("format", "--line-length=60", holder)
    for path in holder.parent.iterdir():
        path.write_text(path.read_text().replace("get_finish_reason", "get_finish_reason_").replace("\n", "\r\n"))
    assert reported(holder.parent) == before


def test_refreshed_code_behaves_as_the_original_did(holder):
    folder, original = holder.parent, RELEASED / holder.parent.name / "original"
    assert output(folder, FAILED) != output(original, FAILED)
    before = snapshot(folder)
    assert "Would refresh" in harness.migrate(folder, "refresh", "--diff", exits=[0]).stderr
    assert snapshot(folder) == before

    harness.migrate(folder, "refresh", exits=[0])

    after = snapshot(folder)
    assert [name for name in after if after[name] != before.get(name)] == [holder.name]
    for script in (FAILED, eventful):
        assert output(folder, script) == output(original, script)
    assert reported(folder) == set()
    ruff("check", "--select=F", holder)
    harness.migrate(folder, "refresh", exits=[0])
    assert snapshot(folder) == after


@pytest.mark.parametrize(
    ("old", "new", "is_reported"),
    [
        ("is not None and details", "and details", False),
        ("response.incomplete_details", "response.incomplete_details  # mine", True),
        ("any(item.type in kinds", "all(item.type in kinds", True),  # in a function that it calls
    ],
)
@pytest.mark.parametrize("holder", ["inline"], indirect=True)
def test_refresh_bypasses_no_edit(holder, old, new, is_reported):
    edit(holder, old, new)
    result = harness.migrate(holder.parent, "refresh", exits=[0, 1])
    assert new in holder.read_text()
    assert "as Chat said when a named tool was forced" in holder.read_text()
    assert ("Left `get_finish_reason`" in result.stdout) == is_reported
    assert ("get_finish_reason" in reported(holder.parent)) == is_reported


def test_a_later_fix_leaves_old_copies_to_old_code(holder):
    folder, main = holder.parent, holder.parent / "main.py"
    edit(holder, "is not None and details", "and details")
    main.write_text(main.read_text() + LATER)
    before, lines = output(folder, FAILED), holder.read_text().removesuffix(LATER).splitlines()

    harness.migrate(folder, "fix", "--no-cache", exits=[0])

    assert "get_finish_reason_(later)" in main.read_text()
    assert output(folder, FAILED) == before
    kept = iter(holder.read_text().splitlines())
    assert all(line in kept for line in lines if "import " not in line)

    # What that run added is known as today's, even after an edit.
    edit(holder, "def get_finish_reason_(", "@(lambda function: function)\ndef get_finish_reason_(")
    main.write_text(main.read_text() + LATER)
    harness.migrate(folder, "fix", "--no-cache", exits=[0])
    assert main.read_text().count("get_finish_reason_(later)") == 2
    assert holder.read_text().count("def get_finish_reason") == 2


def test_a_function_that_has_not_changed_is_used_again_with_its_edit(tmp_path):
    folder = shutil.copytree(RELEASED / "shared" / "migrated", tmp_path / "shared")
    module, main = folder / "responses_adapters.py", folder / "main.py"
    edit(module, 'cast("ToolChoice", choice)', 'cast("ToolChoice", choice.lower())')
    call = """client.chat.completions.create(model="m", messages=[{"role": "user", "content": ""}], tool_choice=it)"""
    main.write_text(f"""{main.read_text()}it = json.loads('"NONE"')\n{call}\n""")
    harness.migrate(folder, "fix", "--no-cache", exits=[0])
    *_, requests = harness.observed(folder, eventful)
    assert (requests[-1].api, requests[-1].body["tool_choice"]) == ("responses", "none")


def test_todays_copies_draw_nothing(tmp_path):
    folder = shutil.copytree(RELEASED / "shared" / "original", tmp_path / "shared")
    harness.migrate(folder, "fix", "--no-cache", "--bridge")
    assert "RM902" not in [finding["code"] for finding in harness.check(folder)]
    assert "No generated function needs" in harness.migrate(folder, "refresh", exits=[0]).stdout
