"""What the code shows of the answer that it needs, and of what it does with it."""

import json

import pytest

from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.verify.migration import Migration
from migrator.verify.sites.answers import expected_by
from migrator.verify.sites.program import Program
from migrator.verify.sites.uses import uses_of_call

ASK = """
def ask():
    return client.chat.completions.create(model="m", messages=history).choices[0].message.content
"""
RECORD = "class Result:\n    tokens: int\n    text: str\n"


def followed(scratch, use):
    scratch.write({"main.py": ASK + use})
    program = Program(Migration.alone(Project.find([scratch.root], Settings())), "original")
    return program, uses_of_call(program, program.file(scratch.root / "main.py").calls[0])


@pytest.mark.parametrize(
    ("use", "answer"),
    [
        ("print(ask())", None),
        ("score = float(ask().strip())", "7"),
        ("if ask().lower() in ('spam', 'ham'): pass", "spam"),
        ("ROUTES = {'billing': 1}\nROUTES[ask()]", "billing"),
        ("int(ask().split(':')[1])", "7:7"),
        ("re.search(r'Score:\\s*(\\d+)/10', ask())", "Score: 1/10"),
        (f"{RECORD}int(Result(3, ask()).text)", "7"),
        (f"{RECORD}Result.model_validate_json(ask())", {"tokens": 7, "text": "sample"}),
        (
            "data = json.loads(ask())\nif data.get('kind') == 'bug':\n    for step in data['steps']: step['cost'] * 2",
            {"kind": "bug", "steps": [{"cost": 7}]},
        ),
    ],
)
def test_an_answer_fits_the_code(scratch, use, answer):
    reply = expected_by(*followed(scratch, use)).reply
    assert (json.loads(reply.text) if isinstance(answer, dict) else reply and reply.text) == answer


def test_commentary_holds_the_word_that_the_code_searches_for(scratch):
    expected = expected_by(*followed(scratch, "blocked = 'UNSAFE' in ask()"))
    assert "UNSAFE" in expected.commentary
    assert "UNSAFE" not in expected.after_commentary


@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        ("history.append({'role': 'assistant', 'content': ask()})\nfor m in history: m['role'] == 'user'", "shown"),
        ("def pair():\n    return ask(), 1\ntext, count = pair()\nprint(text, count > 0)", "shown"),
        (f"{RECORD}result = Result(text=ask(), tokens=1)\nlog.info(result.text)\nint(result.tokens)", "shown"),
        ("text = ask()\nif text:\n    print(text)", "shown"),
        ("text = ask()\nif not text:\n    retry()", "inspected"),
        ("if hurry:\n    text = ask()\nelse:\n    text = ''\ntext.split()", "inspected"),
        ("db.execute('insert into t values (?)', (ask(),))", "inspected"),
        ("mail.send(body=ask())", "inspected"),
        ("try:\n    print(ask().strip())\nexcept Exception:\n    pass", "inspected"),
        (
            "class Bot:\n    def a(self):\n        self.last = ask()\n    def b(self):\n        len(self.last)",
            "inspected",
        ),
        ("", "inspected"),
        ("handlers = [ask]", "lost"),
        ("page.state.text = ask()", "lost"),
    ],
)
def test_text_is_only_shown_where_every_use_is_seen_to_show_it(scratch, use, verdict):
    _, uses = followed(scratch, use)
    assert ("inspected" if uses.inspected else "lost" if uses.lost else "shown") == verdict
