"""Which files are parsed."""

import pytest

from tests import harness
from tests.trees import plant

CALLER = """\
from openai import OpenAI

import piece


def ask(input="Hi", **options):
    return OpenAI().responses.create(model="gpt-5.5", input=input, store=False, **options)


"""

PIECES = [
    ("piece.use(ask())", "def use(r):\n    return r.choices[0].message.content", "RM511"),
    ("piece.use(ask())", "def use(r):\n    return [choice.message.content for choice in r.choices]", "RM511"),
    ("piece.use(ask())", "def use(r):\n    return getattr(r.usage, 'prompt_tokens', 0)", "RM512"),
    ("piece.use(ask().output[-1])", "def use(item):\n    return item.function.name", "RM513"),
    ("piece.use(ask().to_dict())", "def use(data):\n    return data['output_text']", "RM514"),
    ("piece.use(ask())", "def use(r):\n    return r.output[0].content", "RM601"),
    ("ask(**piece.OPTIONS)", "OPTIONS = {'max_tokens': 99}", "RM501"),
    ("ask(**piece.OPTIONS)", "OPTIONS = dict(reasoning_effort='low')", "RM501"),
    ("ask(tools=piece.TOOLS)", "TOOLS = [{'type': 'function', 'function': {'name': 'clock'}}]", "RM506"),
    ("ask(piece.INPUT)", "INPUT = [{'role': 'tool', 'tool_call_id': 'a', 'content': 'noon'}]", "RM508"),
    ("ask(piece.INPUT)", "INPUT = [{'role': 'user', 'content': [{'type': 'text', 'text': 'Hi'}]}]", "RM504"),
]


def codes(folder, *arguments):
    return [(finding["path"], finding["code"]) for finding in harness.check(folder, *arguments)]


@pytest.mark.parametrize(("use", "piece", "code"), PIECES)
def test_a_file_without_the_call_is_checked_alone(use, piece, code, tmp_path):
    plant(tmp_path, {"pyproject.toml": "", "main.py": f"{CALLER}{use}\n", "piece.py": f"{piece}\n"})

    assert codes(tmp_path, "piece.py") == [("piece.py", code)]
    assert ("piece.py", code) not in codes(tmp_path, "main.py")


def test_files_that_only_look_related_are_not_parsed(tmp_path):
    looks_related = "field.choices, run.output, task.function, user.role, survey.responses  # choices[0]\n"
    plant(tmp_path, {"forms.py": f"{looks_related}def broken(:\n"})

    assert codes(tmp_path) == []
