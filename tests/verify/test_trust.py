"""A command is judged by all that it does, and passes only on evidence."""

import gzip
import json
import sys

import pytest
import yaml

from migrator.verify.runs import stages
from migrator.verify.samples.file import read_samples
from migrator.verify.server import Reply, Server, ToolCall

from .test_excuses import MIGRATED, ORIGINAL, STAND_IN

QUESTION = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}


def run(scratch, use, *options, **files):
    scratch.write({"openai.py": STAND_IN, **files})
    scratch.migrate_by_hand({"main.py": ORIGINAL + use}, {"main.py": MIGRATED + use})
    return scratch.report("--against", "HEAD", *options, "--", sys.executable, "main.py")


def test_written_files_are_compared_also_on_copies_side_by_side(scratch, monkeypatch):
    monkeypatch.setattr(stages, "_SECONDS_FOR_A_COPY", 0.0001)
    use = """
import sqlite3, uuid
text = ask()
open(f"{uuid.uuid4()}.txt", "x").write("done")
with open("notes", "a") as notes, sqlite3.connect("answers.db") as database:
    notes.write("asked")
    database.execute("create table answers (text)")
    database.execute("insert into answers values (?)", [text])
"""
    report = run(scratch, use, "--scenario", "reasoning,refusal", notes="old\n")
    (difference,) = report["differences"]
    assert (difference["field"], difference["scenarios"]) == ("file answers.db, line 3", ["refusal"])
    assert "NULL" in difference["old"]
    assert (scratch.root / "notes").read_text() == "old\n"


def test_an_original_that_crashes_on_the_answer_is_no_evidence_until_it_gets_its_own(scratch, tmp_path):
    use = "import datetime\nprint(datetime.date.fromisoformat(ask()))"
    report = run(scratch, use, "--scenario", "text")
    assert (report["exit"], report["calls"][0]["verdict"]) == (2, "request only")
    (tmp_path / "replies").write_text(json.dumps({"request": QUESTION, "reply": "2030-01-15"}))
    options = ("--against", "HEAD", "--scenario", "text", "--replies", tmp_path / "replies")
    assert scratch.verify(*options, "--", sys.executable, "main.py").exit_code == 0


def test_a_call_that_only_a_tool_leads_to_gets_the_scenarios(scratch):
    use = "\nif {}:\n    print(ask() == 'noon')"
    tool = {"type": "function", "function": {"name": "clock"}}
    flat = {"type": "function", "name": "clock", "strict": False}
    old = f"hasattr(OpenAI().chat.completions.create(**{QUESTION}, tools=[{tool}]).choices[0].message, 'tool_calls')"
    new = f"OpenAI().responses.create(model='m', input='Hi', tools=[{flat}], store=False).output[-1].type != 'message'"
    files = {"main.py": ORIGINAL + use.format(old), "openai.py": STAND_IN}
    scratch.migrate_by_hand(files, {"main.py": MIGRATED + use.format(new)})
    report = scratch.report("--against", "HEAD", "--scenario", "tool-call,commentary", "--", sys.executable, "main.py")
    assert [(it["scenarios"], it["new"]) for it in report["differences"]] == [(["commentary"], "False")]


def test_a_host_that_the_project_names_needs_vouching_for(scratch):
    settings = {".env.example": "OPENAI_BASE_URL=https://gateway.invalid/v1\nDESK_MODEL=small\n"}
    report = run(scratch, "import os\nprint(os.environ['DESK_MODEL'], ask())", "--scenario", "text", **settings)
    assert [(it["field"], it["old"]) for it in report["differences"]] == [("endpoint", "gateway.invalid")]
    options = ("--against", "HEAD", "--scenario", "text", "--assume-responses")
    assert scratch.verify(*options, "--", sys.executable, "main.py").exit_code == 0


def test_a_framework_that_was_switched_by_hand_must_not_start_to_store(scratch):
    main = "import openai\nopenai.post({})"
    old, new = (
        main.format(it) for it in (f"'chat/completions', {QUESTION}", "'responses', dict(model='m', input='Hi')")
    )
    scratch.migrate_by_hand({"main.py": old, "openai.py": STAND_IN}, {"main.py": new})
    report = scratch.report("--against", "HEAD", "--scenario", "text", "--", sys.executable, "main.py")
    assert [(it["field"], it["old"], it["new"]) for it in report["differences"]] == [("store", False, True)]


def test_code_that_was_always_on_responses_runs_alone(scratch):
    main = """
        from openai import OpenAI
        reply = OpenAI().responses.create(model="m", input="Hi")
        if reply.status == "failed":
            raise RuntimeError(reply.error)
        print(reply.output[0].content[0].text)
    """
    scratch.write({"main.py": main, "openai.py": STAND_IN})
    report = scratch.report("--alone", "--scenario", "reasoning,failed", "--", sys.executable, "main.py")
    assert report["calls"][0]["scenarios"] == {"text": "same", "reasoning": "differs", "failed": "stops"}
    assert (report["exit"], report["differences"][0]["source"]["line"]) == (1, 6)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ["chat/completions", "responses"])
def test_a_cassette_gives_its_replies(tmp_path, route, stream):
    reply = Reply(calls=[ToolCall("weather", '{"town": "Bergen, Norway"}')])
    body = json.dumps({**(QUESTION if "chat" in route else {"model": "m", "input": "Hi"}), "stream": stream})
    content = Server([reply]).answer("POST", f"/v1/{route}", {}, body.encode()).content
    interactions = [
        {"request": {"uri": "https://provider.invalid/v1/embeddings"}, "response": {}},
        {
            "request": {"uri": f"https://provider.invalid/v1/{route}", "body": body},
            "response": {
                "status": {"code": 200},
                "body": {"string": content if stream else gzip.compress(content.encode())},
            },
        },
    ]
    (tmp_path / "test_weather.yaml").write_text(yaml.safe_dump({"interactions": interactions}))
    (sample,) = read_samples(tmp_path)
    assert (sample.line.number, sample.reply.calls) == (2, reply.calls)
