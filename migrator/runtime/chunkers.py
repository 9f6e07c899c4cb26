"""Builders of Chat's chunks. A project gets the simplest one that its call needs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceLogprobs

from .chat_shapes import _envelope
from .reads import get_finish_reason
from .streams import _sift, _unless_failed

if TYPE_CHECKING:
    from collections.abc import Iterator


class _Chunker:
    """Builds Chat's chunks for text. `usage` builds the counts for a last chunk."""

    def __init__(self, usage: Any = None) -> None:
        self.usage, self.is_open = usage, False
        self.commentary: dict[int, list[object]] = {}

    def feed(self, event: Any) -> Iterator[Any]:
        if hasattr(_unless_failed(event), "response"):
            self.response = event.response
        for kept in _sift(event, self.commentary):
            yield from self.read(kept)

    def read(self, event: Any) -> Iterator[Any]:
        if event.type == "response.output_text.delta":
            yield from self.send({"content": event.delta}, opening="")
        elif event.type == "response.refusal.delta":
            yield from self.send({"refusal": event.delta}, opening=None)
        elif event.type in ("response.completed", "response.incomplete"):
            yield from self.send({}, "", get_finish_reason(self.response))
            if self.usage:
                yield self.chunk({}, choices=[], usage=self.usage(self.response.usage))

    def send(self, delta: Any, opening: Any, finish: Any = None) -> Iterator[Any]:
        yield from self.flush()
        if not self.is_open:
            self.is_open = True
            yield self.chunk({"role": "assistant", "content": opening, "refusal": None})
        yield self.chunk(delta, finish)

    def flush(self) -> Iterator[Any]:
        yield from ()  # text is never held back

    def chunk(self, delta: Any, end: Any = None, **fields: Any) -> Any:
        choice = {"index": 0, "delta": delta, "finish_reason": end, "logprobs": None}
        fields.update(_envelope(self.response), choices=fields.get("choices", [choice]))
        return ChatCompletionChunk.construct(object="chat.completion.chunk", **fields)


class ToolChunker(_Chunker):
    """Also tool calls. A lone one comes with the role, so it waits for a second."""

    def __init__(self, usage: Any = None) -> None:
        super().__init__(usage)
        self.calls: dict[int, bool] = {}  # by output index: whether arguments came
        self.unsent: list[dict[str, object]] = []

    def read(self, event: Any) -> Iterator[Any]:
        if piece := self.piece(event):
            self.calls[event.output_index] = "id" not in piece
            index = list(self.calls).index(event.output_index)
            self.unsent.append({"tool_calls": [{"index": index, **piece}]})
            is_forced = hasattr(self.response.tool_choice, "name")
            is_alone = is_forced or not self.response.parallel_tool_calls
            if self.is_open or is_alone or len(self.calls) > 1:
                yield from self.flush()
        yield from super().read(event)

    def piece(self, event: Any) -> Any:
        if event.type == "response.function_call_arguments.delta":
            return {"function": {"arguments": event.delta}}
        if event.type == "response.function_call_arguments.done":
            is_sent = self.calls[event.output_index]  # some models send no pieces
            return None if is_sent else {"function": {"arguments": event.arguments}}
        item = event.item if event.type == "response.output_item.added" else None
        if item and item.type == "function_call":
            function = {"name": item.name, "arguments": ""}
            return {"id": item.call_id, "type": "function", "function": function}
        return None

    def flush(self) -> Iterator[Any]:
        if len(self.calls) == 1 and not self.is_open:
            self.is_open = True
            self.unsent[0].update(role="assistant", content=None, refusal=None)
        unsent, self.unsent = self.unsent, []
        for delta in unsent:
            yield from self.send(delta, opening=None)


class FullChunker(ToolChunker):
    """Also custom tools and logprobs. `legacy` is for `functions=` calls."""

    def __init__(self, usage: Any = None, legacy: bool = False) -> None:
        super().__init__(usage)
        self.legacy = legacy

    def read(self, event: Any) -> Iterator[Any]:
        for chunk in super().read(event):
            tokens = event.to_dict().get("logprobs")
            if tokens and chunk.choices[0].delta.content:
                logprobs = ChoiceLogprobs.construct(content=tokens, refusal=None)
                chunk.choices[0].logprobs = logprobs
            yield chunk

    def piece(self, event: Any) -> Any:
        if event.type == "response.custom_tool_call_input.delta":
            return {"custom": {"input": event.delta}}
        if event.type == "response.custom_tool_call_input.done":
            is_sent = self.calls[event.output_index]
            return None if is_sent else {"custom": {"input": event.input}}
        item = event.item if event.type == "response.output_item.added" else None
        if item and item.type == "custom_tool_call":
            custom = {"name": item.name, "input": ""}
            return {"id": item.call_id, "type": "custom", "custom": custom}
        return super().piece(event)

    def chunk(self, delta: Any, end: Any = None, **fields: Any) -> Any:
        if self.legacy and "tool_calls" in delta:
            delta["function_call"] = delta.pop("tool_calls")[0]["function"]
        if self.legacy and end == "tool_calls":
            end = "function_call"
        if self.usage:  # only a dump of the chunk can tell that this is set
            fields.setdefault("usage", None)
        return super().chunk(delta, end, **fields)
