"""A reply in the form of Chat Completions, whole or as chunks."""

from collections.abc import Iterator
from dataclasses import asdict

from . import messages
from .errors import error_object
from .messages import Json, Reply, Request, fragments


class ChatAnswer:
    def __init__(self, request: Request, reply: Reply, number: int) -> None:
        self.request, self.body, self.reply, self.number = request, request.body, reply, number
        self.is_legacy = bool(self.body.get("functions"))

    def whole(self) -> Json:
        reply = self.reply
        citations = [{"type": "url_citation", "url_citation": asdict(citation)} for citation in reply.citations]
        content = reply.content
        message: Json = {"role": "assistant", "content": content, "refusal": reply.refusal, "annotations": citations}
        if calls := self._calls():
            message |= {"function_call": calls[0]["function"]} if self.is_legacy else {"tool_calls": calls}
        choice = {"message": message, "finish_reason": self._finish_reason(), "logprobs": self._logprobs(content)}
        completion = {**self._head("chat.completion"), "choices": self._choices(choice), "usage": _USAGE}
        return completion | _PROMPT_VERDICT if self.request.is_azure else completion

    def stream(self) -> Iterator[Json]:
        head = self._head("chat.completion.chunk")
        wants_usage = (self.body.get("stream_options") or {}).get("include_usage")
        if wants_usage:
            head["usage"] = None

        def chunk(delta: Json, finish_reason: str | None = None) -> Json:
            choice = {"delta": delta, "finish_reason": finish_reason, "logprobs": self._logprobs(delta.get("content"))}
            return {**head, "choices": self._choices(choice)}

        if self.request.is_azure:
            yield {"id": "", "object": "", "created": 0, "model": "", "choices": [], **_PROMPT_VERDICT}
        yield from map(chunk, self._deltas())
        if self.reply.error:
            yield {"error": error_object(self.request, self.reply)}
            return
        yield chunk({}, self._finish_reason())
        if wants_usage:
            yield {**head, "choices": [], "usage": _USAGE}

    def _choices(self, choice: Json) -> list[Json]:
        verdict = {"content_filter_results": _SAFE} if self.request.is_azure else {}
        return [{"index": index, **choice, **verdict} for index in range(self.body.get("n") or 1)]

    def _deltas(self) -> Iterator[Json]:
        content = self.reply.content
        opening = {"role": "assistant", "content": None if content is None else "", "refusal": None}
        calls = self._call_deltas()
        if content is None and len(self._calls()) == 1:  # a lone call has no chunk before it
            opening |= next(calls)
        yield opening
        yield from ({"content": piece} for piece in fragments(content or ""))
        yield from ({"refusal": piece} for piece in fragments(self.reply.refusal or ""))
        yield from calls

    def _call_deltas(self) -> Iterator[Json]:
        for index, call in enumerate(self._calls()):
            kind = call["type"]
            key = "input" if kind == "custom" else "arguments"
            pieces = [{**call, kind: {**call[kind], key: ""}}]
            pieces += [{kind: {key: piece}} for piece in fragments(call[kind][key])]
            for piece in pieces:
                yield {"function_call": piece[kind]} if self.is_legacy else {"tool_calls": [{"index": index, **piece}]}

    def _head(self, kind: str) -> Json:
        return {
            "id": f"chatcmpl-sample{self.number}",
            "object": kind,
            "created": messages.CREATED,
            "model": self.request.model,
            "service_tier": self.request.service_tier,
            "system_fingerprint": None,
        }

    def _calls(self) -> list[Json]:
        custom = {tool["custom"]["name"] for tool in self.body.get("tools") or () if tool["type"] == "custom"}
        calls: list[Json] = []
        for position, call in enumerate(self.reply.calls[: 1 if self.is_legacy else None]):
            kind, key = ("custom", "input") if call.name in custom else ("function", "arguments")
            identifier = messages.call_id(self.number, position)
            calls.append({"id": identifier, "type": kind, kind: {"name": call.name, key: call.arguments}})
        return calls

    def _finish_reason(self) -> str:
        if self.reply.finish or self.reply.cut or not self.reply.calls:
            return self.reply.finish or self.reply.cut or "stop"
        return "function_call" if self.is_legacy else "tool_calls"

    def _logprobs(self, text: str | None) -> Json | None:
        if not (self.body.get("logprobs") and text):
            return None
        return {"content": messages.logprobs(text, self.body.get("top_logprobs")), "refusal": None}


_SAFE = {kind: {"filtered": False, "severity": "safe"} for kind in ("hate", "self_harm", "sexual", "violence")}
_PROMPT_VERDICT = {"prompt_filter_results": [{"prompt_index": 0, "content_filter_results": _SAFE}]}
_USAGE = {
    "prompt_tokens": messages.INPUT_TOKENS,
    "completion_tokens": messages.OUTPUT_TOKENS,
    "total_tokens": messages.INPUT_TOKENS + messages.OUTPUT_TOKENS,
    "prompt_tokens_details": {
        "cached_tokens": messages.CACHED_TOKENS,
        "cache_write_tokens": messages.CACHE_WRITE_TOKENS,
        "audio_tokens": 0,
    },
    "completion_tokens_details": {
        "reasoning_tokens": messages.REASONING_TOKENS,
        "audio_tokens": 0,
        "accepted_prediction_tokens": 0,
        "rejected_prediction_tokens": 0,
    },
}
