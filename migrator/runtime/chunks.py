"""Responses events as the chunks that Chat Completions streamed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from .chunkers import _Chunker
from .reads import require_success
from .streams import (
    _AsyncRelay,
    _Relay,
    _start_async,
    checked_async,
    checked_early,
)

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Awaitable, Iterator

    import openai
    from openai.types.chat import ChatCompletionChunk


@overload
def chat_chunks(
    stream: openai.Stream[Any], **options: Any
) -> Iterator[ChatCompletionChunk]: ...
@overload
def chat_chunks(stream: object, **options: Any) -> Any: ...
def chat_chunks(stream: Any, chunker: Any = _Chunker, **options: Any) -> Any:
    """The events of a Responses stream as the chunks that Chat gave."""
    builder = chunker(**options)
    try:
        for event in stream:
            yield from builder.feed(event)
    except Exception:
        yield from builder.flush()
        raise


@overload
def chat_chunks_async(
    stream: openai.AsyncStream[Any], **options: Any
) -> AsyncIterator[ChatCompletionChunk]: ...
@overload
def chat_chunks_async(stream: object, **options: Any) -> Any: ...
async def chat_chunks_async(
    stream: Any, chunker: Any = _Chunker, **options: Any
) -> Any:
    """The events of a Responses stream as the chunks that Chat gave."""
    builder = chunker(**options)
    try:
        async for event in checked_async(stream):
            for chunk in builder.feed(event):
                yield chunk
    except Exception:
        for chunk in builder.flush():
            yield chunk
        raise


@overload
def chat_stream(
    stream: openai.Stream[Any], **options: Any
) -> openai.Stream[ChatCompletionChunk]: ...
@overload
def chat_stream(stream: object, **options: Any) -> Any: ...
def chat_stream(stream: Any, **options: Any) -> Any:
    """Chat's chunks in a real `Stream`. A refused request raises here, as on Chat."""
    return _Relay(stream, chat_chunks(checked_early(stream), **options))


@overload
async def chat_stream_async(
    call: Awaitable[openai.AsyncStream[Any]], **options: Any
) -> openai.AsyncStream[ChatCompletionChunk]: ...
@overload
async def chat_stream_async(call: object, **options: Any) -> Any: ...
async def chat_stream_async(call: Any, **options: Any) -> Any:
    """Chat's chunks in a real `Stream`. A refused request raises here, as on Chat."""
    events = await _start_async(await call)
    return _AsyncRelay(events, chat_chunks_async(events, **options))


def if_stream(result: Any, convert: Any, **options: Any) -> Any:
    """A stream as `convert` gives it, and a whole Response as it is."""
    return require_success(result) if _is_whole(result) else convert(result, **options)


async def if_stream_async(call: Awaitable[Any], **options: Any) -> Any:
    """A stream as Chat's chunks in a real `Stream`, and a whole Response as it is."""
    result = await call
    if _is_whole(result):
        return require_success(result)
    return _AsyncRelay(result, chat_chunks_async(await _start_async(result), **options))


def _is_whole(result: Any) -> bool:
    """A stream that a tracing library has wrapped is no `openai.Stream`."""
    return hasattr(result, "output") or hasattr(result, "output_text")
