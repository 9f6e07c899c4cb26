"""Runs the tool on a case, and runs the case's program before and after against the loopback server."""

import asyncio
import contextlib
import functools
import gc
import io
import json
import multiprocessing
import os
import re
import runpy
import sys
import tokenize
from collections import Counter
from unittest.mock import patch

import openai
import pytest
from click.testing import CliRunner

from migrator.cli import main
from migrator.model.settings import TINY_CAPS
from migrator.rule import Example
from migrator.spec.adapters import generated_spans
from migrator.verify.compare import compare_requests, without_ids
from migrator.verify.server import Reply, Server, ToolCall
from tests.trees import plant, snapshot


def migrate(folder, *arguments, exits=(0, 1)):
    with contextlib.chdir(folder):
        result = CliRunner().invoke(main, list(arguments), catch_exceptions=False)
    assert result.exit_code in exits, result.output
    return result


def check(folder, *options):
    report = migrate(folder, "check", "--no-cache", "--no-advice", "--output-format", "json", *options).stdout
    return json.loads(report)["findings"]


def fix(folder, *options):
    with patch("os.fsync"):  # waiting for the disk would be a third of the run, and matters only to tests/write
        migrate(folder, "fix", "--no-cache", "--no-advice", *options)


def preamble_for(name, text):
    """A main.py that uses `client` and never sets it gets the usual three lines."""
    is_implied = name == "main.py" and re.search(r"(?<![\w.])client\b", text) and not _SETS_CLIENT.search(text)
    is_implied = is_implied or (
        name == "main.py" and "OpenAI(" in text and "openai" not in text and "import" not in text
    )
    return Example.PREAMBLE if is_implied else ""


_SETS_CLIENT = re.compile(
    r"(?m)(?:^|[ ,])client(?:, \w+)* = |import .*\bclient\b|def \w+\(.*\bclient\b|(?:as|for) client\b"
)


def planted(case, folder):
    return plant(folder, {name: preamble_for(name, text) + text for name, text in case.before.items()})


def describe(case, finding):
    def at(place):
        hidden = preamble_for(place["path"], case.before.get(place["path"], "")).count("\n")
        return f"{place['path']}:{place['line'] - hidden}"

    blocker = finding.get("blocker")
    why = f" by {blocker['code']} at {at(blocker)}" if blocker else ""
    return f"{at(finding)} {finding['code']} {finding['outcome']}{why}"


def shown(case, name, data):
    """A file as a case shows it: the preamble's last line and the bodies of adapters are left out."""
    text = data.decode()
    for start, end in reversed(generated_spans(text)):
        names = dict.fromkeys(re.findall(r"(?m)^\s*(?:async )?def ([a-z]\w*)", text[start:end]))
        text = f"{text[:start]}# Generated: {', '.join(names)}{text[end:] or chr(10)}"
    if preamble_for(name, case.before.get(name, "")):
        text = text[text.index("client = OpenAI()\n") :].removeprefix("client = OpenAI()\n")
    return text


def comments(data):
    tokens = tokenize.tokenize(io.BytesIO(data).readline)
    return Counter(token.string.rstrip() for token in tokens if token.type == tokenize.COMMENT)


def fixed(case, folder):
    """What `fix` changes, having checked all that must hold for every case."""
    before = snapshot(folder)
    predicted = check(folder, *case.options)
    fix(folder, *case.options)
    after = snapshot(folder)
    changed = {name: data for name, data in sorted(after.items()) if data != before.get(name)}

    for name in (name for name in changed if name.endswith(".py") and name in before):
        assert not comments(before[name]) - comments(after[name]), f"{name} lost a comment"
    assert bool(changed) == any(finding["outcome"] != "held" for finding in predicted), "check predicted otherwise"
    if changed:
        left = [finding for finding in check(folder, *case.options) if finding["severity"] == "error"]
        held = [finding for finding in predicted if finding["outcome"] == "held" and finding["severity"] == "error"]
        assert [finding["code"] for finding in left] == [finding["code"] for finding in held]
        fix(folder, *case.options)
        assert snapshot(folder) == after, "a second fix changed more"
    return predicted, changed


