"""The keywords of a whole Chat request as those of a Responses request."""

from __future__ import annotations

import os
import re
from typing import Any
from urllib.parse import urlsplit

from migrator.spec.mapping import (
    CHAT_ONLY_HOSTS,
    CHAT_ONLY_MODELS,
    FIRST_AZURE_VERSION,
    MIN_OUTPUT_TOKENS,
    NO_OPS,
    PART_TYPES,
    RENAMED,
    UNCHANGED,
)


def _to_request(chat: dict[str, Any], convert: Any, drop: Any) -> dict[str, Any]:
    """Convert the keywords of a Chat call. Raises ValueError if it needs Chat."""
    no_ops: Any = {**NO_OPS, "stream": [False], "logprobs": [False]}
    request: dict[str, Any] = {"store": False}
    for key, value in chat.items():
        name, _, inner = RENAMED.get(key, key).partition(".")
        if key in convert or not _needs_chat(key, value):
            new = convert[key](value) if key in convert else value
            request[name] = {**request.get(name, {}), inner: new} if inner else new
        elif key not in drop and value not in no_ops.get(key, []):
            raise ValueError(f"The bridge has no Responses form for this {key!r}")
    return request


def _screened(original: Any) -> Any:
    """Another server may read keys and parts that OpenAI's ignores."""
    message = dict(original)
    known = {"role", "content", "name", "refusal", "annotations", "parsed", "phase"}
    odd = {key for key in message if message[key] and not key.startswith("tool_call")}
    parts = message.get("content")
    for part in parts if isinstance(parts, (list, tuple)) else []:
        fields = {"type": "text"} if isinstance(part, str) else dict(part)
        odd |= {fields["type"], *{"cache_control"}.intersection(fields)}
    odd -= {*known, *PART_TYPES, *PART_TYPES.values()}
    if message.get("role") == "function" or (odd and "type" not in message):
        raise ValueError(f"A message with {odd or 'this role'} is not bridged")
    return original


def _needs_chat(key: str, value: Any) -> bool:
    if RENAMED.get(key) == "max_output_tokens":
        return bool(value < MIN_OUTPUT_TOKENS)
    if key == "top_p":  # Responses reads 0 as the model's default, and may refuse 1
        return value in (0, 1)
    if key in ("moderation", "stream", "functions", "function_call", "response_format"):
        return True
    return key not in UNCHANGED and key not in RENAMED


def _model_for(client: Any, model: str, options: dict[str, Any]) -> str:
    """The model that answered on Chat: on Azure, the deployment in the URL."""
    # `client` may be the openai module, which falls back on the environment.
    url = client.base_url or client.azure_endpoint or os.getenv("OPENAI_BASE_URL")
    host = urlsplit(str(url or "//api.openai.com")).hostname
    deployment = str(url).partition("/deployments/")[2].strip("/")
    query = client.default_query or {}
    version = query.get("api-version") or getattr(client, "api_version", None)
    is_old = str(version or FIRST_AZURE_VERSION) < FIRST_AZURE_VERSION
    if is_old or (deployment and not options.get("azure_deployment")):
        raise ValueError("This Azure endpoint or version may have no Responses API")
    if options.get("only_openai") and not f".{host}".endswith(".api.openai.com"):
        raise ValueError(f"The code may read fields that {host} adds")
    if host in CHAT_ONLY_HOSTS or re.search(CHAT_ONLY_MODELS, model):
        raise ValueError(f"{host} does not serve {model!r} through the Responses API")
    return deployment or model
