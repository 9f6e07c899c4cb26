"""What the cases cannot show: which files are read, paths that are left out, and files as Windows saves them."""

import pytest

from migrator.project.workspace import Workspace
from tests.harness import check, migrate
from tests.trees import plant, snapshot

APP = """from openai import OpenAI

client = OpenAI()


def ask(question):
    response = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": question}])
    return response.choices[0].message.content
"""
TEST = """from unittest.mock import MagicMock, patch

import app


@patch('app.client.chat.completions.create')
def test_ask(create):
    response = MagicMock()
    response.choices = [MagicMock()]
    response.choices[0].message.content = 'Yes'
    create.return_value = response
    assert app.ask('Well?') == 'Yes'
    create.assert_called_once_with(
        model='gpt-5.5',
        messages=[{'role': 'user', 'content': 'Well?'}],
    )
"""


def blockers(folder, *options):
    return [finding.get("blocker") for finding in check(folder, *options) if finding["code"] == "RM101"]


def test_tests_that_cannot_matter_are_not_parsed(tmp_path, monkeypatch):
    other = "from unittest.mock import patch\n\n\n@patch('time.sleep')\ndef test_wait(sleep):\n    assert sleep\n"
    plant(tmp_path, {"app.py": APP, "tests/test_app.py": TEST, "tests/test_other.py": other})
    parsed, module = set(), Workspace.module
    monkeypatch.setattr(Workspace, "module", lambda self, path: parsed.add(path.name) or module(self, path))

    assert blockers(tmp_path) == [None]
    assert parsed == {"app.py", "test_app.py"}


def test_a_mock_outside_the_paths_given_holds_its_call(tmp_path):
    plant(tmp_path, {"pyproject.toml": "", "app.py": APP, "tests/test_app.py": TEST})
    before = snapshot(tmp_path)

    output = migrate(tmp_path, "fix", "--no-cache", "app.py").output

    assert snapshot(tmp_path) == before
    assert "Add tests/test_app.py" in output


def test_line_ends_tabs_and_a_byte_order_mark_are_kept(tmp_path):
    def as_on_windows(data):
        return b"\xef\xbb\xbf" + data.replace(b"    ", b"\t").replace(b"\n", b"\r\n")

    plain = plant(tmp_path / "plain", {"app.py": APP, "test_app.py": TEST})
    windows = plant(tmp_path / "windows", {"app.py": APP})
    (windows / "test_app.py").write_bytes(as_on_windows(TEST.encode()))

    for folder in (plain, windows):
        migrate(folder, "fix", "--no-cache")

    moved = (plain / "test_app.py").read_bytes()
    assert b"response.output_text = 'Yes'" in moved
    assert (windows / "test_app.py").read_bytes() == as_on_windows(moved)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("choices[0].message", "choices.__getitem__.return_value.message"),
        ("= [MagicMock()]", "= [MagicMock(), MagicMock()]"),
        ("completions.create')", "completions.create', wraps=print)"),
        ("create.return_value = response", "create.return_value = response\n    print(create.mock_calls)"),
        ("@patch('app.client.chat.completions.create')", "@patch(TARGETS['app.client.chat.completions.create'])"),
        ("model='gpt-5.5',", "**EXPECTED,"),
        ("assert app.ask('Well?') == 'Yes'", "case.assertIn(member='messages', container=create.call_args.kwargs)"),
    ],
)
def test_a_mock_that_we_cannot_read_in_full_is_named(tmp_path, old, new):
    plant(tmp_path, {"app.py": APP, "test_app.py": TEST.replace(old, new)})

    assert [blocker["path"] for blocker in blockers(tmp_path)] == ["test_app.py"]


def planted_with(folder, *statements):
    head = "from unittest.mock import MagicMock, Mock, patch\n\nimport app\n"
    head += "from openai.resources.chat import Completions\n\n\ndef test_it(monkeypatch):\n"
    return plant(folder, {"app.py": APP, "test_app.py": head + "".join(f"    {line}\n" for line in statements)})


@pytest.mark.parametrize(
    "mocking",
    [
        "patch(BASE + '.completions.create').start()",
        "patch(f'{BASE}.completions.create').start()",
        "patch(target='openai.resources.chat.Completions.create').start()",
        "patch('openai.resources.chat.Chat.completions').start()",
        "patch.multiple(Completions, create=Mock()).start()",
        "patch.multiple(app.client.chat, completions=Mock()).start()",
        "patch.multiple(app.client, chat=Mock()).start()",
        "patch.object(app.client, 'chat').start()",
        "patch('app.client.chat', Mock()).start()",
        "monkeypatch.setattr(app.client, 'chat', Mock(completions=Mock()))",
        "app.client.chat = Mock()",
        "chat = app.client.chat; patch.object(chat, 'completions').start()",
        "chat = app.client.chat; chat.completions.create = Mock()",
        "chat = Mock(); chat.completions.create.side_effect = OSError; app.client = Mock(chat=chat)",
        "fake = Mock(spec=['chat']); fake.chat.completions.create.side_effect = OSError; app.client = fake",
    ],
)
def test_no_spelling_of_a_mock_is_left_stale(tmp_path, mocking):
    planted_with(tmp_path, mocking, "app.ask('Well?')")

    assert [blocker["code"] for blocker in blockers(tmp_path)] == ["RM104"]


