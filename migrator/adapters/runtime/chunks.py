"""Responses events as the chunks that Chat Completions streamed."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any, overload

import openai
from openai.types.chat import ChatCompletionChunk

from .chat_shapes import _envelope, to_chat_usage
from .reads import get_finish_reason
from .streams import _AsyncRelay, _Relay, checked, checked_async

if TYPE_CHECKING:
    from collections.abc import Awaitable, Iterator

    from openai.types.responses import ResponseStreamEvent


@overload
def chat_chunks(
    stream: openai.Stream[ResponseStreamEvent], **options: bool
) -> openai.Stream[ChatCompletionChunk]: ...
@overload
def chat_chunks(stream: object, **options: bool) -> Any: ...
def chat_chunks(stream: Any, **options: bool) -> Any:
    """A Responses stream as Chat chunks.

    `include_usage` adds the usage chunk, `legacy` is for `functions=` calls, and
    `answer_only` leaves commentary out.
    """
    events = checked(stream, answer_only=options.pop("answer_only", False))
    chunker = _Chunker(**options)
    return _Relay(events, (chunk for event in events for chunk in chunker.feed(event)))


@overload
async def chat_chunks_async(
    call: Awaitable[openai.AsyncStream[ResponseStreamEvent]], **options: bool
) -> openai.AsyncStream[ChatCompletionChunk]: ...
@overload
async def chat_chunks_async(call: object, **options: bool) -> Any: ...
async def chat_chunks_async(call: Any, **options: bool) -> Any:
    """The call's Responses stream as Chat chunks.

    `include_usage` adds the usage chunk, `legacy` is for `functions=` calls, and
    `answer_only` leaves commentary out.
    """
    events = await checked_async(call, answer_only=options.pop("answer_only", False))
    chunker = _Chunker(**options)
    chunks = (chunk async for event in events for chunk in chunker.feed(event))
    return _AsyncRelay(events, chunks)


def chunks_if_stream(result: Any, **options: bool) -> Any:
    """A stream as Chat chunks, and a whole Response as it is."""
    is_stream = isinstance(result, openai.Stream)
    return chat_chunks(result, **options) if is_stream else result


async def chunks_if_stream_async(call: Awaitable[Any], **options: bool) -> Any:
    """`chunks_if_stream` for a call that is still to be awaited."""
    result = await call
    if not isinstance(result, openai.AsyncStream):
        return result
    return await chat_chunks_async(asyncio.sleep(0, result), **options)


class _Chunker:
    """Turns the events of one response into chunks."""

    def __init__(self, include_usage: bool = False, legacy: bool = False) -> None:
        self.include_usage, self.legacy = include_usage, legacy
        self.envelope: dict[str, Any] = {}
        self.started = False
        self.calls: list[int] = []  # the output index of each tool call
        self.streamed: set[int] = set()  # the calls whose arguments came in pieces

    def feed(self, event: Any) -> Iterator[ChatCompletionChunk]:
        if getattr(event, "response", None):
            self.envelope = _envelope(event.response)
        delta = self.delta(event)
        finished = event.type in ("response.completed", "response.incomplete")
        if (delta or finished) and not self.started:
            self.started = True
            content = "" if finished or "content" in delta else None
            yield self.choice(
                {"role": "assistant", "content": content, "refusal": None}
            )
        if delta and getattr(event, "logprobs", None):
            tokens = event.to_dict()["logprobs"]
            yield self.choice(delta, logprobs={"content": tokens, "refusal": None})
        elif delta:
            yield self.choice(delta)
        elif finished:
            reason = get_finish_reason(event.response, legacy=self.legacy)
            yield self.choice({}, finish_reason=reason)
            if self.include_usage:
                yield self.chunk(choices=[], usage=to_chat_usage(event.response.usage))

    def delta(self, event: Any) -> dict[str, Any]:
        if event.type == "response.output_text.delta":
            return {"content": event.delta}
        if event.type == "response.refusal.delta":
            return {"refusal": event.delta}
        if event.type == "response.function_call_arguments.delta":
            self.streamed.add(event.output_index)
            return self.call(event, function={"arguments": event.delta})
        if event.type == "response.custom_tool_call_input.delta":
            self.streamed.add(event.output_index)
            return self.call(event, custom={"input": event.delta})
        item: Any = getattr(event, "item", None)
        if item is None or item.type not in ("function_call", "custom_tool_call"):
            return {}
        is_function = item.type == "function_call"
        kind, key = ("function", "arguments") if is_function else ("custom", "input")
        if event.type == "response.output_item.added":
            self.calls.append(event.output_index)
            target = {kind: {"name": item.name, key: ""}}
            return self.call(event, id=item.call_id, type=kind, **target)
        if event.output_index not in self.streamed and getattr(item, key):
            return self.call(event, **{kind: {key: getattr(item, key)}})
        return {}

    def call(self, event: Any, **fields: Any) -> dict[str, Any]:
        if self.legacy:
            return {"function_call": fields["function"]}
        return {
            "tool_calls": [{"index": self.calls.index(event.output_index), **fields}]
        }

    def choice(self, delta: dict[str, Any], **fields: Any) -> ChatCompletionChunk:
        fields = {"finish_reason": None, "logprobs": None, **fields}
        return self.chunk(choices=[{"index": 0, "delta": delta, **fields}])

    def chunk(self, **fields: Any) -> ChatCompletionChunk:
        return ChatCompletionChunk.construct(
            **self.envelope, **fields, object="chat.completion.chunk"
        )
