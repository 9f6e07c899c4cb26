"""Chat Completions' `create`, answered by the Responses API."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, overload

from openai.resources.responses import Responses

from .chat_shapes import _chat_message, _to_completion
from .fields import _is_set
from .messages import to_input
from .reads import get_finish_reason, require_success
from .request import _model_for, _screened, _to_request

if TYPE_CHECKING:
    from types import ModuleType

    from openai import AsyncOpenAI, OpenAI
    from openai.resources.chat import AsyncCompletions, Completions


@overload
def via_responses(client: OpenAI | ModuleType, *_: Any, **__: Any) -> Completions: ...
@overload
def via_responses(client: AsyncOpenAI, *_: Any, **__: Any) -> AsyncCompletions: ...
@overload
def via_responses(client: object, *_: Any, **__: Any) -> Any: ...
def via_responses(client: Any, *parts: Any, **options: Any) -> Any:
    """Take Chat requests and give Chat results, but call the Responses API."""
    bridge: Any = type("Bridge", (*parts, _Bridge), {})
    if isinstance(getattr(client, "responses", None), bridge.serves):
        return bridge(client, options)
    return _use_chat(client, "This client is not bridged")


def _use_chat(client: Any, reason: str) -> Any:
    _warn_once(reason)
    return client.chat.completions  # migrate-ignore


@functools.cache
def _warn_once(reason: str) -> None:
    logging.getLogger(__name__).warning("%s, so Chat Completions is used.", reason)


class _Bridge:
    """What it cannot convert goes to Chat. Subclasses, its `parts`, convert more."""

    serves: tuple[type, ...] = (Responses,)

    def __init__(self, client: Any, options: dict[str, Any]) -> None:
        self.client, self.options = client, options

    def create(self, **chat: Any) -> Any:
        return self.answer("create", chat)

    def answer(self, method: str, chat: dict[str, Any]) -> Any:
        # A generator of messages or tools may have to be read twice.
        chat = {k: list(v) if isinstance(v, Iterator) else v for k, v in chat.items()}
        given = {k: v for k, v in chat.items() if _is_set(v) or k == "timeout"}
        try:
            request = self.to_request(method, dict(given))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            return getattr(_use_chat(self.client, str(error)), method)(**chat)
        return self.send(method, request, given)

    def converters(self) -> dict[str, Any]:
        """For each keyword whose value changes shape, the function that converts it."""
        drop_names = "name" in self.options.get("drop", ())
        return {"messages": lambda given: to_input(map(_screened, given), drop_names)}

    def to_request(self, method: str, chat: dict[str, Any]) -> dict[str, Any]:
        request = _to_request(chat, self.converters(), self.options.get("drop", ()))
        model = _model_for(self.client, chat["model"], self.options)
        return {**request, "model": model, "input": request["input"]}

    def send(self, method: str, request: dict[str, Any], chat: dict[str, Any]) -> Any:
        return self.receive(self.client.responses.create(**request), chat)

    def receive(self, result: Any, chat: dict[str, Any]) -> Any:
        return self.to_chat(result, chat)

    def to_chat(self, result: Any, chat: dict[str, Any]) -> Any:
        choice = self.to_choice(require_success(result), chat)
        completion = _to_completion(result, choice)
        completion._request_id = getattr(result, "_request_id", None)
        return completion

    def to_choice(self, response: Any, chat: dict[str, Any]) -> dict[str, Any]:
        reason = get_finish_reason(response)
        return {"finish_reason": reason, "message": _chat_message(response)}
