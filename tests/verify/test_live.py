"""`--live`, with the loopback server as the endpoint. Only the last test needs a real one."""

import json
import os
from pathlib import Path

import pytest

from migrator.verify.scenarios import Occasion
from migrator.verify.server import Reply, Server, ToolCall

SAMPLES = Path(__file__).parents[2] / "fixtures" / "verify" / "samples.jsonl"


@pytest.fixture
def endpoint(monkeypatch):
    with Server(lambda request: Occasion(request).ordinary()) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        yield server


def test_it_says_how_many_requests_and_stores_none(scratch, endpoint):
    result = scratch.verify("--samples", SAMPLES, "--live", "--model", "other")
    assert result.exit_code == 0
    assert f"Sending 8 requests to {endpoint.base_url}." in result.stderr
    assert sorted(request.api for request in endpoint.requests) == ["chat"] * 4 + ["responses"] * 4
    assert {(request.body["store"], request.model) for request in endpoint.requests} == {(False, "other")}
    assert "tokens in, out | `[23, 11]`" in result.stdout


def test_the_samples_can_come_from_call_sites(scratch, endpoint):
    call = 'OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}], store=True)'
    scratch.write({"main.py": f"from openai import OpenAI\nprint({call}.choices[0].message.content)\n"})
    assert scratch.report("--live")["exit"] == 0
    assert [(request.api, request.body["store"]) for request in endpoint.requests] == [
        ("chat", False),
        ("responses", False),
    ]


@pytest.mark.parametrize(
    ("line", "on_responses", "fields"),
    [
        (1, Reply(text="Other words."), []),
        (1, Reply(text="Oth", cut="length"), ["finished"]),
        (1, Reply(status=400), ["accepted"]),
        (2, Reply(calls=[ToolCall("weather", '{"town": 5}')]), ["tool names", "arguments fit their schema"]),
        (3, Reply(text="Tay and Po"), ["text fits the format"]),
    ],
)
def test_structure_is_compared(scratch, endpoint, line, on_responses, fields):
    scratch.write({"s.jsonl": SAMPLES.read_text("utf-8").splitlines()[line - 1]})
    endpoint.play(lambda request: on_responses if request.api == "responses" else Occasion(request).ordinary())
    assert [it["field"] for it in scratch.report("--samples", "s.jsonl", "--live")["differences"]] == fields


def test_an_endpoint_without_the_route_is_diagnosed_at_once(scratch, endpoint):
    endpoint.play(lambda request: Reply(status=404) if request.api == "responses" else Reply(text="Hi"))
    result = scratch.verify("--samples", SAMPLES, "--live")
    assert (result.exit_code, len(endpoint.requests)) == (2, 2)
    assert "has no Responses route" in result.stderr


@pytest.mark.skipif("MIGRATE_LIVE_MODEL" not in os.environ, reason="set MIGRATE_LIVE_MODEL and the SDK's variables")
def test_a_real_endpoint(scratch):
    questions = ["What is the capital of France? One word.", "What colour is grass? One word."]
    requests = [{"model": "m", "messages": [{"role": "user", "content": text}], "temperature": 0} for text in questions]
    scratch.write({"s.jsonl": "\n".join(map(json.dumps, requests))})
    report = scratch.report("--samples", "s.jsonl", "--live", "--model", os.environ["MIGRATE_LIVE_MODEL"])
    assert (report["exit"], report["summary"]["same"]) == (0, 2)
    assert all(all(call["measures"]["text"].values()) for call in report["calls"])