def _aim_at(server):
    os.environ.update(OPENAI_BASE_URL=server.base_url, AZURE_OPENAI_ENDPOINT=server.url, NO_PROXY="*", no_proxy="*")
    os.environ.update(OPENAI_API_KEY="dummy", AZURE_OPENAI_API_KEY="dummy", OPENAI_API_TYPE="openai")
    # The server speaks plain HTTP, and reading a bundle of certificates would be most of what a client costs.
    os.environ.update(SSL_CERT_FILE="", SSL_CERT_DIR=os.path.dirname(__file__))


def _loopback_only(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise PermissionError(f"a case may reach only its own server, not {arguments[0]}")


@functools.cache
def _warm_up():
    """The SDK imports its modules and builds its models on first use. Each forked program inherits that from here."""
    history = [{"role": "user", "content": "Hi"}]
    chat = {"model": "gpt-4o", "messages": history, "tools": [{"type": "function", "function": {"name": "f"}}]}
    responses = {"model": "gpt-4o", "input": history, "tools": [{"type": "function", "name": "f", "parameters": {}}]}

    async def ask():
        async with openai.AsyncOpenAI() as client:
            for stream in (False, True):
                for resource, request in ((client.chat.completions, chat), (client.responses, responses)):
                    reply = await resource.create(**request, stream=stream)
                    for part in [event async for event in reply] if stream else [reply]:
                        part.model_dump()

    with (
        Server([Reply(text="Hi", calls=[ToolCall("f", "{}")])] * 4 + [Reply(text="Hi")]) as server,
        patch.dict(os.environ),
    ):
        _aim_at(server)
        asyncio.run(ask())
        with openai.OpenAI() as client:
            for resource, request in ((client.chat.completions, chat), (client.responses, responses)):
                resource.parse(**{**request, "tools": []})
                with resource.stream(**{**request, "tools": []}) as stream:
                    stream.until_done()
    gc.freeze()  # or each collection would go through all of that


def _run_program(folder, script, pipe):
    with Server(script) as server, contextlib.redirect_stdout(io.StringIO()) as output:
        _aim_at(server)
        openai.api_type = "openai"
        os.chdir(folder)
        sys.addaudithook(_loopback_only)
        sys.path.insert(0, str(folder))
        sys.dont_write_bytecode = True
        for name in [name for name in sys.modules if name.partition(".")[0] in ("tests", "conftest")]:
            del sys.modules[name]
        crash = None
        try:
            if (folder / "main.py").exists():
                runpy.run_path("main.py", run_name="__main__")
            else:
                with contextlib.redirect_stdout(io.StringIO()) as report:
                    status = pytest.main(
                        ["-q", "-p", "no:cacheprovider", "--disable-plugin-autoload", "--rootdir", "."]
                    )
                assert status == 0, report.getvalue()
                print(report.getvalue().splitlines()[-1].partition(" in ")[0])
        except BaseException as error:
            crash = f"{type(error).__name__}: {error}"
    pipe.send((crash, without_ids(output.getvalue()), server.requests))


def observed(folder, script):
    """The crash, the output and the requests of the folder's main.py, or else of its tests."""
    _warm_up()
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_run_program, args=(folder, script, sender))
    process.start()
    try:
        assert receiver.poll(60), "the program did not end"
        return receiver.recv()
    finally:
        process.kill()
        process.join()


def assert_same_behaviour(original, migrated, script, options=()):
    dropped = options[options.index("--drop") + 1].split(",") if "--drop" in options else []
    if "--raise-caps" in options:
        dropped.append(TINY_CAPS)
    (old_crash, old_output, old), (new_crash, new_output, new) = observed(original, script), observed(migrated, script)
    assert old_crash is None, "the case itself is broken"
    assert not [request.refused for request in old if request.refused], "the case itself is broken"
    if "--break-tests" in options:
        assert len(new) <= len(old), "a test reached the network"
        return
    assert new_crash is None
    assert new_output == old_output
    assert len(new) == len(old)
    assert not [found for pair in zip(old, new, strict=True) for found in compare_requests(*pair, dropped)]
    assert not old or any(request.api == "responses" for request in new), "no migrated call was reached"
