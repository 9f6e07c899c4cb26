"""Reads of a Response that have no short form.

A call site must gain no type error. So a parameter is `Any` where callers may pass a
`Response | None`, and an overload on `object` keeps an untyped result untyped.
"""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Literal, overload

if TYPE_CHECKING:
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


def get_finish_reason(
    response: Any, *, legacy: bool = False
) -> Literal["stop", "length", "tool_calls", "content_filter", "function_call"]:
    """Why the model stopped, in Chat's words. `legacy` is for `functions=` calls."""
    if response.status == "incomplete":
        details = response.incomplete_details
        filtered = details is not None and details.reason == "content_filter"
        return "content_filter" if filtered else "length"
    if getattr(getattr(response, "tool_choice", None), "name", None):
        return "stop"  # as Chat said when a named tool was forced
    if _has_calls(response):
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
    refusals = [
        part.refusal
        for item in response.output
        if item.type == "message"
        for part in item.content
        if part.type == "refusal"
    ]
    return "".join(refusals) or None


def get_final_text(response: Any) -> str:
    """The answer alone: `output_text` also holds the model's commentary."""
    return "".join(part.text or "" for part in _text_parts(response, answer_only=True))


@overload
def get_content(response: Response, *, answer_only: bool = False) -> str | None: ...
@overload
def get_content(response: object, *, answer_only: bool = False) -> Any: ...
def get_content(response: Any, *, answer_only: bool = False) -> Any:
    """The text, or None if a tool call, a refusal or a filter took its place."""
    parts = _text_parts(response, answer_only=answer_only)
    text = "".join(part.text or "" for part in parts)
    is_filtered = get_finish_reason(response) == "content_filter"
    no_answer = is_filtered or _has_calls(response) or get_refusal(response)
    return text or (None if no_answer else "")


def get_citations(
    response: Response, *, answer_only: bool = False
) -> list[AnnotationURLCitation]:
    """The web pages cited, with offsets into the whole text."""
    citations = []
    offset = 0
    for part in _text_parts(response, answer_only=answer_only):
        for note in part.annotations or []:
            if note.type == "url_citation":
                citation = copy.copy(note)
                citation.start_index += offset
                citation.end_index += offset
                citations.append(citation)
        offset += len(part.text or "")
    return citations


def get_logprobs(response: Response, *, answer_only: bool = False) -> list[Logprob]:
    """The log probability of each token of the text."""
    parts = _text_parts(response, answer_only=answer_only)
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


def _has_calls(response: Response) -> bool:
    kinds = ("function_call", "custom_tool_call")
    return any(item.type in kinds for item in response.output)


def _text_parts(response: Response, *, answer_only: bool) -> list[ResponseOutputText]:
    return [
        part
        for item in response.output
        if item.type == "message"
        if not (answer_only and getattr(item, "phase", None) == "commentary")
        for part in item.content
        if part.type == "output_text"
    ]