@pytest.mark.parametrize(
    "mocking",
    [
        "client = Mock(); client.chat = Mock(id=7)",
        "patch('app.client.completions.create').start()",
        "patch.object(app, 'chat').start()",
        "with patch('app.client.chat.completions'): pass",
    ],
)
def test_what_is_no_mock_of_the_call_or_can_move_holds_nothing(tmp_path, mocking):
    planted_with(tmp_path, mocking, "app.ask('Well?')")

    assert blockers(tmp_path) == [None]


@pytest.mark.parametrize(
    ("before", "after"),
    [("pass", "message.content = 'No'"), ("texts = ['No']", "pass"), ("texts[0] = 'No'", "pass")],
)
def test_a_value_of_a_fake_is_not_moved_past_a_change(tmp_path, before, after):
    planted_with(
        tmp_path,
        "create = patch('app.client.chat.completions.create').start()",
        "texts = ['Yes']",
        "message = Mock(content=texts[0])",
        before,
        "create.return_value = Mock(choices=[Mock(message=message)])",
        "assert app.ask('Well?') == 'Yes'",
        after,
    )

    assert [blocker["code"] for blocker in blockers(tmp_path)] == ["RM110"]


def test_a_script_that_a_test_loads_by_its_path_is_covered(tmp_path):
    test = (
        "import runpy\nfrom unittest.mock import patch\n\n\n@patch('openai.OpenAI')\ndef test_it(sdk):\n"
        "    sdk.return_value.chat.completions.create.return_value.choices = []\n"
        "    assert runpy.run_path(ROOT / 'scripts' / 'app.py')\n"
    )
    plant(tmp_path, {"scripts/app.py": APP, "tests/test_app.py": test})

    assert [blocker["code"] for blocker in blockers(tmp_path)] == ["RM110"]


def test_a_mock_of_the_old_sdk_holds_its_calls(tmp_path):
    app = APP.replace("from openai import OpenAI\n\nclient = OpenAI()", "import openai")
    test = TEST.replace("app.client.chat.completions", "openai.ChatCompletion")
    plant(tmp_path, {"app.py": app.replace("client.chat.completions", "openai.ChatCompletion"), "test_app.py": test})

    assert [blocker["code"] for blocker in blockers(tmp_path, "--upgrade-sdk")] == ["RM104"]


@pytest.mark.parametrize(
    ("other", "is_kept"),
    [
        ("from test_app import choice\n", True),
        ("import test_app\n\nmake = test_app.choice\n", True),
        ("import random\n\nimport test_app\n\npick = random.choice\n", False),
    ],
)
def test_a_helper_that_is_written_out_stays_only_if_another_file_uses_it(tmp_path, other, is_kept):
    test = TEST.replace("[MagicMock()]\n    response.choices[0].message.content = 'Yes'", "[choice('Yes')]")
    helper = "\n\ndef choice(text):\n    return MagicMock(message=MagicMock(content=text))\n"
    test = test.replace("import app\n", f"import app\n{helper}")
    plant(tmp_path, {"app.py": APP, "test_app.py": test, "test_other.py": other})

    migrate(tmp_path, "fix", "--no-cache")

    moved = (tmp_path / "test_app.py").read_text()
    assert "response.output_text = 'Yes'" in moved
    assert ("def choice" in moved) is is_kept


def test_the_summary_lists_the_tests_to_repair(tmp_path):
    fixture = "import pytest\nfrom app import ask\n\n\n@pytest.fixture\ndef create(mocker):\n"
    fixture += "    return mocker.patch('app.client.chat.completions.create', load())\n\n\n"
    tests = "class TestAsk:\n    def test_it(self, create):\n        ask('Hi')\n\n\ndef test_other():\n    pass\n"
    plant(tmp_path, {"app.py": APP, "test_app.py": fixture + tests})

    report = migrate(tmp_path, "fix", "--no-cache", "--break-tests").stdout

    assert "Repair by hand: test_app.py::TestAsk::test_it. We cannot" in " ".join(report.split())
