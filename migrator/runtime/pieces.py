"""The text of a stream in the pieces that Chat gave, for a loop that reads no more."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator


def text_pieces(events: Iterable[Any]) -> Iterator[str | None]:
    """The `delta.content` of each chunk that Chat gave: "", the text, then None."""
    is_first = True
    for event in events:
        for piece in _pieces(event, is_first):
            is_first = False
            yield piece


async def text_pieces_async(events: AsyncIterable[Any]) -> AsyncIterator[str | None]:
    """The `delta.content` of each chunk that Chat gave: "", the text, then None."""
    is_first = True
    async for event in events:
        for piece in _pieces(event, is_first):
            is_first = False
            yield piece


def _pieces(event: Any, is_first: bool) -> list[Any]:
    if event.type == "response.output_text.delta":
        return ["", event.delta] if is_first else [event.delta]
    if event.type == "response.refusal.delta":
        return [None, None] if is_first else [None]
    if event.type in ("response.completed", "response.incomplete"):
        return ["", None] if is_first else [None]
    return []
