"""`fix` sees the whole project and stays inside it, whichever files it is given."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from migrator.cli import batches
from tests.harness import migrate
from tests.trees import plant, snapshot

ASK = """from openai import OpenAI


def ask():
    return OpenAI().chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
"""
READER = "from llm import ask\n\nprint(ask().choices[0].message.content)\n"
CHAT = ASK + "\n\nprint(ask().choices[0].message.content)\n"
FLOW = {"llm.py": ASK, "main.py": READER}
GATEWAY = CHAT.replace("OpenAI()", 'OpenAI(base_url="https://llm.example.com/v1")')
SEEDED = CHAT.replace("model=", "seed=7, model=")


@pytest.fixture(autouse=True)
def no_surroundings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "PRE_COMMIT"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


def git(folder, *arguments):
    options = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
    return subprocess.run(["git", *options, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(root, files):
    plant(root, files)
    for command in (["init"], ["add", "--force", "."], ["commit", "-m", "Start"]):
        git(root, *command)
    return root


def run(root, *arguments, exits=(0, 1)):
    return json.loads(migrate(root, *arguments, "--output-format", "json", exits=exits).stdout)


def changed(root, *arguments):
    return run(root, "fix", "--no-cache", *arguments)["summary"]["changed"]


def calls(report):
    return [finding for finding in report["findings"] if finding["is_call"]]


def table(*lines):
    return "\n".join(["[tool.migrate]", *lines, ""])


@pytest.mark.parametrize("name", ["bin/report", "bin/report-2.1", "www/report.cgi"])
def test_a_script_with_no_suffix_moves_with_its_flow(tmp_path, name):
    others = {"bin/shell": f"#!/bin/sh\n{READER}", "NOTES": READER}
    plant(tmp_path, FLOW | others | {name: f"#!/usr/bin/env -S python3 -u\n{READER}"})
    assert set(changed(tmp_path)) == {name, *FLOW}


@pytest.mark.parametrize("pattern", ["reports/", "*.py", "/reports/daily/*"])
def test_a_tracked_file_counts_though_git_would_ignore_it(tmp_path, pattern):
    repository(tmp_path, FLOW | {".gitignore": pattern, "reports/daily/read.py": READER, "reports/daily/own.py": CHAT})
    plant(tmp_path, {"reports/daily/scratch.py": CHAT})
    assert [call["path"] for call in calls(run(tmp_path, "check", exits=[1]))] == ["llm.py", "reports/daily/own.py"]
    assert changed(tmp_path, *FLOW) == []
    assert changed(tmp_path) == [*FLOW, "reports/daily/own.py", "reports/daily/read.py"]


@pytest.mark.parametrize("name", ["ignored/job.py", "bin/job"])
def test_no_new_module_goes_where_it_would_be_left_behind(tmp_path, name):
    code = "#!/usr/bin/env python\n" + CHAT.replace("message.content", "finish_reason")
    repository(tmp_path, {".gitignore": "ignored/", name: code, "ignored/other.py": "", "bin/other.py": ""})
    assert changed(tmp_path) == [name]


def test_verify_samples_a_script_with_no_suffix(tmp_path):
    migrate(repository(tmp_path, {"job": f"#!/usr/bin/env python\n{CHAT}"}), "fix")
    assert "job:6" in migrate(tmp_path, "verify", "--against", "HEAD", exits=[0]).stdout


def test_naming_an_ignored_folder_takes_its_untracked_files_too(tmp_path):
    plant(repository(tmp_path, {".gitignore": "lab/", "lab/a.py": CHAT}), {"lab/b.py": CHAT})
    assert changed(tmp_path, "lab") == ["lab/a.py", "lab/b.py"]


def test_a_tracked_environment_is_still_skipped(tmp_path):
    repository(tmp_path, {".gitignore": "env/", "env/pyvenv.cfg": "", "env/a.py": CHAT, "node_modules/b.py": CHAT})
    assert run(tmp_path, "check")["summary"]["files"] == 0


def test_the_summary_says_when_git_cannot_answer(tmp_path, monkeypatch):
    repository(tmp_path, FLOW | {".gitignore": "main.py"})
    monkeypatch.setenv("PATH", "")
    assert any("went unseen" in note for note in run(tmp_path, "check", exits=[1])["summary"]["notes"])


@pytest.mark.parametrize("options", [[], ["--sparse-index"]])
@pytest.mark.parametrize("name", ["jobs/read.py", "jobs/read"])
def test_a_reader_outside_a_sparse_checkout_holds_its_flow_alone(tmp_path, name, options):
    repository(tmp_path, FLOW | {name: f"#!/usr/bin/python\n{READER}", "jobs/own.py": CHAT, "app/free.py": CHAT})
    git(tmp_path, "sparse-checkout", "set", *options, "app")
    report = run(tmp_path, "fix")
    [held] = calls(report)
    assert (held["path"], held["blocker"]["path"]) == ("llm.py", name)
    assert "sparse checkout" in held["blocker"]["reason"]
    assert git(tmp_path, "status", "--short") == " M app/free.py\n"

    assert calls(run(tmp_path, "check"))[0]["outcome"] == "held"
    git(tmp_path, "sparse-checkout", "disable")
    assert {call["outcome"] for call in calls(run(tmp_path, "check"))} == {"native"}


def test_a_requirement_outside_a_sparse_checkout_holds_the_calls(tmp_path):
    files = {"a.py": CHAT, "requirements.txt": "-r deps/base.txt\n", "deps/base.txt": "openai==1.50.0\n"}
    git(repository(tmp_path, files), "sparse-checkout", "set", "docs")
    assert calls(run(tmp_path, "fix"))[0]["blocker"]["path"] == "deps/base.txt"


def test_what_a_partial_clone_lacks_is_not_fetched_and_may_read_any_result(tmp_path):
    local = CHAT.replace("return ", "reply = ").replace("\n\nprint(ask()", "    print(reply") + "\n\nask()\n"
    origin = repository(tmp_path / "origin", FLOW | {"jobs/read.py": "# Daily.\n" + READER, "local.py": local})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", "--sparse", origin.as_uri(), "clone")
    objects = snapshot(tmp_path / "clone/.git/objects")

    outcomes = {call["path"]: call["outcome"] for call in calls(run(tmp_path / "clone", "check"))}
    assert outcomes["llm.py"] in ("adapted", "held") and outcomes["local.py"] != "held"
    assert "main.py" not in changed(tmp_path / "clone")
    assert snapshot(tmp_path / "clone/.git/objects") == objects


@pytest.fixture
def parent(tmp_path):
    """A project with a submodule, a linked work tree and a clone inside it."""
    library = repository(tmp_path / "library", {"own.py": CHAT, "plugin.py": READER})
    parent = repository(tmp_path / "parent", FLOW | {"free.py": CHAT})
    git(parent, "worktree", "add", "trees/feature")
    git(parent, "clone", library, "cloned")
    git(parent, "submodule", "add", library, "sub")
    return parent


def test_edits_stop_at_other_repositories_and_a_submodule_is_a_reader(parent):
    os.symlink("sub/own.py", parent / "alias.py")
    os.symlink("cloned/own.py", parent / "other_alias.py")
    report = run(parent, "fix")
    assert report["summary"]["changed"] == ["free.py"]
    assert [(call["path"], call["blocker"]["path"]) for call in calls(report)] == [("llm.py", "sub/plugin.py")]
    assert sum("another repository" in note for note in report["summary"]["notes"]) == 3

    git(parent, "submodule", "deinit", "--force", "sub")
    assert changed(parent) == [*FLOW]


@pytest.mark.parametrize("folder", ["sub", "cloned", "trees/feature"])
def test_another_repository_is_migrated_only_by_itself(parent, folder):
    report = run(parent, "fix", "free.py", folder, exits=[2])
    assert report["summary"]["changed"] == ["free.py"]
    assert [failure["path"] for failure in report["summary"]["failures"]] == [folder]
    assert {path.startswith(f"{folder}/") for path in changed(parent, folder)} == {True}


SERVICES = {
    "a/pyproject.toml": table('exclude = ["old.py"]', 'responses-hosts = ["llm.example.com"]', 'drop = ["seed"]'),
    "b/pyproject.toml": table(),
    **{f"{service}/{name}": code for service in "ab" for name, code in (("old.py", CHAT), ("gateway.py", GATEWAY))},
    **{f"{service}/seeded.py": SEEDED for service in "ab"},
}


@pytest.mark.parametrize("marker", [".git/HEAD", "pyproject.toml", "README"])
@pytest.mark.parametrize("runs", [[["."]], [["a"], ["b"]], [[name for name in SERVICES if name.endswith(".py")]]])
def test_each_file_takes_its_nearest_settings_whatever_else_is_given(tmp_path, marker, runs):
    plant(tmp_path, SERVICES | {marker: ""})
    assert [name for paths in runs for name in changed(tmp_path, *paths)] == ["a/gateway.py", "a/seeded.py", "b/old.py"]


def test_flags_add_to_every_table_and_config_replaces_them_all(tmp_path):
    plant(tmp_path, SERVICES | {".git/HEAD": ""})
    assert changed(tmp_path, "--exclude", "seeded.py") == ["a/gateway.py", "b/old.py"]
    assert changed(tmp_path, "--config", "b/pyproject.toml") == ["a/old.py"]


def test_a_changed_table_is_not_hidden_by_the_cache(tmp_path):
    plant(tmp_path, {".git/HEAD": "", ".gitignore": "pyproject.toml", "a/pyproject.toml": "", "a/a.py": SEEDED})
    assert calls(run(tmp_path, "check"))[0]["outcome"] == "held"
    plant(tmp_path, {"a/pyproject.toml": table('drop = ["seed"]')})
    assert calls(run(tmp_path, "check"))[0]["outcome"] == "native"


@pytest.mark.parametrize("setting", ['exclude = ["main.py"]', 'ignore = ["ALL"]'])
def test_a_flow_respects_the_settings_of_each_file_that_it_edits(tmp_path, setting):
    plant(tmp_path, {".git/HEAD": "", "llm.py": ASK, "b/main.py": READER, "b/pyproject.toml": table(setting)})
    assert changed(tmp_path) == []


def test_no_adapter_goes_into_a_file_whose_settings_allow_none(tmp_path):
    reader = "from llm import ask\n\nprint(ask().choices[0].finish_reason)\n"
    plant(tmp_path, {".git/HEAD": "", "llm.py": ASK, "b/main.py": reader})
    assert calls(run(tmp_path, "check"))[0]["outcome"] == "adapted"
    plant(tmp_path, {"b/pyproject.toml": table("adapters = false")})
    assert changed(tmp_path) == []


def test_consent_to_upgrade_the_sdk_is_each_service_s_own(tmp_path):
    files = {
        f"{one}/{name}": text for one in "ab" for name, text in (("x.py", CHAT), ("requirements.txt", "openai<1.9"))
    }
    plant(tmp_path, files | {".git/HEAD": "", "a/pyproject.toml": table("upgrade-sdk = true")})
    assert changed(tmp_path) == ["a/requirements.txt", "a/x.py"]


def test_strict_and_cache_follow_the_files(tmp_path):
    warned = GATEWAY.replace("llm.example.com", "api.anthropic.com")
    files = {"a/pyproject.toml": table("strict = true", "cache = false"), "a/x.py": "", "b/x.py": warned}
    run(plant(tmp_path, files | {".git/HEAD": ""}), "check", exits=[0])
    run(plant(tmp_path, {"a/x.py": warned}), "check", exits=[1])
    assert not (tmp_path / ".migrate_cache").exists()


def test_an_excluded_folder_stays_so_despite_its_own_table(tmp_path):
    files = {"vendor/x/pyproject.toml": table(), "vendor/x/a.py": CHAT, "vendor/y/pyproject.toml": table("odd = 1")}
    plant(tmp_path, files | {".git/HEAD": "", "pyproject.toml": table('exclude = ["vendor/"]')})
    assert changed(tmp_path) == changed(tmp_path, "vendor/x/a.py") == []


def test_a_faulty_table_stops_only_the_runs_that_need_it(tmp_path):
    template = "[project]\nname = {{ name }}\n[tool.ruff]\nexclude = ['migrations']"
    files = {"a/pyproject.toml": table("odd = 1"), "a/x.py": "", "b/pyproject.toml": template, "b/x.py": CHAT}
    plant(tmp_path, files | {".git/HEAD": ""})
    for paths in (["."], ["a/x.py", "b/x.py"]):
        assert "a/pyproject.toml: unknown setting" in migrate(tmp_path, "fix", *paths, exits=[2]).stderr
    assert changed(tmp_path, "b") == ["b/x.py"]


def test_each_service_has_its_own_baseline(tmp_path):
    files = {"a/pyproject.toml": table('baseline = "known.json"'), "b/pyproject.toml": table(), ".git/HEAD": ""}
    plant(tmp_path, files | dict.fromkeys(["a/x.py", "b/x.py", "x.py"], CHAT))
    run(tmp_path, "check", "--write-baseline", exits=[0])
    for name in ("a/known.json", "b/.migrate-baseline.json", ".migrate-baseline.json"):
        assert {entry["path"] for entry in json.loads((tmp_path / name).read_text())["findings"]} == {"x.py"}
    for paths in (["a"], ["a/x.py", "b/x.py"], ["."]):
        run(tmp_path, "check", *paths, exits=[0])
    assert [call["path"] for call in calls(run(plant(tmp_path, {"b/new.py": CHAT}), "check"))] == ["b/new.py"]


def test_a_baseline_further_out_serves_until_a_service_has_its_own(tmp_path):
    run(plant(tmp_path, {".git/HEAD": "", "a/x.py": CHAT}), "check", "--write-baseline")
    run(plant(tmp_path, {"a/pyproject.toml": table()}), "check", "a", exits=[0])
    run(tmp_path, "check", "a", "--write-baseline", exits=[0])
    assert json.loads((tmp_path / ".migrate-baseline.json").read_text())["findings"] == []
    run(tmp_path, "check", exits=[0])


@pytest.fixture
def full_batch(tmp_path, monkeypatch):
    """As many names as pre-commit puts on one command line."""
    monkeypatch.setenv("PRE_COMMIT", "1")
    names = [f"{'f' * 200}/{'g' * 200}{number:03}.py" for number in range(2**17 // 408)]
    plant(tmp_path, FLOW | dict.fromkeys(names, "") | {".git/HEAD": "", "requirements.txt": "openai==1.50.0\n"})
    return names


def test_a_flow_moves_although_pre_commit_splits_its_files(tmp_path, full_batch):
    plant(tmp_path, {"unlisted.py": CHAT})
    first = migrate(tmp_path, "fix", "llm.py", *full_batch, exits=[1])
    assert (first.stdout, batches.NOTE in first.stderr) == ("", True)
    assert run(tmp_path, "fix", "main.py", *full_batch)["summary"]["changed"] == []
    assert run(tmp_path, "fix", "requirements.txt", exits=[0])["summary"]["changed"] == [*FLOW, "requirements.txt"]
    assert os.listdir(tmp_path / ".git") == ["HEAD"]


def test_separate_runs_of_the_hook_are_not_joined(tmp_path, full_batch):
    rest = ["main.py", "requirements.txt"]
    assert changed(tmp_path, "llm.py", *full_batch[:200]) == changed(tmp_path, *rest) == []
    assert changed(tmp_path, "llm.py", *full_batch) == changed(tmp_path, "--drop", "n", *rest) == []
    changed(tmp_path, "llm.py", *full_batch)
    os.utime(tmp_path / ".git/migrate-batch.json", (0, 0))
    assert changed(tmp_path, *rest) == []


def test_a_file_whose_name_starts_with_a_dash_is_no_option(tmp_path):
    plant(tmp_path, {"-x.py": SEEDED, "--diff": ""})
    migrate(tmp_path, "check", "-x.py", exits=[1])
    migrate(tmp_path, "check", "-y.py", exits=[2])
    migrate(tmp_path, "fix", "--drop", "seed", "--diff", "-x.py")
    assert changed(tmp_path, "--drop", "seed", "-x.py") == ["-x.py"]


def test_the_hooks_are_given_scripts_too():
    names = ["bin/report", "a.py", "requirements/dev.txt", "README.md", "v1.0/logo.png"]
    for hook in yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()):
        assert [name for name in names if re.search(hook["files"], name)] == names[:3]


def test_a_cache_from_another_copy_of_the_project_is_not_believed(tmp_path, monkeypatch):
    """The copy takes the original's place, as in CI, where every checkout has the same path."""
    project = plant(tmp_path / "project", {".git/HEAD": "", "a.py": CHAT})
    with monkeypatch.context() as patch:
        patch.setattr("migrator.engine.run.call_findings", lambda *_: [])
        run(project, "check", exits=[0])
    run(project, "check", exits=[0])

    shutil.copytree(project.rename(tmp_path / "original"), project)
    run(project, "check", exits=[1])
