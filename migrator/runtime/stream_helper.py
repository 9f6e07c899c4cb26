"""The SDK's `responses.stream` helper, with the text and errors of Chat's helper."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

from .finished import _raise_if_cut_off
from .reads import _T
from .streams import (
    _AsyncRelay,
    _Relay,
    _start_async,
    _unless_failed,
    checked_answer,
    checked_answer_async,
    checked_start,
)

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
    from contextlib import AbstractAsyncContextManager, AbstractContextManager


@contextlib.contextmanager
def checked_stream(
    manager: AbstractContextManager[_T], **options: bool
) -> Generator[_T, None, None]:
    """Open `responses.stream(...)` so that a failed or cut-off reply raises."""
    with manager as stream:
        helper: Any = _Helper(stream, _Ending(**options))
        yield helper


@contextlib.asynccontextmanager
async def checked_stream_async(
    manager: AbstractAsyncContextManager[_T], **options: bool
) -> AsyncGenerator[_T, None]:
    """Open `responses.stream(...)` so that a failed or cut-off reply raises."""
    async with manager as stream:
        events = await _start_async(stream)
        helper: Any = _AsyncHelper(stream, events, _Ending(**options))
        yield helper


class _Ending:
    """Only with something to parse did Chat raise for a cut-off reply in the loop."""

    def __init__(self, parses: bool = False, usage: bool = False) -> None:
        self.parses, self.usage = parses, usage
        self.cut_off: Any = None

    def note(self, event: Any) -> Any:
        if _unless_failed(event).type == "response.incomplete":
            self.cut_off = event.response
            strict = (getattr(tool, "strict", False) for tool in event.response.tools)
            raises = self.parses or any(strict)
            if raises or not self.usage:  # Chat's usage came last, and only if asked
                self.cut_off.usage = None
            if raises:
                _raise_if_cut_off(self.cut_off)
        return event


class _Helper(_Relay[Any]):
    def __init__(self, stream: Any, ending: _Ending) -> None:
        super().__init__(stream, self.read(checked_start(stream)))
        self.ending = ending

    def read(self, events: Any) -> Iterator[Any]:
        try:
            yield from map(self.ending.note, checked_answer(events))
        except ValueError:  # the SDK parses the text before it learns why it ended
            self.ending.parses = True
            for event in self.source.__stream__():
                self.ending.note(event)
            raise

    def until_done(self) -> Any:
        for _ in self:
            pass
        return self

    def get_final_response(self) -> Any:
        self.until_done()
        _raise_if_cut_off(self.ending.cut_off)
        return self.source.get_final_response()


class _AsyncHelper(_AsyncRelay[Any]):
    def __init__(self, stream: Any, events: Any, ending: _Ending) -> None:
        super().__init__(stream, self.read(events))
        self.ending = ending

    async def read(self, events: Any) -> AsyncIterator[Any]:
        try:
            async for event in checked_answer_async(events):
                yield self.ending.note(event)
        except ValueError:  # the SDK parses the text before it learns why it ended
            self.ending.parses = True
            async for event in self.source.__stream__():
                self.ending.note(event)
            raise

    async def until_done(self) -> Any:
        async for _ in self:
            pass
        return self

    async def get_final_response(self) -> Any:
        await self.until_done()
        _raise_if_cut_off(self.ending.cut_off)
        return await self.source.get_final_response()
