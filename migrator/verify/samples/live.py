"""Sends samples to the configured endpoint on both APIs. A model's wording varies, so structure is judged."""

import json
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import openai

from ..compare import Difference, differences
from ..evidence import Call, Evidence, Progress, RequestPair, Verdict, VerifyError
from ..intent import intent_of
from ..server import Request
from ..server.messages import Json
from ..session import AZURE_VERSION
from .file import calls_in

_SCENARIO = "live"


@dataclass
class _Answer:
    seconds: float = 0
    error: openai.APIError | None = None
    finished: bool = True
    text: str = ""
    calls: list[tuple[str, str | None]] = field(default_factory=list)  # a custom tool has no arguments
    tokens: tuple[int, int] | None = None


def configured_client() -> openai.OpenAI:
    try:
        if os.environ.get("AZURE_OPENAI_ENDPOINT") and not os.environ.get("OPENAI_BASE_URL"):
            return openai.AzureOpenAI(api_version=os.environ.get("OPENAI_API_VERSION", AZURE_VERSION))
        return openai.OpenAI()
    except openai.OpenAIError as error:
        raise VerifyError("--live needs OPENAI_API_KEY, or AZURE_OPENAI_API_KEY with AZURE_OPENAI_ENDPOINT.") from error


def address_of(client: openai.OpenAI) -> str:
    """Without the credentials that a URL can hold."""
    url = client.base_url
    return f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"


def verify_live(
    client: openai.OpenAI,
    pairs: Sequence[RequestPair],
    *,
    model: str | None,
    concurrency: int,
    progress: Progress,
) -> Evidence:
    method = (
        f"Sent each sample to `{address_of(client)}` on both APIs, unstreamed and with `store=False`, and compared the"
        " structure of the answers."
    )

    def ask(pair: RequestPair) -> tuple[_Answer, _Answer]:
        return _ask(client, pair.old, model), _ask(client, pair.new, model)

    # The first goes alone: a wrong key or a missing route then costs two requests.
    progress("Sending", 0, 2 * len(pairs))
    answers = [ask(pairs[0])]
    _diagnose(*answers[0], address_of(client))
    pool = ThreadPoolExecutor(concurrency)
    try:
        for answer in pool.map(ask, pairs[1:]):
            answers.append(answer)
            progress("Sending", 2 * len(answers), 2 * len(pairs))
    finally:
        pool.shutdown(cancel_futures=True)
    evidence = Evidence("live", method, [_row(pair, *answer) for pair, answer in zip(pairs, answers, strict=True)])
    if all(call.skipped for call in evidence.calls):
        evidence.obstacle = "The endpoint refused every sample on both APIs."
    return evidence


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
    body = {key: value for key, value in request.body.items() if key not in ("stream", "stream_options")}
    # Chat takes `metadata` only from a request that is stored.
    body = {key: value for key, value in body.items() if key != "metadata"} | {"store": False}
    body["model"] = model or request.model
    started = time.monotonic()
    try:
        # As plain JSON, since other servers' answers often miss what the SDK's types promise.
        data = client.post("/chat/completions" if request.api == "chat" else "/responses", body=body, cast_to=object)
        answer = _chat_answer(data) if request.api == "chat" else _responses_answer(data)
    except openai.APIError as error:
        answer = _Answer(error=error)
    except (LookupError, TypeError, AttributeError, ValueError):
        answer = _Answer(error=openai.APIError("The answer is not in this API's form.", None, body=None))  # type: ignore[arg-type]
    answer.seconds = time.monotonic() - started
    return answer


def _chat_answer(data: Any) -> _Answer:
    choice, usage = data["choices"][0], data.get("usage")
    message = choice["message"]
    return _Answer(
        finished=choice.get("finish_reason") not in ("length", "content_filter"),
        text=message.get("content") or message.get("refusal") or "",
        calls=[(call["name"], call.get("arguments")) for call in calls_in(message)],
        tokens=usage and (usage["prompt_tokens"], usage["completion_tokens"]),
    )


def _responses_answer(data: Any) -> _Answer:
    output, usage = data["output"], data.get("usage")
    messages = [item for item in output if item["type"] == "message" and item.get("phase") != "commentary"]
    return _Answer(
        finished=data.get("status") == "completed",
        text="".join(part.get("text") or part.get("refusal") or "" for item in messages for part in item["content"]),
        calls=[
            (item["name"], item.get("arguments"))
            for item in output
            if item["type"] in ("function_call", "custom_tool_call")
        ],
        tokens=usage and (usage["input_tokens"], usage["output_tokens"]),
    )


def _row(pair: RequestPair, chat: _Answer, responses: _Answer) -> Call:
    row = Call(pair.row.line)
    if chat.error and responses.error:
        row.skipped = Verdict.NOT_SAMPLED
        row.remark(f"Both APIs refuse it: {chat.error.message}")
        return row
    row.ran(_SCENARIO)
    if chat.error or responses.error:
        verdicts = (f"no: {answer.error.message}" if answer.error else "yes" for answer in (chat, responses))
        row.differs(_SCENARIO, Difference("accepted", *verdicts))
        return row
    intent = intent_of(pair.old)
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
