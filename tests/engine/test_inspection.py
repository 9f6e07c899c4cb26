"""Calls that send one history share the look at it, except where a rule asks which call it is."""

from migrator.engine import inspection
from tests.harness import migrate
from tests.trees import plant

START = 'from openai import OpenAI\n\nclient = OpenAI()\nhistory = [{"role": "user", "content": "Hi"}]\n'
CALL = 'client.chat.completions.create(model="gpt-5.5", messages=history)\n'


def test_the_rules_are_asked_once_about_a_message_that_many_calls_send(tmp_path, monkeypatch):
    asked, ask = [], inspection.ask_first
    monkeypatch.setattr(inspection, "ask_first", lambda *given: asked.append(given[0]) or ask(*given))

    result = migrate(plant(tmp_path, {"main.py": START + CALL * 5}), "fix", "--no-cache")

    assert "Fixed 5 findings" in result.output
    assert len(asked) == len(set(asked)) > 0


def test_each_call_that_sends_a_history_is_judged_by_its_own_settings(tmp_path):
    send = "from main import client, history\n\n" + CALL
    files = {
        "pyproject.toml": "",
        "main.py": START.replace('"Hi"', '"Hi", "name": "Al"'),
        "lenient/pyproject.toml": '[tool.migrate]\ndrop = ["name"]\n',
        "lenient/send.py": send,
        "strict/send.py": send,
    }

    migrate(plant(tmp_path, files), "fix", "--no-cache", exits=[1])

    assert "drop_names=True" in (tmp_path / "lenient/send.py").read_text()
    assert (tmp_path / "strict/send.py").read_text() == send
