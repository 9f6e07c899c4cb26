from functools import partial
from pathlib import Path

import click
import pytest

from migrator.cli.config import KEYS, load_settings
from migrator.cli.errors import ToolError
from migrator.cli.options import fix_options, run_options
from migrator.model.settings import CHAT_ONLY_HOSTS, Settings
from migrator.project.files import Project
from migrator.project.root import common_folder
from migrator.rule.registry import all_rules
from tests.trees import plant


@click.command()
@run_options
@fix_options
def command(paths, flags, **others):
    project = Project.find(paths, partial(load_settings, flags=flags))
    settings = project.settings.in_folder(common_folder(paths))[0]
    click.get_current_context().obj.append(settings)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(table, *arguments):
        plant(
            tmp_path,
            {".git/HEAD": "", "pyproject.toml": table if isinstance(table, bytes) else f"[tool.migrate]\n{table}"},
        )
        loaded = []
        command.main(arguments, standalone_mode=False, obj=loaded)
        return loaded[0]

    return load


def test_no_table_gives_the_defaults(load):
    assert load(b"[not even TOML") == Settings()


def test_every_setting_has_a_flag_and_is_documented():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert {f"--{key}" for key in KEYS} <= {name for option in command.params for name in option.opts}
    assert [key for key in KEYS if f"| `{key}` |" not in manual] == []


def test_flags_override_switches_and_add_to_lists(load):
    table = 'bridge = true\nadapters = false\ndrop = ["seed"]\nresponses-hosts = ["https://LLM.example.com:8443/v1"]'
    settings = load(table, "--no-bridge", "--drop", "stop, N", "--drop", "name", "--responses-hosts", "localhost")
    assert (settings.bridge, settings.adapters) == (False, False)
    assert settings.drop == {"seed", "stop", "n", "name"}
    assert settings.responses_hosts == ("llm.example.com:8443", "localhost")


def test_built_in_chat_hosts_stay_unless_both_lists_agree(load):
    gained, *others = CHAT_ONLY_HOSTS
    assert load('chat-hosts = ["a.example"]').chat_hosts == (*CHAT_ONLY_HOSTS, "a.example")
    assert load(f'responses-hosts = ["{gained}"]').chat_hosts == CHAT_ONLY_HOSTS
    assert load(f'responses-hosts = ["{gained}"]\nchat-hosts = []').chat_hosts == tuple(others)


def test_the_more_specific_rule_selector_wins(load, tmp_path):
    first, second = all_rules()[:2]
    settings = load(f'select = ["{first.name}"]\nignore = ["rm"]')
    assert [settings.enables(rule.code, tmp_path / "a.py") for rule in (first, second)] == [True, False]
    assert not load(f'select = ["{first.code}"]', "--ignore", first.name).enables(first.code, tmp_path / "a.py")


@pytest.mark.parametrize("pattern", ["src/old", "src/old/", "./src/old", "src\\old", "old", "src/**/*.py"])
def test_patterns_count_from_the_settings_file(load, tmp_path, monkeypatch, pattern):
    plant(tmp_path, {"src/old/a.py": ""})
    monkeypatch.chdir(tmp_path / "src")
    settings = load(f"exclude = ['{pattern}']\nper-file-ignores = {{ '{pattern}' = ['ALL'] }}")
    paths = [tmp_path / "src/old/a.py", tmp_path / "a.py"]
    assert [settings.excludes(path) for path in paths] == [True, False]
    assert [settings.enables("RM101", path) for path in paths] == [False, True]


def test_the_nearest_table_is_used_unless_one_is_named(load, tmp_path):
    plant(tmp_path, {"a/pyproject.toml": "[tool.migrate]\nstrict = true", "b/pyproject.toml": "[project]"})
    assert [load("bridge = true", folder).bridge for folder in ("a", "b", ".")] == [False, True, True]
    assert load("", "--config", "a/pyproject.toml").strict


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_as_windows_saves_them(load, encoding):
    assert load("[tool.migrate]\r\nbridge = true\r\n".encode(encoding)).bridge


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        ("upgrade_sdk = true", [], "Did you mean `upgrade-sdk`"),
        ("no-adapters = true", [], "Did you mean `adapters`"),
        ('bridge = "false"', [], "`bridge`: expected true or false"),
        ('exclude = "build"', [], "`exclude`: expected a list"),
        ('exclude = ["!"]', [], "`exclude`"),
        ('select = ["XY9"]', [], "no rule `XY9`"),
        ('chat-hosts = ["a b"]', [], "not a host"),
        ("bridge = yes", [], "not valid TOML.*line 2"),
        (b"[tool.Migrate]", [], r"belong in \[tool.migrate\]"),
        ("", ["--drop", "sed"], "--drop: .*Did you mean `seed`"),
        ("", ["--per-file-ignores", "tests"], "PATTERN:RULES"),
    ],
)
def test_a_mistake_is_named(load, table, arguments, message):
    with pytest.raises(ToolError, match=message):
        load(table, *arguments)
