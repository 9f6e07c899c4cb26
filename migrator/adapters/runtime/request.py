"""The keywords of a whole Chat request as those of a Responses request."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from .fields import _is_set
from .mapping import (
    CHAT_ONLY_HOSTS,
    CHAT_ONLY_MODELS,
    FIRST_AZURE_VERSION,
    LOGPROBS_INCLUDE,
    MIN_OUTPUT_TOKENS,
    NO_OPS,
    PART_TYPES,
    RENAMED,
    UNCHANGED,
)
from .messages import pair_function_calls, split_custom_calls, to_input
from .tools import functions_to_tools, to_format, to_tool_choice, to_tools

if TYPE_CHECKING:
    from collections.abc import Collection


def _to_request(
    client: Any, chat: dict[str, Any], drop: Collection[str]
) -> dict[str, Any]:
    """Convert the keywords of a Chat call. Raises ValueError if it needs Chat."""
    converters: dict[str, Any] = {
        "messages": lambda messages: _to_input(list(messages), "name" in drop),
        "tools": to_tools,
        "functions": functions_to_tools,
        "tool_choice": to_tool_choice,
        "function_call": to_tool_choice,
        "response_format": to_format,
    }
    request: dict[str, Any] = {}
    for key, value in chat.items():
        if key == "timeout":  # here None means no limit
            request[key] = value
        elif not _is_set(value) or value in NO_OPS.get(key, []):
            continue
        elif key == "logprobs":
            request.update({"include": [LOGPROBS_INCLUDE]} if value else {})
        elif key == "stream_options":
            options = {name: value[name] for name in value if name != "include_usage"}
            request.update({key: options} if options else {})
        elif not _needs_chat(key, value):
            name, _, inner = RENAMED.get(key, key).partition(".")
            holder = request.setdefault(name, {}) if inner else request
            if (inner or name) in holder:
                raise ValueError(f"The Responses API takes only one {name!r}")
            holder[inner or name] = (
                converters[key](value) if key in converters else value
            )
        elif key not in drop:
            raise ValueError(f"The Responses API has no equivalent for this {key!r}")
    if "input" not in request or "model" not in request:
        raise ValueError("The request has no 'messages' or no 'model'")
    if chat.get("functions"):
        request["parallel_tool_calls"] = False
    return {"store": False, **request, "model": _model_for(client, request["model"])}


def _to_input(messages: list[Any], drop_names: bool) -> Any:
    """Another server may read keys that OpenAI's ignores, so those need Chat."""
    known = {"role", "content", "name", "refusal", "annotations", "parsed", "phase"}
    known |= {"tool_calls", "tool_call_id", "function_call"}
    for message in map(dict, messages):
        content = message.get("content")
        odd = [key for key in message if message[key] and key not in known]
        for part in content if isinstance(content, (list, tuple)) else []:
            kind = "text" if isinstance(part, str) else dict(part).get("type", "")
            if kind not in (*PART_TYPES, *PART_TYPES.values(), "refusal"):
                odd.append(kind)
            elif "cache_control" in part and not isinstance(part, str):
                odd.append("cache_control")
        if odd and message.get("role") and message.get("type") != "message":
            raise ValueError(f"The Responses API has no equivalent for {odd[0]!r} here")
    converted = split_custom_calls(pair_function_calls(messages))
    return to_input(converted, drop_names=drop_names)


def _needs_chat(key: str, value: Any) -> bool:
    if RENAMED.get(key) == "max_output_tokens":
        return bool(value < MIN_OUTPUT_TOKENS)
    if key == "top_p":  # Responses reads 0 as the model's default
        return bool(value == 0)
    if key == "moderation":  # its results have another shape
        return True
    return key not in UNCHANGED and key not in {*RENAMED, "tools", "tool_choice"}


def _model_for(client: Any, model: str) -> str:
    """The model that answered on Chat: on Azure, the deployment in the URL."""
    client = client.responses._client  # `client` may be the openai module
    deployment = getattr(client, "_azure_deployment", None)
    version = str(client.default_query.get("api-version", FIRST_AZURE_VERSION))
    in_url = "/deployments/" in str(client.base_url) and not deployment
    if in_url or version < FIRST_AZURE_VERSION:
        raise ValueError("This Azure endpoint or version has no Responses API")
    if client.base_url.host in CHAT_ONLY_HOSTS:
        raise ValueError(f"{client.base_url.host} has no Responses API")
    if re.search(CHAT_ONLY_MODELS, model):
        raise ValueError(f"The Responses API does not serve {model!r}")
    return deployment or model
