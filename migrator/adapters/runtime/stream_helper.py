"""The SDK's `responses.stream` helper, failing as Chat's helper did."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

from openai.lib.streaming.responses import AsyncResponseStream, ResponseStream

from .finished import _raise_if_cut_off
from .reads import _T
from .streams import _AsyncRelay, _check_async, _is_commentary, _Relay, checked

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator

    from openai.lib.streaming.responses import (
        AsyncResponseStreamManager,
        ResponseStreamManager,
    )
    from openai.types.responses import ParsedResponse, Response


@contextlib.contextmanager
def checked_stream(
    manager: ResponseStreamManager[_T], *, answer_only: bool = False
) -> Generator[ResponseStream[_T], None, None]:
    """Open `responses.stream(...)` so that a failed or cut-off reply raises."""
    with manager as stream:
        yield _CheckedStream(stream, checked(stream._raw_stream), answer_only)


@contextlib.asynccontextmanager
async def checked_stream_async(
    manager: AsyncResponseStreamManager[_T], *, answer_only: bool = False
) -> AsyncGenerator[AsyncResponseStream[_T], None]:
    """Open `responses.stream(...)` so that a failed or cut-off reply raises."""
    async with manager as stream:
        events = await _check_async(stream._raw_stream, answer_only=False)
        yield _AsyncCheckedStream(stream, events, answer_only)


def _parses(stream: Any) -> bool:
    """Only with something to parse did Chat raise for a cut-off reply in the loop."""
    state = stream._state
    return bool(state._text_format) or any(
        tool.get("strict") for tool in state._input_tools
    )


class _CheckedStream(ResponseStream[_T]):
    def __init__(
        self, stream: ResponseStream[_T], events: Any, answer_only: bool
    ) -> None:
        vars(self).update(vars(stream))
        self._cut_off: Response | None = None
        self._raw_stream = _Relay(events, self._watch(events))
        self._iterator = self._read(answer_only or bool(self._state._text_format))

    def _watch(self, events: Any) -> Iterator[Any]:
        for event in events:
            if event.type == "response.incomplete":
                self._cut_off = event.response
            yield event

    def _read(self, answer_only: bool) -> Iterator[Any]:
        commentary: set[int] = set()
        try:
            for event in self.__stream__():
                if not (answer_only and _is_commentary(event, commentary)):
                    yield event
        except ValueError:  # the SDK parses the text before it learns why it ended
            for _ in self._raw_stream:
                pass
            _raise_if_cut_off(self._cut_off)
            raise
        if _parses(self):
            _raise_if_cut_off(self._cut_off)

    def get_final_response(self) -> ParsedResponse[_T]:
        self.until_done()
        _raise_if_cut_off(self._cut_off)
        return super().get_final_response()


class _AsyncCheckedStream(AsyncResponseStream[_T]):
    def __init__(
        self, stream: AsyncResponseStream[_T], events: Any, answer_only: bool
    ) -> None:
        vars(self).update(vars(stream))
        self._cut_off: Response | None = None
        self._raw_stream = _AsyncRelay(events, self._watch(events))
        self._iterator = self._read(answer_only or bool(self._state._text_format))

    async def _watch(self, events: Any) -> AsyncIterator[Any]:
        async for event in events:
            if event.type == "response.incomplete":
                self._cut_off = event.response
            yield event

    async def _read(self, answer_only: bool) -> AsyncIterator[Any]:
        commentary: set[int] = set()
        try:
            async for event in self.__stream__():
                if not (answer_only and _is_commentary(event, commentary)):
                    yield event
        except ValueError:  # the SDK parses the text before it learns why it ended
            async for _ in self._raw_stream:
                pass
            _raise_if_cut_off(self._cut_off)
            raise
        if _parses(self):
            _raise_if_cut_off(self._cut_off)

    async def get_final_response(self) -> ParsedResponse[_T]:
        await self.until_done()
        _raise_if_cut_off(self._cut_off)
        return await super().get_final_response()
