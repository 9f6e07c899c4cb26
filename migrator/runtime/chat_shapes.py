"""Parts of a Response as the objects that Chat Completions gave."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from openai.types import CompletionUsage
from openai.types.chat import (
    ChatCompletion,
    ChatCompletionMessage,
    ParsedChatCompletionMessage,
)

from migrator.spec.mapping import USAGE_NAMES

from .reads import (
    _T,
    get_citations,
    get_content,
    get_finish_reason,
    get_refusal,
)

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletionMessageToolCallUnion
    from openai.types.responses import ParsedResponse, Response, ResponseUsage


@overload
def to_chat_message(
    response: ParsedResponse[_T], *, legacy: bool = False, cite: Any = None
) -> ParsedChatCompletionMessage[_T]: ...
@overload
def to_chat_message(
    response: Response, *, legacy: bool = False, cite: Any = None
) -> ChatCompletionMessage: ...
def to_chat_message(response: Any, *, legacy: bool = False, cite: Any = None) -> Any:
    """The reply as a Chat message. `legacy` is for `functions=` calls."""
    message = _chat_message(response)
    if cite:
        message["annotations"] = cite(response)
    if legacy:
        _make_legacy(message)
    if not hasattr(response, "output_parsed"):
        return ChatCompletionMessage.construct(**message)
    items = [item for item in response.output if item.type == "message"]
    values = [getattr(part, "parsed", None) for item in items for part in item.content]
    message["parsed"] = next((value for value in values if value is not None), None)
    message.setdefault("tool_calls", None)
    return ParsedChatCompletionMessage.construct(**message)


def to_chat_citations(response: Response) -> list[dict[str, Any]]:
    """The web pages cited, as in a Chat message's `annotations`."""
    citations = [citation.to_dict() for citation in get_citations(response)]
    return [{"type": one.pop("type"), "url_citation": one} for one in citations]


@overload
def to_chat_tool_calls(
    response: Response,
) -> list[ChatCompletionMessageToolCallUnion] | None: ...
@overload
def to_chat_tool_calls(response: object) -> Any: ...
def to_chat_tool_calls(response: Any) -> Any:
    """The tool calls as in Chat's `message.tool_calls`: None if there are none."""
    message = ChatCompletionMessage.construct(tool_calls=_chat_calls(response))
    return message.tool_calls or None


def _chat_message(response: Response) -> dict[str, Any]:
    calls = _chat_calls(response)
    said = {"content": get_content(response), "refusal": get_refusal(response)}
    message: dict[str, Any] = {"role": "assistant", **said, "annotations": []}
    return {**message, "tool_calls": calls} if calls else message


def _make_legacy(message: dict[str, Any]) -> None:
    if calls := message.pop("tool_calls", None):
        message["function_call"] = calls[0]["function"]


def _chat_calls(response: Response) -> list[dict[str, Any]]:
    calls: list[dict[str, Any]] = []
    for item in response.output:
        if item.type == "function_call":
            keys = ("name", "arguments", "parsed_arguments")
            function = {key: getattr(item, key) for key in keys if hasattr(item, key)}
            calls.append({"id": item.call_id, "type": "function", "function": function})
        elif item.type == "custom_tool_call":
            custom = {"name": item.name, "input": item.input}
            calls.append({"id": item.call_id, "type": "custom", "custom": custom})
    return calls


@overload
def to_chat_usage(usage: ResponseUsage) -> CompletionUsage: ...
@overload
def to_chat_usage(usage: None) -> None: ...
def to_chat_usage(usage: ResponseUsage | None) -> CompletionUsage | None:
    """Token counts under their Chat names."""
    if usage is None:
        return None
    counts: dict[str, Any] = usage.to_dict()
    renamed = {old: counts[new] for old, new in USAGE_NAMES.items() if new in counts}
    if details := renamed.get("prompt_tokens_details"):
        details.update(audio_tokens=0)
    if details := renamed.get("completion_tokens_details"):
        details.update(audio_tokens=0)
        details.update(accepted_prediction_tokens=0, rejected_prediction_tokens=0)
    return CompletionUsage.construct(**renamed)


def _envelope(response: Response) -> dict[str, Any]:
    """The fields that a Chat completion and its chunks have in common."""
    tier = getattr(response, "service_tier", None)  # "auto" until a stream ends
    tier = "default" if tier == "auto" else tier
    fields = {"id": response.id, "model": response.model, "service_tier": tier}
    return {**fields, "created": int(response.created_at), "system_fingerprint": None}


def _to_completion(response: Response, choice: dict[str, Any]) -> ChatCompletion:
    return ChatCompletion.construct(
        **_envelope(response),
        object="chat.completion",
        choices=[{"index": 0, "logprobs": None, **choice}],
        usage=to_chat_usage(response.usage),
    )


def to_chat_completion(response: Any) -> ChatCompletion:
    """The whole result as Chat gave it."""
    reason, message = get_finish_reason(response), _chat_message(response)
    return _to_completion(response, {"finish_reason": reason, "message": message})
