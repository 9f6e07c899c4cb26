"""What the server is sent and what it is told to say, in terms that belong to neither API."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Api = Literal["chat", "responses"]

FAILURE_MESSAGE = "The request failed on purpose."
CREATED = 1_800_000_000
# All different, so that a read of the wrong counter shows.
INPUT_TOKENS, OUTPUT_TOKENS, CACHED_TOKENS, CACHE_WRITE_TOKENS, REASONING_TOKENS = 23, 11, 5, 3, 2


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str = "{}"  # JSON for a function, free text for a custom tool


@dataclass(frozen=True)
class Citation:
    url: str
    title: str
    start_index: int
    end_index: int


@dataclass(frozen=True)
class Reply:
    """One answer of the model, which the server puts in the form of whichever API asks.

    `Reply(text="")` is an empty answer and `Reply()` is nothing but reasoning. Chat's content is "" for both. Text
    beside `calls` is Chat's content, and commentary on Responses.

    `error` is "unknown_model", "overflow" or "azure_filter", each of which the two APIs report differently, or else
    the code of a failure. Responses reports an overflow or a code inside a stream, in the way that `error_form` names.
    Chat reports a rate limit, quota or overflow by its HTTP status, and any other code inside the stream. Without a
    stream both use the HTTP status, as they do for any reply with a `status`.
    """

    text: str | None = None
    refusal: str | None = None
    calls: Sequence[ToolCall] = ()
    citations: Sequence[Citation] = ()
    cut: Literal["length", "content_filter"] | None = None
    commentary: str | None = None  # a message before the answer, which only Responses sends
    reasoning: bool = True  # whether a Responses output starts with a reasoning item
    status: int | None = None
    error: str | None = None
    error_form: Literal["nested", "flat", "failed"] = "failed"  # an `error` event of either shape, or `response.failed`
    failed: bool = False  # HTTP 500 on Chat. On Responses HTTP 200 and the status `failed`, with any output so far
    finish: str | None = None  # Chat's finish_reason, such as the "stop" of older models after a forced tool

    @property
    def is_failure(self) -> bool:
        """Whether it fails in a way that Responses may report with HTTP 200."""
        return self.failed or bool(self.error)

    @property
    def content(self) -> str | None:
        """Chat's `message.content`."""
        if self.calls:
            return (self.commentary or "") + (self.text or "") or None
        if self.text is None and self.refusal is None and self.cut != "content_filter":
            return ""
        return self.text


@dataclass
class Request:
    """A request as the server saw it."""

    api: Api
    body: Json
    path: str = ""
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)  # names in lower case, without credentials
    account: str = ""  # a digest of the API key
    earlier: list[Json] = field(default_factory=list)  # the items that `previous_response_id` stands for
    reply: Reply | None = None
    refused: str | None = None  # the server's message, if the request was not valid

    @property
    def model(self) -> Any:
        """The model that answers: Azure's Chat route names it in the path, whatever the body says."""
        deployment = re.search(r"/deployments/([^/]+)/", self.path)
        return deployment[1] if deployment else self.body.get("model")

    @property
    def is_azure(self) -> bool:
        return self.path.startswith("/openai/")

    @property
    def service_tier(self) -> str:
        asked = self.body.get("service_tier")
        return "default" if asked in (None, "auto") else str(asked)

    @property
    def conversation_key(self) -> str:
        return "messages" if self.api == "chat" else "input"

    @property
    def items(self) -> list[Json]:
        """The conversation, as Chat messages or as Responses items."""
        given = self.body.get(self.conversation_key)
        if isinstance(given, str):
            given = [{"role": "user", "content": given}]
        return [*self.earlier, *(item for item in (given if isinstance(given, list) else ()) if isinstance(item, dict))]


def fragments(text: str) -> list[str]:
    """The text as a stream delivers it. Both APIs cut it alike, so that a program's output can be compared."""
    return re.findall(r"\s*\S{1,8}|\s+", text)


def logprobs(text: str, alternatives: int | None) -> list[Json]:
    def entry(token: str, rank: int) -> Json:
        return {"token": token, "logprob": -0.25 * (rank + 1), "bytes": list(token.encode())}

    return [
        {**entry(token, 0), "top_logprobs": [entry(token + "~" * rank, rank) for rank in range(alternatives or 0)]}
        for token in fragments(text)
    ]


def call_id(request_number: int, position: int) -> str:
    return f"call_{request_number}_{position}"
