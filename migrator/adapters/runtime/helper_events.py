"""The events of `responses.stream` as those that Chat's stream helper gave."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

from .chunks import _Chunker
from .reads import _T

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Iterator

    from openai.lib.streaming.chat import ChatCompletionStreamEvent
    from openai.lib.streaming.responses import AsyncResponseStream, ResponseStream


def chat_events(
    stream: ResponseStream[_T], **options: bool
) -> Iterator[ChatCompletionStreamEvent[_T]]:
    """Chat's events. `include_usage` and `legacy` are as for chunks."""

    def read() -> Iterator[Any]:
        chunker, state = _Chunker(**options), _chat_state(stream)
        for event in stream:
            for chunk in chunker.feed(event):
                yield from state.handle_chunk(chunk)

    # A second loop goes on where the first one stopped.
    events: Iterator[Any] = vars(stream).setdefault("_as_chat", read())
    return events


def chat_events_async(
    stream: AsyncResponseStream[_T], **options: bool
) -> AsyncIterator[ChatCompletionStreamEvent[_T]]:
    """Chat's events. `include_usage` and `legacy` are as for chunks."""

    async def read() -> AsyncIterator[Any]:
        chunker, state = _Chunker(**options), _chat_state(stream)
        async for event in stream:
            for chunk in chunker.feed(event):
                for found in state.handle_chunk(chunk):
                    yield found

    # A second loop goes on where the first one stopped.
    events: AsyncIterator[Any] = vars(stream).setdefault("_as_chat", read())
    return events


def _chat_state(stream: Any) -> ChatCompletionStreamState[Any]:
    """The SDK's own accumulator for Chat, set to parse what the stream parses."""
    tools: list[Any] = [
        openai.pydantic_function_tool(tool.model, name=tool["name"])
        if hasattr(tool, "model")
        else {"type": tool["type"], tool["type"]: tool}
        for tool in stream._state._input_tools
    ]
    return ChatCompletionStreamState(
        input_tools=tools, response_format=stream._state._text_format
    )
