"""Streams of Responses events that fail as Chat streams did."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import openai

from .reads import _T

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Awaitable, Iterator

    from openai.types.responses import ResponseStreamEvent


def checked(
    stream: openai.Stream[ResponseStreamEvent], *, answer_only: bool = False
) -> openai.Stream[ResponseStreamEvent]:
    """The same events, but a failure raises. `answer_only` leaves commentary out.

    Waits for the first output, so a refused request raises here as it did on Chat.
    """

    def read() -> Iterator[ResponseStreamEvent]:
        commentary: set[int] = set()
        try:
            for event in stream:
                _raise_if_failed(event, stream)
                if not (answer_only and _is_commentary(event, commentary)):
                    yield event
        except openai.APIError as error:
            stream.close()
            raise _as_chat_error(error, stream) from error.__cause__

    def replay() -> Iterator[ResponseStreamEvent]:
        yield from head
        if failure:
            raise failure
        yield from events

    events, head, failure = read(), [], None
    try:
        for event in events:
            head.append(event)
            if str(event.type).endswith(".delta"):
                break
    except openai.APIStatusError:
        raise
    except openai.APIError as error:  # Chat raised these from the loop
        failure = error
    return _Relay(stream, replay())


async def checked_async(
    call: Awaitable[openai.AsyncStream[ResponseStreamEvent]],
    *,
    answer_only: bool = False,
) -> openai.AsyncStream[ResponseStreamEvent]:
    """The call's events, but a failure raises. `answer_only` leaves commentary out.

    Waits for the first output, so a refused request raises here as it did on Chat.
    """
    return await _check_async(await call, answer_only)


async def _check_async(
    stream: openai.AsyncStream[ResponseStreamEvent], answer_only: bool
) -> openai.AsyncStream[ResponseStreamEvent]:
    async def read() -> AsyncIterator[ResponseStreamEvent]:
        commentary: set[int] = set()
        try:
            async for event in stream:
                _raise_if_failed(event, stream)
                if not (answer_only and _is_commentary(event, commentary)):
                    yield event
        except openai.APIError as error:
            await stream.close()
            raise _as_chat_error(error, stream) from error.__cause__

    async def replay() -> AsyncIterator[ResponseStreamEvent]:
        for event in head:
            yield event
        if failure:
            raise failure
        async for event in events:
            yield event

    events, head, failure = read(), [], None
    try:
        async for event in events:
            head.append(event)
            if str(event.type).endswith(".delta"):
                break
    except openai.APIStatusError:
        raise
    except openai.APIError as error:  # Chat raised these from the loop
        failure = error
    return _AsyncRelay(stream, replay())


def _raise_if_failed(event: Any, stream: Any) -> None:
    if event.type == "response.failed":
        body = event.response.error.to_dict() if event.response.error else {}
    elif event.type == "error":
        body = event.to_dict()
    elif getattr(event, "event", None) == "error":  # as older SDKs wrap it
        body = event.data
    else:
        return
    message = body.get("message") or "An error occurred during streaming"
    raise openai.APIError(message, stream.response.request, body=body)


def _as_chat_error(error: openai.APIError, stream: Any) -> openai.APIError:
    """Chat refused these requests with an HTTP status, not inside the stream."""
    cause = f"{error.code} {error.type}"
    kind: type[openai.APIStatusError]
    if re.search("rate_limit|quota|too_many_requests", cause):
        kind, status = openai.RateLimitError, 429
    elif re.search("invalid_|context_length|image|policy|content_filter", cause):
        kind, status = openai.BadRequestError, 400
    else:
        return error
    refusal = kind(error.message, response=stream.response, body=error.body)
    vars(refusal)["status_code"] = status  # the stream itself came with a 200
    return refusal


def _is_commentary(event: Any, commentary: set[int]) -> bool:
    """Only a message's first event names its phase, so `commentary` remembers it."""
    if getattr(getattr(event, "item", None), "phase", None) == "commentary":
        commentary.add(event.output_index)
    return getattr(event, "output_index", None) in commentary


class _Relay(openai.Stream[_T]):
    """A stream that gives `items` over the connection of `source`."""

    def __init__(self, source: Any, items: Iterator[_T]) -> None:
        self._source, self._items = source, items

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def __next__(self) -> _T:
        return next(self._items)

    def __iter__(self) -> Iterator[_T]:
        return self

    def close(self) -> None:
        self._source.close()


class _AsyncRelay(openai.AsyncStream[_T]):
    """A stream that gives `items` over the connection of `source`."""

    def __init__(self, source: Any, items: AsyncIterator[_T]) -> None:
        self._source, self._items = source, items

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    async def __anext__(self) -> _T:
        return await self._items.__anext__()

    async def __aiter__(self) -> AsyncIterator[_T]:
        async for item in self._items:
            yield item

    async def close(self) -> None:
        await self._source.close()
