"""The events of `responses.stream` as those that Chat's stream helper gave."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from openai.lib.streaming.chat import ChatCompletionStreamState

from .chunkers import _Chunker

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Iterator

    from openai.lib.streaming.chat import ChatCompletionStreamEvent


def chat_events(
    stream: Any, **options: Any
) -> Iterator[ChatCompletionStreamEvent[Any]]:
    """Chat's events. A second loop goes on where the first one stopped."""
    feed = _Accumulator(**options).feed
    events = (made for event in stream for made in feed(event))
    kept: Iterator[Any] = vars(stream).setdefault("chat_events", events)
    return kept


def chat_events_async(
    stream: Any, **options: Any
) -> AsyncIterator[ChatCompletionStreamEvent[Any]]:
    """Chat's events. A second loop goes on where the first one stopped."""
    feed = _Accumulator(**options).feed
    events = (made async for event in stream for made in feed(event))
    kept: AsyncIterator[Any] = vars(stream).setdefault("chat_events", events)
    return kept


class _Accumulator:
    """`response_format` is the class to parse the text as."""

    def __init__(
        self, response_format: Any = None, chunker: Any = _Chunker, **options: Any
    ) -> None:
        parsing = {"response_format": response_format} if response_format else {}
        self.state: Any = ChatCompletionStreamState(**parsing)
        self.chunker = chunker(**options)

    def feed(self, event: Any) -> Iterator[Any]:
        for chunk in self.chunker.feed(event):
            yield from self.state.handle_chunk(chunk)
