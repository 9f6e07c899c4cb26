"""Chat's errors for a reply that was cut off before it could be parsed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import openai
from openai.types.responses import Response

from .chat_shapes import _to_completion
from .reads import _T, get_content, get_finish_reason, require_success

if TYPE_CHECKING:
    from collections.abc import Awaitable


_Parsed_co = TypeVar("_Parsed_co", covariant=True)


class _RawResponse(Protocol[_Parsed_co]):
    http_response: Any

    def parse(self) -> _Parsed_co: ...


def require_finished(raw: _RawResponse[_T]) -> _T:
    """Parse a raw `responses.parse` result, or raise as Chat did if it was cut off."""
    _raise_if_cut_off(require_success(Response.construct(**raw.http_response.json())))
    return require_parsed(raw)


def require_parsed(raw: _RawResponse[_T]) -> _T:
    """Parse a raw `responses.parse` result, or raise if the reply is not whole."""
    body = raw.http_response.json()
    if body.get("status") in ("incomplete", "failed"):
        cause = body.get("error") or body.get("incomplete_details")
        raise RuntimeError(f"No whole reply: {cause}")
    # With a format, the SDK parses empty text and, before 3.14.1, commentary.
    has_format = b'"json_schema"' in raw.http_response.request.content
    has_calls = any(item["type"].endswith("_call") for item in body["output"])
    for item in body["output"]:
        if has_format and item["type"] == "message":
            is_json = all(p.get("text", "")[:1] == "{" for p in item["content"])
            if has_calls and is_json and item.get("phase") == "commentary":
                del item["phase"]  # Chat parsed what came with a tool call
            parts = [] if item.get("phase") == "commentary" else item["content"]
            item["content"] = [part for part in parts if part.get("text") != ""]
    raw.http_response.json = lambda: body
    return raw.parse()


async def require_finished_async(call: Awaitable[_RawResponse[_T]]) -> _T:
    """`require_finished` for a call that is still to be awaited."""
    return require_finished(await call)


def _raise_if_cut_off(response: Response | None) -> None:
    if response is None or response.status != "incomplete":
        return
    reason = get_finish_reason(response)
    message = {"role": "assistant", "content": get_content(response)}
    completion = _to_completion(response, {"finish_reason": reason, "message": message})
    if reason == "length":
        raise openai.LengthFinishReasonError(completion=completion)
    error = openai.ContentFilterFinishReasonError()
    error.completion = completion
    raise error
