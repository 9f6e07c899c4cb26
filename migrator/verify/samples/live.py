"""Sends samples to the configured endpoint on both APIs. A model's wording varies, so structure is judged."""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import openai

from migrator.report.terminal import count, printable

from ..compare import Difference, differences
from ..evidence import Call, Evidence, Line, Progress, Verdict, VerifyError
from ..intent import intent_of
from ..server import Request
from ..server.messages import Json
from ..session import AZURE_VERSION

_SCENARIO = "live"


@dataclass
class _Answer:
    seconds: float = 0
    error: openai.APIError | None = None
    finished: bool = True
    text: str = ""
    calls: list[tuple[str, str | None]] = field(default_factory=list)  # a custom tool has no arguments
    tokens: tuple[int, int] | None = None


def _configured_client() -> openai.OpenAI:
    try:
        if os.environ.get("AZURE_OPENAI_ENDPOINT") and not os.environ.get("OPENAI_BASE_URL"):
            return openai.AzureOpenAI(api_version=os.environ.get("OPENAI_API_VERSION", AZURE_VERSION))
        return openai.OpenAI()
    except openai.OpenAIError as error:
        raise VerifyError("--live needs OPENAI_API_KEY, or AZURE_OPENAI_API_KEY with AZURE_OPENAI_ENDPOINT.") from error


def verify_live(
    offline: Evidence, model: str | None, concurrency: int, confirm: Callable[[str], None], progress: Progress
) -> Evidence:
    """Sends the samples of a verification against the loopback server, after `confirm` has been told where to."""
    # Reasoning that the loopback server made up means nothing to a real one.
    pairs = [
        (row, old, new)
        for row in offline.calls
        for old, new in row.requests
        if new.api == "responses" and not any("id" in item for item in new.items)
    ]
    if not pairs:
        return replace(offline, obstacle=offline.obstacle or "There is no sample to send.")
    with _configured_client() as client, ThreadPoolExecutor(concurrency) as pool:
        url = client.base_url
        address = f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"  # without credentials
        confirm(f"Sending {count(2 * len(pairs), 'request')} to {printable(address)}.")

        def ask(pair: tuple[Call, Request, Request]) -> tuple[_Answer, _Answer]:
            return _ask(client, pair[1], model), _ask(client, pair[2], model)

        # The first goes alone: a wrong key or a missing route then costs two requests.
        progress("Sending", 0, 2 * len(pairs))
        answers = [ask(pairs[0])]
        _diagnose(*answers[0], address)
        try:
            for answer in pool.map(ask, pairs[1:]):
                answers.append(answer)
                progress("Sending", 2 * len(answers), 2 * len(pairs))
        finally:
            pool.shutdown(cancel_futures=True)
    rows = [_row(row.line, old, *answer) for (row, old, _), answer in zip(pairs, answers, strict=True)]
    obstacle = "The endpoint refused every sample on both APIs." if all(row.skipped for row in rows) else None
    sent = {row for row, _, _ in pairs}
    agreeing = (Verdict.SAME, Verdict.REQUEST_ONLY)
    for row in offline.calls:
        if row not in sent and row.verdict in agreeing:
            row.skip("Not sent: the sample builds on a reply of the loopback server.")
    rows += [row for row in offline.calls if row.verdict not in agreeing]
    method = (
        f"Sent each sample to `{address}` on both APIs, unstreamed and with `store=False`, and compared the structure"
        " of the answers."
    )
    return Evidence("live", method, rows, offline.notes, offline.failures, obstacle)


def _diagnose(chat: _Answer, responses: _Answer, address: str) -> None:
    if isinstance(chat.error, openai.APIConnectionError):
        raise VerifyError(f"Cannot reach {address}: {chat.error.__cause__ or chat.error}")
    if isinstance(chat.error, openai.AuthenticationError):
        raise VerifyError(f"{address} does not accept the key.")
    status = getattr(responses.error, "status_code", None)
    if status in (404, 405, 501) and getattr(chat.error, "status_code", None) != status:
        raise VerifyError(
            f"{address} serves Chat Completions but has no Responses route for this model (HTTP {status}). Keep its"
            " calls on Chat: add the host to `chat-hosts`."
        )


