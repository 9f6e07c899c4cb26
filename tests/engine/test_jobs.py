"""A run that is split between cores gives what one process gives."""

import os
import subprocess
import sys
from contextlib import nullcontext

import pytest

from migrator.cli import run
from migrator.engine import jobs, pool
from migrator.project import workspace
from tests.harness import check, migrate
from tests.trees import plant, snapshot

HEAD = "from openai import OpenAI\n\nclient = OpenAI()\n"
CALL = 'print(client.chat.completions.create(model="gpt-5.5", messages={}).choices[0].message.content)\n'
ON_RESPONSES = 'print(client.responses.create(model="gpt-5.5", input=ASK, store=False).output_text)\n'
MOCK = """\
from unittest.mock import MagicMock, patch


def test_both():
    with patch("openai.resources.chat.completions.Completions.create") as create:
        create.return_value.choices = [MagicMock(message=MagicMock(content="Hi"))]
        import a.one, b.two
"""
SHARED = 'ASK = [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]\n'
IMPORTS = f"{HEAD}from prompts import ASK\n"
PROJECTS = {
    "apart": {"a/one.py": HEAD + CALL.format("[]"), "b/two.py": HEAD + CALL.format("[]")},
    "one flow": {"a/one.py": IMPORTS + CALL.format("ASK"), "b/two.py": IMPORTS + CALL.format("ASK")},
    "one is held": {"a/one.py": IMPORTS + CALL.format("ASK"), "b/two.py": IMPORTS + CALL.format("ASK, n=2")},
    "one repair": {"a/one.py": IMPORTS + ON_RESPONSES, "b/two.py": IMPORTS + ON_RESPONSES},
    "one on each API": {"a/one.py": IMPORTS + ON_RESPONSES, "b/two.py": IMPORTS + CALL.format("ASK")},
    "one mock for all": {
        "a/one.py": HEAD + CALL.format("[]"),
        "b/two.py": HEAD + CALL.format("[]"),
        "tests/test_all.py": MOCK,
    },
    "two edits to one file": {
        "a/one.py": IMPORTS + CALL.format("ASK"),
        "b/two.py": f"{HEAD}from prompts import MORE\n" + CALL.format("MORE"),
    },
}


def test_check_predicts_fix_beside_an_unrelated_call(tmp_path):
    dumps = HEAD + ON_RESPONSES.replace("ASK", "[]").replace("output_text", "choices[0].message.model_dump()")
    sends = f"{HEAD}def send(other):\n    {ON_RESPONSES.replace('ASK', '[other.model_dump()]')}"
    plant(tmp_path, {"a.py": dumps, "b.py": sends})

    assert [finding["outcome"] for finding in check(tmp_path)] == ["adapted"]
    assert migrate(tmp_path, "fix").exit_code == 0


@pytest.mark.parametrize(
    ("name", "start_method"), [*((name, None) for name in PROJECTS), ("one flow", "spawn")], indirect=["start_method"]
)
def test_two_cores_give_the_result_of_one(tmp_path, monkeypatch, name, start_method):
    files = {"requirements.txt": "openai>=1.0\n", "prompts.py": SHARED + SHARED.replace("ASK", "MORE")}
    pooled, in_parallel = [], pool.in_parallel
    monkeypatch.setattr(jobs, "WORTH_A_CORE", 1)
    monkeypatch.setattr(workspace, "_MOST_BYTES_KEPT", 0)
    monkeypatch.setattr(pool, "in_parallel", lambda *given: in_parallel(*given[:3], pooled.append))
    results = []
    for cores in (1, 2):
        folder = tmp_path / str(cores)
        plant(folder, {"pyproject.toml": '[tool.migrate]\nexclude = ["old/"]\n', **files, **PROJECTS[name]})
        monkeypatch.setattr(jobs, "available_cores", lambda cores=cores: cores)
        findings = check(folder)
        migrate(folder, "fix", "--no-cache")
        results.append((findings, snapshot(folder)))

    assert pooled.count(2) == 2, "workers did not do the jobs of both runs"
    assert results[0] == results[1]
    assert "responses.create" in (tmp_path / "2/a/one.py").read_text()


def test_only_the_first_process_draws_the_progress_bar(tmp_path, monkeypatch):
    plant(tmp_path, {"pyproject.toml": "", **PROJECTS["apart"]})

    def draw(*_):
        (tmp_path / f"{os.getpid()}.drawn").touch()

    monkeypatch.setattr(jobs, "WORTH_A_CORE", 1)
    monkeypatch.setattr(jobs, "available_cores", lambda: 2)
    monkeypatch.setattr(run, "progress_bar", lambda: nullcontext(draw))

    migrate(tmp_path, "fix", "--no-cache")

    assert [path.stem for path in tmp_path.glob("*.drawn")] == [str(os.getpid())]


def test_a_small_run_does_without_multiprocessing(tmp_path):
    plant(tmp_path, {"pyproject.toml": "", **PROJECTS["apart"]})

    command = [sys.executable, "-X", "importtime", "-m", "migrator", "fix"]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr

    assert "migrator.engine.run" in imports
    assert "multiprocessing" not in imports
