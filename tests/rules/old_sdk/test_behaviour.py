"""The migrated cases of fixtures/cases/old_sdk do what the originals did on openai 0.28.1.

The two SDKs cannot share an environment, so a case's last `json` block holds a recording: for each run the
server's replies, what the original printed, and who asked for what. To check the recordings, set OLD_SDK_PYTHON to
a Python that has `openai==0.28.1`; with `--update-cases` that writes them.
"""

import json
import os
import re
import subprocess

import openai
import openai.resources  # loaded before the fork, so that each run starts at once
import pytest

from migrator.verify.compare import compare_requests, without_ids
from migrator.verify.server import Reply, Server, ToolCall, loopback
from tests import cases, harness

OLD_PYTHON = os.environ.get("OLD_SDK_PYTHON")
_RECORDING = re.compile(r"(?ms)^```json\n(.*?)```")
_USAGE = {"prompt_tokens": 4, "total_tokens": 4}
_TEXT = {"id": "cmpl-1", "object": "text_completion", "created": 1, "model": "m", "usage": _USAGE}
_FILE = {"id": "file-1", "object": "file", "bytes": 2, "created_at": 1, "filename": "a", "purpose": "batch"}
_OTHER_ROUTES = {
    "embeddings": {"data": [{"index": at, "embedding": [0.5, at / 4]} for at in (1, 0)], "usage": _USAGE},
    "completions": {**_TEXT, "choices": [{"index": 0, "text": " Once more.", "finish_reason": "stop"}]},
    "generations": {"created": 1, "data": [{"url": "https://example.com/a.png"}]},
    "transcriptions": {"text": "Good morning."},
    "moderations": {"results": [{"flagged": True, "categories": {"hate": False, "hate/threatening": True}}]},
    "models": {"object": "list", "data": [{"id": "gpt-5.5", "object": "model"}]},
    "files": _FILE,
}


class WholeApi(Server):
    def answer(self, method, target, headers, content):
        route = target.partition("?")[0]
        if route.endswith(("/chat/completions", "/responses")):
            return super().answer(method, target, headers, content)
        return loopback._Answer(200, json.dumps(_OTHER_ROUTES[route.rpartition("/")[2]]))


def runs_of(case):
    return [json.loads(line) for block in _RECORDING.findall(case.text) for line in block.splitlines()]


def script_of(run):
    return [Reply(**{**reply, "calls": [ToolCall(*c) for c in reply.get("calls", ())]}) for reply in run["replies"]]


def asker(request):
    headers = request.headers
    key = headers.get("api-key") or headers["authorization"]
    return " ".join(filter(None, [request.model, key, headers.get("openai-organization"), *request.query.values()]))


MIGRATED = [case for case in cases.all_cases() if runs_of(case)]


@pytest.fixture(autouse=True)
def whole_api(monkeypatch):
    monkeypatch.setattr(harness, "Server", WholeApi)
    monkeypatch.setattr(loopback, "_CREDENTIALS", set())  # the cases' own keys must arrive
    monkeypatch.setattr(openai, "api_type", "openai")


def migrated(case, folder):
    harness.migrate(harness.planted(case, folder), "fix", "--no-cache", *case.options)
    return folder


@pytest.mark.parametrize("case", MIGRATED, ids=str)
def test_the_migrated_program_does_what_was_recorded(case, tmp_path):
    folder = migrated(case, tmp_path)
    for run in runs_of(case):
        crash, output, requests = harness.observed(folder, script_of(run))

        assert (crash, output) == (None, run["prints"])
        assert [asker(request) for request in requests] == run["asks"]
        assert {(request.api, request.refused) for request in requests} == {("responses", None)}


def on_the_old_sdk(folder, script):
    with WholeApi(script) as server:
        addresses = dict.fromkeys(["OPENAI_API_BASE", "OPENAI_BASE_URL"], server.base_url)
        environment = {**addresses, "AZURE_OPENAI_ENDPOINT": server.url, "OPENAI_API_KEY": "dummy", "NO_PROXY": "*"}
        done = subprocess.run(
            [OLD_PYTHON, "main.py"], cwd=folder, env=environment, capture_output=True, text=True, timeout=30
        )
    assert done.returncode == 0, done.stderr
    return without_ids(done.stdout), server.requests


@pytest.mark.skipif(not OLD_PYTHON, reason="OLD_SDK_PYTHON is not set")
@pytest.mark.parametrize("case", MIGRATED, ids=str)
def test_the_recording_is_what_the_old_sdk_does(case, tmp_path, request):
    original, folder = harness.planted(case, tmp_path / "original"), migrated(case, tmp_path / "migrated")
    observed = [(run, *on_the_old_sdk(original, script_of(run))) for run in runs_of(case)]
    runs = [{**run, "prints": output, "asks": list(map(asker, old))} for run, output, old in observed]
    if request.config.getoption("--update-cases"):
        block = "```json\n" + "".join(f"{json.dumps(run)}\n" for run in runs) + "```"
        cases.rewrite(case, lambda text: _RECORDING.sub(lambda _: block, text))
    else:
        assert runs == runs_of(case)
    for run, _, old in observed:
        new = harness.observed(folder, script_of(run))[2]
        differing = {found.field for pair in zip(old, new, strict=True) for found in compare_requests(*pair, [])}
        assert differing <= {"headers.x-openai-client-user-agent", "timeout"}  # only one SDK sends each
