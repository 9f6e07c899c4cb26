"""The exchanges that a VCR cassette holds, as the lines of a samples file would give them."""

import gzip
import json
import zlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from ..server import Request
from ..server.messages import Api, Json

ERRORS = (ValueError, LookupError, TypeError, AttributeError, OSError, EOFError, zlib.error)


def interactions_in(text: str) -> list[Any] | None:
    """None for a file that is no cassette. One may be JSON, which YAML includes."""
    import yaml

    if "interactions" not in text:
        return None
    try:
        data = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError):
        return None
    return data["interactions"] if isinstance(data, dict) and isinstance(data.get("interactions"), list) else None


def exchange(interaction: Json) -> tuple[Api, Json, Json | None] | None:
    """The request and, as a chat completion, its reply. None for another route. Raises one of `ERRORS`."""
    request, response = interaction["request"], interaction["response"]
    path = urlsplit(request["uri"]).path
    if not path.endswith(("/chat/completions", "/responses")):
        return None
    api: Api = "responses" if path.endswith("/responses") else "chat"
    body = request.get("parsed_body") or json.loads(request["body"])
    body["model"] = Request(api, body, path).model
    if (response.get("status_code") or response["status"]["code"]) != 200:
        return api, body, None
    payloads = [response["parsed_body"]] if "parsed_body" in response else list(_payloads(response))
    if api == "responses":
        return api, body, _as_message(payloads[-1].get("response", payloads[-1])["output"])
    return api, body, _joined(payloads) if body.get("stream") else payloads[0]


def _payloads(response: Json) -> Iterator[Json]:
    content = response["content"] if "content" in response else response["body"]["string"]
    if isinstance(content, bytes):
        content = (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode()
    events = [line[5:].strip() for line in content.split("\n") if line.startswith("data:")]
    return (json.loads(event) for event in events or [content] if event != "[DONE]")


def _joined(chunks: list[Json]) -> Json:
    choices = [chunk["choices"][0] for chunk in chunks if chunk.get("choices")]
    deltas = [choice.get("delta") or {} for choice in choices]
    calls: dict[int, Json] = {}
    for delta in deltas:
        legacy = [{"index": 0, "function": delta["function_call"]}] if delta.get("function_call") else []
        for piece in delta.get("tool_calls") or legacy:
            function = calls.setdefault(piece["index"], {"name": "", "arguments": ""})
            function |= {key: text + (piece["function"].get(key) or "") for key, text in function.items()}
    message: Json = {key: "".join(delta.get(key) or "" for delta in deltas) or None for key in ("content", "refusal")}
    message["tool_calls"] = [{"function": function} for function in calls.values()]
    return {"choices": [{"message": message, "finish_reason": choices[-1].get("finish_reason")}]}


def _as_message(output: list[Json]) -> Json:
    said = (item for item in output if item["type"] == "message" and item.get("phase") != "commentary")
    parts = [part for item in said for part in item["content"]]
    return {
        "content": "".join(part.get("text", "") for part in parts) or None,
        "refusal": "".join(part.get("refusal", "") for part in parts) or None,
        "tool_calls": [{"function": item} for item in output if item["type"] == "function_call"],
    }