def _ask(client: openai.OpenAI, request: Request, model: str | None) -> _Answer:
    # Chat takes `metadata` only from a request that is stored.
    body = {key: value for key, value in request.body.items() if key not in ("stream", "stream_options", "metadata")}
    body |= {"model": model or request.model, "store": False}
    started = time.monotonic()
    try:
        # As plain JSON, since other servers' answers often miss what the SDK's types promise.
        data = client.post("/chat/completions" if request.api == "chat" else "/responses", body=body, cast_to=object)
        answer = _answer(request, data)
    except openai.APIError as error:
        answer = _Answer(error=error)
    except (LookupError, TypeError, AttributeError, ValueError):
        answer = _Answer(error=openai.APIError("The answer is not in this API's form.", None, body=None))  # type: ignore[arg-type]
    answer.seconds = time.monotonic() - started
    return answer


def _answer(request: Request, data: Any) -> _Answer:
    """An answer is read as the turns that it would be in the next request."""
    if request.api == "chat":
        choice, counters = data["choices"][0], ("prompt_tokens", "completion_tokens")
        finished, items = choice.get("finish_reason") not in ("length", "content_filter"), [choice["message"]]
    else:
        finished, items = data.get("status") == "completed", list(data["output"])
        counters = ("input_tokens", "output_tokens")
    turns = intent_of(Request(request.api, {request.conversation_key: items}))["conversation"]
    parts = [part for turn in turns if "role" in turn for part in turn["content"]]
    custom = [tool.get("name") for tool in intent_of(request).get("tools", ()) if tool.get("type") == "custom"]
    return _Answer(
        finished=finished,
        text="".join(part if isinstance(part, str) else part.get("refusal", "") for part in parts),
        calls=[(it["name"], None if it["name"] in custom else it["arguments"]) for it in turns if "call" in it],
        tokens=(usage := data.get("usage")) and (usage[counters[0]], usage[counters[1]]),
    )


def _row(line: Line | None, request: Request, chat: _Answer, responses: _Answer) -> Call:
    row = Call(line)
    if chat.error and responses.error:
        row.skip(f"Both APIs refuse it: {chat.error.message}")
        return row
    row.ran(_SCENARIO)
    if chat.error or responses.error:
        verdicts = (f"no: {answer.error.message}" if answer.error else "yes" for answer in (chat, responses))
        row.differs(_SCENARIO, Difference("accepted", *verdicts))
        return row
    intent = intent_of(request)
    structures = [_structure(answer, intent) for answer in (chat, responses)]
    for name, value in structures[0].items():
        if any(differences(value, structures[1][name])):
            row.differs(_SCENARIO, Difference(name, value, structures[1][name]))
        elif value is False:
            row.remark(f"On both APIs, `{name}` is false.")
    row.measures = {
        "text": (chat.text, responses.text),
        **({"tool calls": (chat.calls, responses.calls)} if chat.calls or responses.calls else {}),
        "tokens in, out": (chat.tokens, responses.tokens),
        "seconds": (round(chat.seconds, 2), round(responses.seconds, 2)),
    }
    return row


def _structure(answer: _Answer, intent: Json) -> Json:
    schemas = {tool.get("name"): tool.get("parameters", {}) for tool in intent.get("tools", ())}
    wants_json = "format" in intent and not answer.calls
    arguments = [name in schemas and _fits(text, schemas[name]) for name, text in answer.calls if text is not None]
    return {
        "finished": answer.finished,
        "tool names": sorted({name for name, _ in answer.calls}),
        "arguments fit their schema": all(arguments),
        "text fits the format": not wants_json
        or _fits(answer.text, intent["format"].get("schema", {"type": "object"})),
    }


def _fits(text: str, schema: Json) -> bool:
    from jsonschema import Draft202012Validator  # type: ignore[import-untyped, unused-ignore]
    from referencing import Registry

    try:
        # With a registry of its own the validator does not download what a `$ref` names.
        return bool(Draft202012Validator(schema, registry=Registry()).is_valid(json.loads(text)))
    except Exception:  # the text, or else the user's schema, is not valid
        return False
