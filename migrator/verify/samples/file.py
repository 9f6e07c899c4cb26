"""The samples file: JSON Lines, each a Chat request and perhaps its reply."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from migrator.project.root import display
from migrator.syntax.source import SourceError
from migrator.syntax.source.text import LINE_END, load_text

from ..evidence import Line, VerifyError
from ..server import Citation, Reply, Request, ToolCall
from ..server.messages import Api, Json
from . import cassettes

FORMAT_VERSION = 1
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 12
_API_KEY = r"\bsk-[\w-]{20,}"
_NO_REPLY = "the reply is not a chat completion, its message, or a string."


@dataclass
class Sample:
    line: Line
    request: Json
    reply: Reply | None = None
    source: str | None = None  # the line that made the request
    api: Api = "chat"


class _BadLine(ValueError):
    pass


def read_samples(path: Path) -> list[Sample]:
    """From a samples file, a VCR cassette, or a folder of cassettes."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.suffix in (".yaml", ".yml", ".json") and file.is_file())
        samples = [sample for file in files for sample in _of_cassette(display(file), _text_of(file)) or ()]
    elif (found := _of_cassette(display(path), text := _text_of(path))) is not None:
        samples = found
    else:
        samples = _of_lines(display(path), text)
    if not samples:
        raise VerifyError(f"{display(path)} holds no sample.")
    return samples


def _text_of(path: Path) -> str:
    name = display(path)
    try:
        return load_text(path, path.read_bytes()).text
    except SourceError as error:
        place = error.failure.place
        raise VerifyError(f"{name}{f', line {place.line}' if place else ''}: {error.failure.message}") from error


def _of_cassette(name: str, text: str) -> list[Sample] | None:
    """A sample is named by the number of its interaction."""
    interactions = cassettes.interactions_in(text)
    samples = []
    for number, interaction in enumerate(interactions or (), 1):
        try:
            found = cassettes.exchange(interaction)
        except cassettes.ERRORS as error:
            raise VerifyError(f"{name}, interaction {number}: its request or reply cannot be read.") from error
        if found:
            samples.append(Sample(Line(name, number), found[1], api=found[0]))
            with suppress(_BadLine):  # a reply that holds neither text nor a call
                samples[-1].reply = _reply(found[2])
    return None if interactions is None else samples


def _of_lines(name: str, text: str) -> list[Sample]:
    """A Batch output line gives its reply to the input line with the same `custom_id`."""
    samples: list[Sample] = []
    batch: dict[str, Sample] = {}
    outputs: list[tuple[int, str, Reply | None]] = []
    for number, line in enumerate(LINE_END.split(text), 1):
        if not line.strip():
            continue
        try:
            record = _record(line)
            if "custom_id" in record and "body" not in record:
                outputs.append((number, str(record["custom_id"]), _batch_reply(record.get("response"))))
                continue
            request, reply = _request(record), _reply(record.get("reply") or record.get("response"))
            samples.append(Sample(Line(name, number), request, reply, record.get("source")))
        except _BadLine as error:
            raise VerifyError(f"{name}, line {number}: {error}") from error
        if "custom_id" in record:
            batch[str(record["custom_id"])] = samples[-1]
    for number, identifier, reply in outputs:
        if identifier not in batch:
            raise VerifyError(
                f"{name}, line {number}: a Batch output line, but no input line has `custom_id` {identifier!r}."
            )
        batch[identifier].reply = reply
    return samples


def _record(line: str) -> Json:
    try:
        # Files joined end to end keep their byte-order marks.
        record = json.loads(line.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise _BadLine(
            f"not valid JSON at column {error.colno}: {error.msg}. Each line is one whole object."
        ) from error
    except (RecursionError, ValueError) as error:
        raise _BadLine("the JSON is nested too deeply, or holds too long a number.") from error
    if not isinstance(record, dict):
        raise _BadLine("not a JSON object. Each line is one object, with no array around them.")
    if record.get("version", FORMAT_VERSION) not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise _BadLine(f"format version {record['version']!r}, and this migrate reads version {FORMAT_VERSION}.")
    return record


def _request(record: Json) -> Json:
    if not str(record.get("url", "/chat/completions")).endswith("/chat/completions"):
        raise _BadLine(f"a request for {record['url']}, not for Chat Completions.")
    bare = {key: value for key, value in record.items() if key not in ("version", "reply", "response")}
    request = record.get("request", record.get("body", bare))
    if not isinstance(request, dict):
        raise _BadLine("the request is not a JSON object.")
    if not (isinstance(request.get("messages"), list) and request["messages"]):
        raise _BadLine("a Chat request needs `messages`, a list that is not empty.")
    if not isinstance(request.get("model"), str):
        raise _BadLine("a Chat request needs `model`, a string.")
    return request


def _batch_reply(response: Any) -> Reply | None:
    is_answer = isinstance(response, dict) and response.get("status_code", 200) == 200
    return _reply(response.get("body")) if is_answer else None


def _reply(given: Any) -> Reply | None:
    """From a whole ChatCompletion, its message, or its text."""
    if given is None or isinstance(given, str):
        return None if given is None else Reply(text=given)
    try:
        choice = given["choices"][0] if "choices" in given else {"message": given}
        message, reason = choice["message"], choice.get("finish_reason")
        calls = [call.get("function") or call["custom"] for call in message.get("tool_calls") or ()]
        calls += filter(None, [message.get("function_call")])
        reply = Reply(
            text=message.get("content"),
            refusal=message.get("refusal"),
            calls=[ToolCall(call["name"], call["arguments" if "arguments" in call else "input"]) for call in calls],
            citations=[Citation(**note["url_citation"]) for note in message.get("annotations") or ()],
            cut=reason if reason in ("length", "content_filter") else None,
        )
    except (LookupError, TypeError, AttributeError) as error:
        raise _BadLine(_NO_REPLY) from error
    texts = [text for text in (reply.text, reply.refusal) if text is not None]
    texts += [text for call in reply.calls for text in (call.name, call.arguments)]
    if not (texts or reply.cut) or not all(isinstance(text, str) for text in texts):
        raise _BadLine(_NO_REPLY)
    return reply


def write_samples(path: Path, captured: Iterable[tuple[Request, Line | None]]) -> int:
    """Headers are never written, and secrets that reached a prompt are masked. Gives the number of samples."""
    secrets = [
        value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
    ]
    pattern = re.compile("|".join([*map(re.escape, sorted(secrets, key=len, reverse=True)), _API_KEY]))
    lines = dict.fromkeys(
        json.dumps(
            {
                "version": FORMAT_VERSION,
                "source": site and str(site),
                "request": _masked({**request.body, "model": request.model}, pattern),
            }
        )
        for request, site in captured
    )
    try:
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    except OSError as error:
        raise VerifyError(f"Cannot write {display(path)}: {error.strerror}.") from error
    return len(lines)


def _masked(value: Any, secret: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(member, secret) for key, member in value.items()}
    if isinstance(value, list):
        return [_masked(member, secret) for member in value]
    return secret.sub("[redacted]", value) if isinstance(value, str) else value
