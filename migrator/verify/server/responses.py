"""A reply in the form of the Responses API, whole or as events."""

import re
from collections.abc import Iterator
from dataclasses import asdict

from . import messages
from .errors import error_object, is_refused_outright
from .messages import Json, Reply, Request, fragments

# For each kind of call or part: the key that holds its text, and how the names of its events start.
_STREAMED = {
    "function_call": ("arguments", "response.function_call_arguments"),
    "custom_tool_call": ("input", "response.custom_tool_call_input"),
    "output_text": ("text", "response.output_text"),
    "refusal": ("refusal", "response.refusal"),
}
_ECHOED: Json = {
    **dict.fromkeys(("instructions", "max_output_tokens", "max_tool_calls", "previous_response_id")),
    **dict.fromkeys(("prompt_cache_key", "safety_identifier", "user")),
    "background": False,
    "metadata": {},
    "parallel_tool_calls": True,
    "reasoning": {"effort": None, "summary": None},
    "store": True,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}, "verbosity": "medium"},
    "tool_choice": "auto",
    "tools": [],
    "top_logprobs": 0,
    "top_p": 1.0,
    "truncation": "disabled",
}
_LOWER_TOP_P = re.compile(r"^gpt-(5\.[2-9]|[6-9])")


class ResponsesAnswer:
    def __init__(self, request: Request, reply: Reply, number: int) -> None:
        self.request, self.body, self.reply, self.number = request, request.body, reply, number
        self.id = f"resp_sample{number}"
        self.output = list(self._items())

    def whole(self) -> Json:
        reason = "max_output_tokens" if self.reply.cut == "length" else self.reply.cut
        defaults = _ECHOED | {"top_p": 0.98} if _LOWER_TOP_P.search(self.request.model) else _ECHOED
        response = {
            "id": self.id,
            "object": "response",
            "created_at": messages.CREATED,
            "completed_at": None if reason else messages.CREATED + 1,
            "model": self.request.model,
            "service_tier": self.request.service_tier,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": self.output,
            "usage": _USAGE,
            **{key: default if self.body.get(key) is None else self.body[key] for key, default in defaults.items()},
        }
        return self._failed(response) if self.reply.failed else response

    def _failed(self, response: Json) -> Json:
        error = error_object(self.request, self.reply)
        failure = {"code": error["code"], "message": error["message"]}
        return {**response, "status": "failed", "completed_at": None, "error": failure, "usage": None}

    def stream(self) -> Iterator[Json]:
        for sequence_number, event in enumerate(self._events()):
            yield {**event, "sequence_number": sequence_number}

    def _items(self) -> Iterator[Json]:
        reply = self.reply
        if reply.reasoning and not (reply.failed and reply.text is None and not reply.calls):
            yield {"id": f"rs_{self.number}", "type": "reasoning", "summary": [], "encrypted_content": self.id}
        if reply.commentary:
            yield self._message("aside", "commentary", [self._text_part(reply.commentary)])
        parts: list[Json] = []
        if reply.text is not None:
            citations = [{"type": "url_citation", **asdict(citation)} for citation in reply.citations]
            parts.append({**self._text_part(reply.text), "annotations": citations})
        if reply.refusal is not None:
            parts.append({"type": "refusal", "refusal": reply.refusal})
        if parts:
            message = self._message("answer", "commentary" if reply.calls else "final_answer", parts)
            yield message | ({"status": "incomplete"} if reply.cut or reply.failed else {})
        custom = {tool["name"] for tool in self.body.get("tools") or () if tool["type"] == "custom"}
        for position, call in enumerate(reply.calls):
            item = {"call_id": messages.call_id(self.number, position), "name": call.name}
            if call.name in custom:
                item |= {"id": f"ctc_{self.number}_{position}", "type": "custom_tool_call", "input": call.arguments}
            else:
                item |= {"id": f"fc_{self.number}_{position}", "type": "function_call", "arguments": call.arguments}
                item["status"] = "incomplete" if reply.cut else "completed"
            yield item

    def _message(self, name: str, phase: str, parts: list[Json]) -> Json:
        item = {"id": f"msg_{self.number}_{name}", "type": "message", "role": "assistant", "status": "completed"}
        return {**item, "content": parts, **({"phase": phase} if self.reply.commentary or self.reply.calls else {})}

    def _text_part(self, text: str) -> Json:
        return {"type": "output_text", "text": text, "annotations": [], "logprobs": self._logprobs(text)}

    def _logprobs(self, text: str) -> list[Json]:
        is_wanted = "message.output_text.logprobs" in (self.body.get("include") or ())
        return messages.logprobs(text, self.body.get("top_logprobs")) if is_wanted else []

    def _events(self) -> Iterator[Json]:
        reply, response = self.reply, self.whole()
        begun: Json = {**response, "status": "in_progress", "output": []}
        begun |= dict.fromkeys(("completed_at", "incomplete_details", "error", "usage"))
        yield {"type": "response.created", "response": begun}
        yield {"type": "response.in_progress", "response": begun}
        events = [event for index, item in enumerate(self.output) for event in self._item_events(item, index)]
        if not reply.is_failure:
            yield from events
            yield {"type": f"response.{response['status']}", "response": response}
            return
        # What Chat refuses outright has produced nothing. Any other failure breaks off after the last fragment.
        if not is_refused_outright(reply):
            while events[1:] and not events[-1]["type"].endswith(".delta"):
                events.pop()
            yield from events
        error = error_object(self.request, reply)
        if reply.error_form == "nested":
            yield {"type": "error", "error": error}
        elif reply.error_form == "flat":
            yield {**error, "type": "error"}
        else:
            yield {"type": "response.failed", "response": self._failed(begun)}

    def _item_events(self, item: Json, index: int) -> Iterator[Json]:
        where = {"item_id": item["id"], "output_index": index}
        empty = {key: value for key, value in item.items() if key != "encrypted_content"}
        empty |= {key: blank for key, blank in _BLANK.items() if key in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": empty}
        if item["type"] in _STREAMED:
            yield from self._text_events(item, where)
        for content_index, part in enumerate(item.get("content", ())):
            within = {**where, "content_index": content_index}
            empty = part | {key: blank for key, blank in _BLANK.items() if key in part}
            yield {"type": "response.content_part.added", **within, "part": empty}
            yield from self._text_events(part, within)
            yield {"type": "response.content_part.done", **within, "part": part}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}

    def _text_events(self, holder: Json, where: Json) -> Iterator[Json]:
        key, prefix = _STREAMED[holder["type"]]

        def scores(text: str) -> Json:
            return {"logprobs": _without_bytes(self._logprobs(text))} if key == "text" else {}

        for piece in fragments(holder[key]):
            yield {"type": f"{prefix}.delta", **where, "delta": piece, **scores(piece)}
        yield {"type": f"{prefix}.done", **where, key: holder[key], **scores(holder[key])}


def _without_bytes(entries: list[Json]) -> list[Json]:
    return [
        {
            key: _without_bytes(value) if key == "top_logprobs" else value
            for key, value in entry.items()
            if key != "bytes"
        }
        for entry in entries
    ]


_BLANK: Json = {
    "status": "in_progress",
    **dict.fromkeys(("arguments", "input", "text", "refusal"), ""),
    **dict.fromkeys(("content", "annotations", "logprobs"), ()),
}
_USAGE = {
    "input_tokens": messages.INPUT_TOKENS,
    "output_tokens": messages.OUTPUT_TOKENS,
    "total_tokens": messages.INPUT_TOKENS + messages.OUTPUT_TOKENS,
    "input_tokens_details": {
        "cached_tokens": messages.CACHED_TOKENS,
        "cache_write_tokens": messages.CACHE_WRITE_TOKENS,
    },
    "output_tokens_details": {"reasoning_tokens": messages.REASONING_TOKENS},
}
