"""`output_text` may stand for Chat's content only where the text is just shown."""

import sys

import pytest

from migrator.verify.compare import Difference
from migrator.verify.runs.gaps import Gap, only_looks_different

ORIGINAL = """
from openai import OpenAI
def ask():
    reply = OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
    return reply.choices[0].message.content
"""
MIGRATED = """
from openai import OpenAI
def ask():
    reply = OpenAI().responses.create(model="m", input=[{"role": "user", "content": "Hi"}], store=False)
    return reply.output_text
"""
# Importing the SDK takes a second a run, so a command gets this in its place.
STAND_IN = """
import json, os, httpx2
from types import SimpleNamespace as Of

class InternalServerError(Exception):
    __module__ = "openai"

def post(route, body):
    response = httpx2.post(f"{os.environ['OPENAI_BASE_URL']}/{route}", json=body, verify=False)
    if response.is_error:
        raise InternalServerError
    reply = json.loads(response.text, object_hook=lambda fields: Of(**fields))
    parts = [part for item in getattr(reply, "output", ()) for part in getattr(item, "content", ())]
    reply.output_text = "".join(getattr(part, "text", "") for part in parts)
    return reply

def OpenAI():
    completions = Of(create=lambda **body: post("chat/completions", body))
    return Of(chat=Of(completions=completions), responses=Of(create=lambda **body: post("responses", body)))
"""
CAUGHT = "try:\n    print(ask())\nexcept Exception:\n    print('Sorry')"


def faulted(scratch, use, *arguments):
    scratch.migrate_by_hand({"main.py": ORIGINAL + use}, {"main.py": MIGRATED + use})
    report = scratch.report("--against", "HEAD", *arguments)
    assert report["exit"] == bool(report["differences"])
    return {name for difference in report["differences"] for name in difference["scenarios"]}


@pytest.mark.parametrize(
    "use",
    [
        "print(f'Bot: {ask().strip()[:20]}')",
        "text = ask()\nprint(text)\ntext = input()\nprint(text == 'quit')",
        "import sys\nsys.stdout.write(ask() or '')",
    ],
)
def test_text_that_is_only_shown_may_look_different(scratch, use):
    assert faulted(scratch, use) == set()


@pytest.mark.parametrize(
    "use",
    [
        "print(ask().strip().lower() == 'yes')",
        "def score(text):\n    return int(text)\nprint(score(ask()))",
        "answer = ask()\nprint(answer.split(','))",
        "with open('answer', 'w') as file:\n    file.write(ask())",
    ],
)
def test_any_other_text_must_be_exact(scratch, use):
    assert faulted(scratch, use) == {"commentary", "refusal", "withheld", "failed"}


def test_a_guard_against_empty_chunks_is_no_look_at_the_text(scratch):
    program = """
        from openai import OpenAI
        ask = [{"role": "user", "content": "Hi"}]
        for chunk in OpenAI().chat.completions.create(model="m", messages=ask, stream=True):
            piece = chunk.choices[0].delta.content
            if piece is not None:
                print(piece, end="")
    """
    scratch.write({"main.py": program})
    assert scratch.report("--no-cache", "--scenario", "commentary", "--", sys.executable, "main.py")["exit"] == 0


def test_a_failed_reply_must_reach_a_handler(scratch):
    assert faulted(scratch, CAUGHT) == {"failed"}


@pytest.mark.parametrize(
    ("use", "scenarios", "faults"),
    [
        ("print('Bot:', ask())\nprint('Bot:', ask())", "commentary,refusal,failed", set()),
        ("print('spam' if ask().strip() == 'yes' else 'ham')", "commentary,refusal,failed", None),
        (CAUGHT, "failed", None),
        ("text = ask()\nprint('Bot:', text)\ntext == 'bye'", "commentary,refusal", set()),
    ],
)
def test_a_command_is_judged_alike(scratch, use, scenarios, faults):
    scratch.write({"openai.py": STAND_IN})
    found = faulted(scratch, use, "--scenario", scenarios, "--", sys.executable, "main.py")
    assert found == (set(scenarios.split(",")) if faults is None else faults)


@pytest.mark.parametrize(
    ("old", "new", "is_excusable"),
    [
        ("Bot: A sample answer", "Bot: Working:A sample an", True),
        (None, "data: Working:", True),
        ("Bot: None", "Bot: ", True),
        ("spam: yes", "ham: Working:yes", False),
        ("blocked: None", "allowed: ", False),
        ("nothing", "", False),
    ],
)
def test_a_line_of_output_may_gain_no_word_but_the_commentary(old, new, is_excusable):
    gap = Gap("stdout", frozenset(), frozenset(), Difference("stdout, line 1", old, new))
    assert only_looks_different(gap) == is_excusable
