"""Chat messages as Responses input."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openai.types.responses import ResponseInputParam


def to_input(messages: Iterable[Any], drop_names: bool = False) -> ResponseInputParam:
    """Convert Chat messages to Responses input, without keys that Chat ignored."""
    items: list[Any] = []
    for original in messages:
        message = {key: value for key, value in dict(original).items() if value}
        role, content = message.get("role", ""), message.get("content", "")
        if refusal := message.get("refusal"):
            said = [content] if content and isinstance(content, str) else content
            content = [*said, {"type": "refusal", "refusal": refusal}]
        lost = message.keys() & {"audio", "function_call", "name"}
        if not role or message.keys() >= {"type", "status"} or "phase" in message:
            items.append(original)  # already a Responses item
        elif role == "tool":
            result = {"call_id": message["tool_call_id"], "output": to_content(content)}
            items.append({"type": "function_call_output", **result})
        elif lost and not (drop_names and lost == {"name"}):
            raise ValueError(f"The Responses API has no equivalent for {lost} here")
        elif content or role != "assistant":
            items.append({"role": role, "content": to_content(content, role)})
        for call in map(dict, message.get("tool_calls", [])):
            fields = {key: dict(call["function"])[key] for key in ("name", "arguments")}
            items.append({"type": "function_call", "call_id": call["id"], **fields})
    return items


def to_plain_input(messages: Iterable[Any]) -> ResponseInputParam:
    """Convert Chat messages that have only a role and content to Responses input."""
    items: list[Any] = []
    for message in messages:
        role, content = message["role"], message.get("content") or ""
        if content or role != "assistant":
            items.append({"role": role, "content": to_content(content, role)})
    return items


def to_content(content: Any, role: str = "user") -> Any:
    """Convert a list of Chat's content parts. Text stays as it is."""
    if isinstance(content, (str, dict)) or not hasattr(content, "__iter__"):
        return content
    parts = [_convert_part(part, role) for part in content]
    is_reply = all(part["type"] == "output_text" for part in parts)
    return "".join(part["text"] for part in parts) if is_reply else parts


def _convert_part(given: Any, role: str) -> dict[str, Any]:
    part: Any = {"type": "text", "text": given} if type(given) is str else dict(given)
    kind, value = part["type"], part.get(part["type"], "")
    caching = {key: part[key] for key in part if "cache" in key}
    if kind == "text":
        kind = "output_text" if role == "assistant" else "input_text"
        return {"type": kind, "text": value, **caching}
    if kind == "image_url":
        image = {"url": value} if isinstance(value, str) else dict(value)
        fields = {"image_url": image["url"], "detail": image.get("detail") or "auto"}
        return {"type": "input_image", **fields, **caching}
    return {"type": "input_file", **dict(value), **caching} if kind == "file" else part


def pair_function_calls(messages: Iterable[Any]) -> Iterator[Any]:
    """Turn each legacy `function_call` and its result into a tool call with an id."""
    call_id = None  # these have no id, so a result is paired by order
    for number, original in enumerate(messages):
        message = dict(original)
        is_result = message.get("role") == "function"
        function = message.pop("function_call", None)
        if is_result and not call_id:  # Chat took a result with no call before it
            function = {"name": message.get("name"), "arguments": "{}"}
        elif not is_result:
            yield message if function else original
        if function:
            call_id = f"call_legacy_{number}"
            call = {"id": call_id, "function": function}
            yield {"role": "assistant", "tool_calls": [call]}
        if is_result:
            yield {**message, "role": "tool", "tool_call_id": call_id}
            call_id = None
    if call_id:
        raise ValueError("The Responses API needs a result for each 'function_call'")


def split_custom_calls(messages: Iterable[Any]) -> Iterator[Any]:
    """Turn each call of a custom tool, and its result, into a Responses item."""
    custom_ids = set()
    for original in messages:
        message = dict(original)
        calls = message.pop("tool_calls", None) or []
        if (call_id := message.get("tool_call_id")) in custom_ids:
            result = {"call_id": call_id, "output": to_content(message["content"])}
            yield {"type": "custom_tool_call_output", **result}
        else:
            yield message if calls else original
        for call in map(dict, calls):
            if call.get("custom"):
                custom_ids.add(call["id"])
                fields = dict(call["custom"])
                yield {"type": "custom_tool_call", "call_id": call["id"], **fields}
            else:
                yield {"role": "assistant", "tool_calls": [call]}
