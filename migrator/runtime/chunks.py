"""Responses events as the chunks that Chat Completions streamed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from openai.types.chat import ChatCompletionChunk

from .chat_shapes import _envelope
from .reads import _finish_reason, require_success
from .streams import (
    _AsyncRelay,
    _Relay,
    _sift,
    _start_async,
    _unless_failed,
    checked_async,
    checked_start,
)

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Awaitable, Iterator

    import openai


@overload
def chat_chunks(
    stream: openai.Stream[Any], **options: Any
) -> Iterator[ChatCompletionChunk]: ...
@overload
def chat_chunks(stream: object, **options: Any) -> Any: ...
def chat_chunks(stream: Any, **options: Any) -> Any:
    """The events of a Responses stream as the chunks that Chat gave."""
    chunker = _Chunker(**options)
    try:
        for event in stream:
            yield from chunker.feed(event)
    except Exception:
        yield from chunker.flush(is_last=True)
        raise


@overload
def chat_chunks_async(
    stream: openai.AsyncStream[Any], **options: Any
) -> AsyncIterator[ChatCompletionChunk]: ...
@overload
def chat_chunks_async(stream: object, **options: Any) -> Any: ...
async def chat_chunks_async(stream: Any, **options: Any) -> Any:
    """The events of a Responses stream as the chunks that Chat gave."""
    chunker = _Chunker(**options)
    try:
        async for event in checked_async(stream):
            for chunk in chunker.feed(event):
                yield chunk
    except Exception:
        for chunk in chunker.flush(is_last=True):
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
    return _Relay(stream, chat_chunks(checked_start(stream), **options))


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


class _Chunker:
    """`usage` builds the usage chunk's counts. `legacy` is for `functions=` calls."""

    def __init__(self, usage: Any = None, legacy: bool = False) -> None:
        self.usage, self.legacy, self.is_open = usage, legacy, False
        self.commentary: dict[int, list[Any]] = {}
        self.calls: dict[int, bool] = {}  # by output index: whether arguments came
        self.unsent: list[dict[str, Any]] = []

    def feed(self, event: Any) -> Iterator[Any]:
        if hasattr(_unless_failed(event), "response"):
            self.response = event.response
        self.unsent += filter(None, map(self.delta, _sift(event, self.commentary)))
        is_finished = event.type in ("response.completed", "response.incomplete")
        if is_finished and not (self.is_open or self.unsent):
            yield self.chunk({"role": "assistant", "content": "", "refusal": None})
        yield from self.flush(is_last=is_finished)
        if is_finished:
            yield self.chunk({}, _finish_reason(self.response, self.legacy))
        if is_finished and self.usage:
            yield self.chunk({}, choices=[], usage=self.usage(self.response.usage))

    def flush(self, is_last: bool) -> Iterator[Any]:
        """A lone call comes with the role, so a call waits while a second may come."""
        if self.unsent and not self.is_open:
            text = "" if "content" in self.unsent[0] else None
            is_forced = hasattr(self.response.tool_choice, "name")
            if text == "" or len(self.calls) != 1:
                self.unsent.insert(0, {})
            elif self.response.parallel_tool_calls and not (is_last or is_forced):
                return
            self.unsent[0].update(role="assistant", content=text, refusal=None)
            self.is_open = True
        while self.unsent:
            yield self.chunk(self.unsent.pop(0))

    def delta(self, event: Any) -> dict[str, Any]:
        name = getattr(getattr(event, "item", None), "type", str(event.type))
        kind, key = ("custom", "input") if "tool" in name else ("function", "arguments")
        if name == "response.output_text.delta":
            return {"content": event.delta, "logprobs": event.to_dict().get("logprobs")}
        if name.endswith("_call") and event.type == "response.output_item.added":
            call: dict[str, Any] = {"id": event.item.call_id, "type": kind}
            call[kind] = {"name": event.item.name, key: ""}
        elif name.endswith(f"{key}.delta"):
            call = {kind: {key: event.delta}}
        elif name.endswith(f"{key}.done") and not self.calls[event.output_index]:
            call = {kind: {key: getattr(event, key)}}  # some models send no pieces
        else:
            return {"refusal": event.delta} if name.endswith("refusal.delta") else {}
        self.calls[event.output_index] = "id" not in call
        call = {"index": list(self.calls).index(event.output_index), **call}
        return {"function_call": call[kind]} if self.legacy else {"tool_calls": [call]}

    def chunk(self, delta: Any, finish: Any = None, **fields: Any) -> Any:
        tokens = delta.pop("logprobs", None)
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        choice["logprobs"] = {"content": tokens, "refusal": None} if tokens else None
        fields = {**_envelope(self.response), "choices": [choice], **fields}
        fields = {"usage": None, **fields} if self.usage else fields
        return ChatCompletionChunk.construct(object="chat.completion.chunk", **fields)
