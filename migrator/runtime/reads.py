"""Reads of a Response that have no short form.

A call site must gain no type error. So a parameter is `Any` where callers may pass a
`Response | None`, and an overload on `object` keeps an untyped result untyped.
"""

from __future__ import annotations

import copy
from functools import wraps
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import openai

if TYPE_CHECKING:
    from collections.abc import Awaitable

    from openai.types.responses import (
        Response,
        ResponseFunctionToolCall,
        ResponseOutputText,
        ResponseUsage,
    )
    from openai.types.responses.response_output_text import (
        AnnotationURLCitation,
        Logprob,
    )

_T = TypeVar("_T")


def require_success(response: _T) -> _T:
    """Responses may report a failure with HTTP 200. Raise it, as Chat did."""
    if getattr(response, "status", None) == "failed":
        raise _status_error(dict(getattr(response, "error", None) or {}))
    return response


def _status_error(body: dict[str, Any]) -> openai.APIStatusError:
    """The error that Chat raised for the same cause."""
    cause = f"{body.get('code')} {body.get('type')}"
    kind: type[openai.APIStatusError] = openai.InternalServerError
    status, data = 500, {"error": body}
    if any(w in cause for w in ("rate_limit", "quota", "too_many", "429")):
        kind, status = openai.RateLimitError, 429
    elif any(w in cause for w in ("invalid", "length", "image", "policy", "filter")):
        kind, status = openai.BadRequestError, 400
    http: Any = SimpleNamespace(status_code=status, headers={}, text=f"{data}")
    http.request = openai.DefaultHttpxClient().build_request("POST", "")
    http.json, http.history, http.next_request = data.copy, [], None
    return kind(f"Error code: {status} - {data}", response=http, body=body)


async def require_success_async(call: Awaitable[_T]) -> _T:
    """`require_success` for a call that is still to be awaited."""
    return require_success(await call)


def raising(create: Any) -> Any:
    """`create`, but raising for a failed reply."""
    return wraps(create)(lambda **keywords: require_success(create(**keywords)))


def raising_async(create: Any) -> Any:
    """`create`, but raising for a failed reply."""
    return wraps(create)(lambda **keywords: require_success_async(create(**keywords)))


def get_content(response: Any) -> str | Any:
    """Chat's `content`: the answer, or None if something else took its place."""
    if getattr(response, "status", None) == "failed":
        request = openai.DefaultHttpxClient().build_request("POST", "")
        raise openai.APIError(str(response.error), request, body=response.error)
    has_calls = any(i.type.endswith("_call") for i in response.output)
    items = [i for i in response.output if i.type == "message"]
    if not has_calls:  # commentary is content only before a tool call
        items = [i for i in items if getattr(i, "phase", "") != "commentary"]
    parts = [part for item in items for part in item.content]
    text = "".join(p.text or "" for p in parts if p.type == "output_text")
    cut_off = str(getattr(response, "incomplete_details", ""))
    is_withheld = "filter" in cut_off or any(p.type == "refusal" for p in parts)
    return text or (None if has_calls or is_withheld else "")


_FinishReason = Literal[
    "stop", "length", "tool_calls", "content_filter", "function_call"
]


def get_finish_reason(response: Any, *, legacy: bool = False) -> _FinishReason:
    """Why the model stopped, in Chat's words. `legacy` is for `functions=` calls."""
    if response.status == "incomplete":
        reason = getattr(response.incomplete_details, "reason", None)
        return "content_filter" if reason == "content_filter" else "length"
    if any(item.type.endswith("_call") for item in response.output):
        return "function_call" if legacy else "tool_calls"
    return "stop"


def get_usage(response: Response) -> ResponseUsage:
    """The usage, which a finished response always has."""
    if response.usage is None:
        raise AttributeError("The response has no usage")
    return response.usage


@overload
def get_refusal(response: Response) -> str | None: ...
@overload
def get_refusal(response: object) -> Any: ...
def get_refusal(response: Any) -> Any:
    """The model's refusal, if it refused."""
    messages = (item for item in response.output if item.type == "message")
    parts = (part for message in messages for part in message.content)
    return "".join(part.refusal for part in parts if part.type == "refusal") or None


def get_citations(response: Response) -> list[AnnotationURLCitation]:
    """The web pages cited, with offsets into the whole answer."""
    citations = []
    offset = 0
    for part in _answer_parts(response):
        for note in part.annotations or []:
            if note.type == "url_citation":
                citation = copy.copy(note)
                citation.start_index += offset
                citation.end_index += offset
                citations.append(citation)
        offset += len(part.text or "")
    return citations


def get_logprobs(response: Response) -> list[Logprob]:
    """The log probability of each token of the text."""
    parts = _answer_parts(response)
    return [token for part in parts for token in part.logprobs or []]


def get_tool_calls(response: Response) -> list[ResponseFunctionToolCall]:
    """The function calls that the model made."""
    return [item for item in response.output if item.type == "function_call"]


@overload
def get_function_call(response: Response) -> ResponseFunctionToolCall | None: ...
@overload
def get_function_call(response: object) -> Any: ...
def get_function_call(response: Any) -> Any:
    """The first function call that the model made, if any."""
    return next(
        (item for item in response.output if item.type == "function_call"), None
    )


def _answer_parts(response: Response) -> list[ResponseOutputText]:
    return [
        part
        for item in response.output
        if item.type == "message" and getattr(item, "phase", "") != "commentary"
        for part in item.content
        if part.type == "output_text"
    ]
