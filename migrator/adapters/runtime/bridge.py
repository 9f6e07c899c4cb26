"""Chat Completions' methods, answered by the Responses API."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, overload

import openai
from openai.lib._parsing import (
    parse_chat_completion,
    type_to_response_format_param,
    validate_input_tools,
)
from openai.lib.streaming.chat import (
    AsyncChatCompletionStreamManager,
    ChatCompletionStreamManager,
)
from openai.resources.responses import AsyncResponses, Responses

from .chat_shapes import _to_completion, to_chat_message
from .chunks import chat_chunks, chat_chunks_async
from .reads import get_finish_reason, get_logprobs
from .request import _to_request

if TYPE_CHECKING:
    from collections.abc import Collection
    from types import ModuleType

    from openai.resources.chat import AsyncCompletions, Completions
    from openai.types.chat import ChatCompletion
    from openai.types.responses import Response


@overload
def via_responses(
    client: openai.OpenAI | ModuleType,
    *,
    drop: Collection[str] = (),
    only_openai: bool = False,
) -> Completions: ...
@overload
def via_responses(
    client: openai.AsyncOpenAI, *, drop: Collection[str] = (), only_openai: bool = False
) -> AsyncCompletions: ...
@overload
def via_responses(
    client: Any, *, drop: Collection[str] = (), only_openai: bool = False
) -> Any: ...
def via_responses(
    client: Any, *, drop: Collection[str] = (), only_openai: bool = False
) -> Any:
    """Take Chat requests and give Chat results, but call the Responses API.

    A request that only Chat can serve still goes there, unless `drop` names the cause.
    `only_openai` is for code that reads fields which other servers add to Chat's reply.
    """
    responses = getattr(client, "responses", None)
    if only_openai and isinstance(responses, (Responses, AsyncResponses)):
        host = responses._client.base_url.host
        if not f".{host}".endswith(".api.openai.com"):
            return _use_chat(client, f"The code may read fields that {host} adds")
    if isinstance(responses, Responses):
        return _Bridge(client, drop)
    if isinstance(responses, AsyncResponses):
        return _AsyncBridge(client, drop)
    return _use_chat(client, "This client is not from the openai package")


def _use_chat(client: Any, reason: str) -> Any:
    _warn_once(reason)
    return client.chat.completions  # migrate-ignore


@functools.cache
def _warn_once(reason: str) -> None:
    logging.getLogger(__name__).warning("%s, so Chat Completions is used.", reason)


class _BridgedCall:
    """One Chat request, its Responses form, and how to read the reply."""

    def __init__(
        self, client: Any, chat: dict[str, Any], drop: Collection[str]
    ) -> None:
        self.chat = _reusable(chat)
        self.request: dict[str, Any] = {}
        self.obstacle = ""
        try:
            self.request = _to_request(client, self.chat, drop)
        except (TypeError, ValueError) as error:
            self.obstacle = str(error)
        self.legacy = bool(self.chat.get("functions"))
        form = self.request.get("text", {}).get("format", {})
        self.answer_only = form.get("type") in ("json_object", "json_schema")

    def chunk_options(self) -> dict[str, bool]:
        usage = bool((self.chat.get("stream_options") or {}).get("include_usage"))
        return {
            "include_usage": usage,
            "legacy": self.legacy,
            "answer_only": self.answer_only,
        }

    def completion(self, response: Response) -> ChatCompletion:
        choice: dict[str, Any] = {
            "finish_reason": get_finish_reason(response, legacy=self.legacy),
            "message": to_chat_message(response, legacy=self.legacy),
        }
        if self.chat.get("logprobs"):
            tokens = get_logprobs(response)
            choice["logprobs"] = {
                "content": [token.to_dict() for token in tokens],
                "refusal": None,
            }
        completion = _to_completion(response, choice)
        completion._request_id = getattr(response, "_request_id", None)
        return completion


def _reusable(chat: dict[str, Any]) -> dict[str, Any]:
    """A generator of messages or tools may have to be read twice."""
    return {
        key: list(value) if isinstance(value, Iterator) else value
        for key, value in chat.items()
    }


def _split_parsing(chat: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split the keywords of `parse` or `stream` between `create` and the parser."""
    chat = _reusable(chat)
    form: Any = chat.get("response_format", openai.NOT_GIVEN)
    parsing = {
        "response_format": form,
        "input_tools": chat.get("tools", openai.NOT_GIVEN),
    }
    return {**chat, "response_format": type_to_response_format_param(form)}, parsing


def _parsed(completion: Any, parsing: dict[str, Any]) -> Any:
    parsed = parse_chat_completion(chat_completion=completion, **parsing)
    parsed._request_id = getattr(completion, "_request_id", None)
    return parsed


class _BridgeBase:
    def __init__(self, client: Any, drop: Collection[str]) -> None:
        self._client, self._drop = client, drop

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # copy and pickle probe for these
            raise AttributeError(name)
        return getattr(_use_chat(self._client, f"{name!r} is not bridged"), name)


class _Bridge(_BridgeBase):
    def create(self, **chat: Any) -> Any:
        call = _BridgedCall(self._client, chat, self._drop)
        if call.obstacle:
            return _use_chat(self._client, call.obstacle).create(**call.chat)
        result = self._client.responses.create(**call.request)
        if chat.get("stream"):
            return chat_chunks(result, **call.chunk_options())
        return call.completion(result)

    def parse(self, **chat: Any) -> Any:
        chat, parsing = _split_parsing(chat)
        validate_input_tools(parsing["input_tools"])
        return _parsed(self.create(**chat), parsing)

    def stream(self, **chat: Any) -> Any:
        chat, parsing = _split_parsing(chat)
        return ChatCompletionStreamManager(
            lambda: self.create(**chat, stream=True), **parsing
        )


class _AsyncBridge(_BridgeBase):
    async def create(self, **chat: Any) -> Any:
        call = _BridgedCall(self._client, chat, self._drop)
        if call.obstacle:
            return await _use_chat(self._client, call.obstacle).create(**call.chat)
        pending = self._client.responses.create(**call.request)
        if chat.get("stream"):
            return await chat_chunks_async(pending, **call.chunk_options())
        return call.completion(await pending)

    async def parse(self, **chat: Any) -> Any:
        chat, parsing = _split_parsing(chat)
        validate_input_tools(parsing["input_tools"])
        return _parsed(await self.create(**chat), parsing)

    def stream(self, **chat: Any) -> Any:
        chat, parsing = _split_parsing(chat)
        return AsyncChatCompletionStreamManager(
            self.create(**chat, stream=True), **parsing
        )
