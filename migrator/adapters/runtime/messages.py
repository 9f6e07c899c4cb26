"""Chat messages as Responses input."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .fields import _fields
from .mapping import PART_TYPES

if TYPE_CHECKING:
    from openai.types.responses import ResponseInputParam


def to_input(
    messages: Iterable[Any], *, drop_names: bool = False
) -> ResponseInputParam:
    """Convert Chat messages to Responses input, or raise ValueError."""
    items: list[Any] = []
    custom_ids = set()
    legacy_id = None  # `function_call` has no id, so its result is paired by order
    for original in messages:
        message = dict(original)
        role = message.get("role")
        if drop_names and role != "function":
            message.pop("name", None)
        if message.get("type") == "message" or (message.get("type") and not role):
            items.append(original)  # already a Responses item
        elif role == "assistant":
            for item in _reply_items(message):
                if item.get("type") == "custom_tool_call":
                    custom_ids.add(item["call_id"])
                items.append(item)
            if message.get("function_call"):
                legacy_id = f"call_legacy_{len(items)}"
                items.append(_call_item(legacy_id, message["function_call"]))
        elif role in ("tool", "function"):
            result = _fields(message, "role", "content", "tool_call_id", "name")
            call_id = result.get("tool_call_id")
            if role == "function":
                call_id = legacy_id or f"call_legacy_{len(items)}"
                if not legacy_id:  # Chat took a result with no call before it
                    call = {"name": result.get("name"), "arguments": "{}"}
                    items.append(_call_item(call_id, call))
                legacy_id = None
            kind = "custom_tool_call" if call_id in custom_ids else "function_call"
            output = _to_content(result.get("content", ""))
            items.append(
                {"type": f"{kind}_output", "call_id": call_id, "output": output}
            )
        else:
            content = _fields(message, "role", "content").get("content")
            items.append({"role": role, "content": _to_content(content)})
    if legacy_id:
        raise ValueError("The Responses API needs a result for each 'function_call'")
    return items


def _reply_items(message: dict[str, Any]) -> list[dict[str, Any]]:
    """What an assistant message says, then its tool calls."""
    kept = ("role", "content", "refusal", "tool_calls", "function_call", "phase")
    reply = _fields(message, *kept, "annotations", "parsed")
    content = reply.get("content") or []
    parts = []
    for part in [{"text": content}] if isinstance(content, str) else content:
        part = _fields(part, "type", "text", "refusal", "annotations", "logprobs")
        if "refusal" in part:
            parts.append({"type": "refusal", "refusal": part["refusal"]})
        else:
            parts.append({"type": "output_text", "text": part.get("text", "")})
    if reply.get("refusal"):
        parts.append({"type": "refusal", "refusal": reply["refusal"]})
    refused = any("refusal" in part for part in parts)
    said = parts if refused else "".join(part["text"] for part in parts)
    phase = {"phase": reply["phase"]} if "phase" in reply else {}
    items = [{"role": "assistant", "content": said, **phase}] if said else []
    for call in reply.get("tool_calls", []):
        call = _fields(call, "id", "type", "function", "custom", "index")
        target = call.get("function") or call.get("custom", {})
        items.append(_call_item(call.get("id"), target))
    return items


def _call_item(call_id: str | None, target: Any) -> dict[str, Any]:
    call = _fields(target, "name", "arguments", "input", "parsed_arguments")
    call.pop("parsed_arguments", None)
    kind = "custom_tool_call" if "input" in call else "function_call"
    return {"type": kind, "call_id": call_id, **call}


def _to_content(content: Any) -> Any:
    if isinstance(content, (str, Mapping)) or not isinstance(content, Iterable):
        return content
    parts = ({"type": "text", "text": p} if isinstance(p, str) else p for p in content)
    return [_to_part(dict(part)) for part in parts]


def _to_part(part: dict[str, Any]) -> dict[str, Any]:
    kind = part.get("type", "")
    if kind in PART_TYPES.values():
        return part
    if kind not in PART_TYPES:
        raise ValueError(f"The Responses API has no equivalent for a {kind!r} part")
    part = _fields(part, "type", kind, "prompt_cache_breakpoint")
    if kind == "image_url":
        image = part.get(kind, {})
        image = _fields(
            {"url": image} if isinstance(image, str) else image, "url", "detail"
        )
        part.update(image_url=image.get("url"), detail=image.get("detail", "auto"))
    elif kind == "file":
        part.update(_fields(part.pop(kind, {}), "file_id", "file_data", "filename"))
    return {**part, "type": PART_TYPES[kind]}
