import json
from pathlib import Path

import pytest

from migrator.runtime import bridge_parts
from migrator.verify.samples.file import read_samples
from migrator.verify.server import Reply, ToolCall

SAMPLES = Path(__file__).parents[2] / "fixtures" / "verify" / "samples.jsonl"
GOOD = '{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}'


def test_each_form_of_line_is_replayed(scratch):
    report = scratch.report("--samples", SAMPLES)
    assert [(call["source"]["line"], call["verdict"]) for call in report["calls"]] == [
        (n, "same") for n in (1, 2, 3, 5)
    ]
    assert ["recorded reply" in call["scenarios"] for call in report["calls"]] == [False, True, True, False]
    assert report["calls"][3]["scenarios"]["stream fails"] == "same"


def test_replies_are_read():
    replies = [sample.reply for sample in read_samples(SAMPLES)]
    assert replies[1].calls == [ToolCall("weather", '{"town": "Bergen"}')]
    assert replies[2] == Reply(text='{"rivers": ["Tay", "Po"]}', calls=[], citations=[])


def test_a_fault_of_the_conversion_shows(scratch, monkeypatch):
    convert = bridge_parts.to_tools
    monkeypatch.setattr(bridge_parts, "to_tools", lambda tools: [{**tool, "strict": True} for tool in convert(tools)])
    report = scratch.report("--samples", SAMPLES, "--scenario", "text")
    assert [(it["field"], it["source"]["line"]) for it in report["differences"]] == [("tools[0].strict", 2)]
    assert report["exit"] == 1


def test_a_request_that_chat_refuses_is_no_pass(scratch):
    scratch.write({"s.jsonl": f"{GOOD}\n{GOOD.replace('user', 'USER')}"})
    result = scratch.verify("--samples", "s.jsonl", "--scenario", "text")
    assert result.exit_code == 2
    assert "`s.jsonl:2`: Chat Completions refuses this request: Invalid value: 'USER'" in result.stdout


def test_a_sample_that_needs_chat_says_why(scratch):
    scratch.write({"s.jsonl": json.dumps({**json.loads(GOOD), "seed": 1})})
    report = scratch.report("--samples", "s.jsonl")
    assert (report["exit"], report["calls"][0]["verdict"]) == (2, "still on Chat")
    assert "'seed'" in report["calls"][0]["remarks"][0]
    assert scratch.report("--samples", "s.jsonl", "--drop", "seed")["exit"] == 0


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_as_editors_save_it(tmp_path, encoding, newline):
    (path := tmp_path / "s.jsonl").write_text(SAMPLES.read_text("utf-8") + "\n \n", encoding, newline=newline)
    assert [(it.request, it.reply) for it in read_samples(path)] == [
        (it.request, it.reply) for it in read_samples(SAMPLES)
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (GOOD[:-1], "not valid JSON"),
        (f"[{GOOD}]", "not a JSON object"),
        ('{"version": 2}', "format version 2"),
        ('{"model": "m", "input": "Hi"}', "needs `messages`"),
        ('{"messages": [{}]}', "needs `model`"),
        ('{"custom_id": "a", "url": "/v1/embeddings", "body": {}}', "not for Chat Completions"),
        ('{"custom_id": "b", "response": null}', "no input line has `custom_id` 'b'"),
        (f'{{"request": {GOOD}, "reply": {{"choices": []}}}}', "the reply is not"),
        (f'{{"request": {GOOD}, "reply": {{"content": 5}}}}', "the reply is not"),
    ],
)
def test_a_bad_line_is_named(scratch, line, message):
    scratch.write({"s.jsonl": f"{GOOD}\n\n{line}\n"})
    result = scratch.verify("--samples", "s.jsonl")
    assert result.exit_code == 2
    assert "s.jsonl, line 3: " in result.stderr
    assert message in result.stderr
