"""Streams of Responses events that fail as Chat streams did, and hold the same text.

Tracing libraries wrap a stream in classes of their own, so any iterable will do.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import openai

from .reads import _T, _status_error

if TYPE_CHECKING:
    from collections.abc import (
        AsyncIterable,
        AsyncIterator,
        Awaitable,
        Iterable,
        Iterator,
    )


def checked(stream: Iterable[_T]) -> Iterator[_T]:
    """The same events, but a failure raises, as it did on Chat."""
    return map(_unless_failed, stream)


async def checked_async(stream: AsyncIterable[_T]) -> AsyncIterator[_T]:
    """The same events, but a failure closes the stream and raises, as on Chat."""
    try:
        async for event in stream:
            yield _unless_failed(event)
    except openai.APIError:
        if close := getattr(stream, "close", None):
            await close()
        raise


def _unless_failed(event: Any) -> Any:
    if getattr(event, "event", event.type) in ("error", "response.failed"):
        body = dict(getattr(getattr(event, "response", None), "error", None) or event)
        request = openai.DefaultHttpxClient().build_request("POST", "")
        raise openai.APIError(body.get("message", "Failed"), request, body=body)
    return event


def checked_answer(stream: Iterable[_T]) -> Iterator[_T]:
    """The same events without commentary. A failure raises, as it did on Chat."""
    held: dict[int, list[Any]] = {}
    return (kept for event in stream for kept in _sift(_unless_failed(event), held))


async def checked_answer_async(stream: AsyncIterable[_T]) -> AsyncIterator[_T]:
    """The same events without commentary. A failure raises, as it did on Chat."""
    held: dict[int, list[Any]] = {}
    async for event in checked_async(stream):
        for kept in _sift(event, held):
            yield kept


def _sift(event: Any, held: dict[int, list[Any]]) -> list[Any]:
    """The events to pass on. Commentary waits in `held` until a tool call follows."""
    item = event.item if event.type == "response.output_item.added" else None
    if getattr(item, "phase", None) == "commentary":
        held[event.output_index] = []
    elif item and item.type.endswith("_call"):
        return [text for index in list(held) for text in held.pop(index)] + [event]
    elif held and str(event.type).endswith("text.delta") and event.output_index in held:
        held[event.output_index].append(event)
        return []
    return [event]


def checked_early(stream: Iterable[_T]) -> Iterator[_T]:
    """Wait until the model starts, so that a refused request raises here."""
    events, head = (_unless_failed(event) for event in stream), []
    try:
        for event in events:
            head.append(event)
            if event.type == "response.output_item.added":
                break
    except openai.APIError as error:
        if isinstance(error.body, dict):  # or else the connection failed
            raise _status_error(error.body) from None
        raise
    return itertools.chain(head, events)


async def checked_early_async(call: Awaitable[AsyncIterable[_T]]) -> AsyncIterator[_T]:
    """Wait until the model starts, so that a refused request raises here."""
    return await _wait_for_output(await call)


async def _wait_for_output(stream: Any) -> AsyncIterator[Any]:
    async def replay() -> AsyncIterator[Any]:
        for event in head:
            yield event
        async for event in events:
            yield event

    events, head = checked_async(stream), []
    try:
        async for event in events:
            head.append(event)
            if event.type == "response.output_item.added":
                break
    except openai.APIError as error:
        if isinstance(error.body, dict):  # or else the connection failed
            raise _status_error(error.body) from None
        raise
    return replay()


def checked_start(stream: Iterable[_T]) -> openai.Stream[_T]:
    """`checked_early` for code that needs a real `Stream`."""
    return _Relay(stream, checked_early(stream))


async def checked_start_async(
    call: Awaitable[AsyncIterable[_T]],
) -> openai.AsyncStream[_T]:
    """`checked_early_async` for code that needs a real `AsyncStream`."""
    return await _start_async(await call)


async def _start_async(stream: Any) -> openai.AsyncStream[Any]:
    return _AsyncRelay(stream, await _wait_for_output(stream))


class _Relay(openai.Stream[_T]):
    """A stream that gives `items` over the connection of `source`."""

    def __init__(self, source: Any, items: Iterator[_T]) -> None:
        self.source, self.items = source, items

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    def __next__(self) -> _T:
        return next(self.items)

    def __iter__(self) -> Iterator[_T]:
        return self

    def close(self) -> None:
        self.source.close()


class _AsyncRelay(openai.AsyncStream[_T]):
    """A stream that gives `items` over the connection of `source`."""

    def __init__(self, source: Any, items: AsyncIterator[_T]) -> None:
        self.source, self.items = source, items

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    async def __anext__(self) -> _T:
        return await self.items.__anext__()

    async def __aiter__(self) -> AsyncIterator[_T]:
        async for item in self.items:
            yield item

    async def close(self) -> None:
        await self.source.close()
