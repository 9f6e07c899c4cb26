"""The fields of the results that both SDKs give: as dicts that also have attributes then, and as objects now."""

from __future__ import annotations

from typing import NamedTuple

from migrator.spec.results import Shape


class Slot(NamedTuple):
    shape: str = ""  # of the object in it; empty for plain data
    is_list: bool = False
    is_optional: bool = False  # the 0.x SDK lacked the key where the current one holds None


def _fields(plain: str, optional: str = "", **nested: Slot) -> dict[str, Slot]:
    return dict.fromkeys(plain.split(), Slot()) | dict.fromkeys(optional.split(), Slot(is_optional=True)) | nested


def _list_of(shape: str) -> Slot:
    return Slot(shape, is_list=True)


_ENVELOPE = "id object created model"
_CALLS = {
    "function_call": Slot(Shape.CALLED, is_optional=True),
    "tool_calls": Slot(Shape.TOOL_CALL, is_list=True, is_optional=True),
}
_CALL_PIECES = {
    "function_call": Slot("function piece", is_optional=True),
    "tool_calls": Slot("tool call piece", is_list=True, is_optional=True),
}
_CATEGORIES = "harassment hate sexual violence"

OLD_FIELDS: dict[str, dict[str, Slot]] = {
    Shape.COMPLETION: _fields(_ENVELOPE, choices=_list_of(Shape.CHOICE), usage=Slot(Shape.USAGE)),
    Shape.CHOICE: _fields("index finish_reason", message=Slot(Shape.REPLY)),
    Shape.REPLY: _fields("role content", "refusal", **_CALLS),
    Shape.TOOL_CALL: _fields("id type", function=Slot(Shape.CALLED)),
    Shape.CALLED: _fields("name arguments"),
    "chunk": _fields(_ENVELOPE, choices=_list_of("chunk choice"), usage=Slot(Shape.USAGE, is_optional=True)),
    "chunk choice": _fields("index finish_reason", delta=Slot("delta")),
    "delta": _fields("", "role content refusal", **_CALL_PIECES),
    "tool call piece": _fields("index", "id type", function=Slot("function piece", is_optional=True)),
    "function piece": _fields("", "name arguments"),
    Shape.USAGE: _fields("prompt_tokens completion_tokens total_tokens"),
    "text completion": _fields(_ENVELOPE, choices=_list_of("text choice"), usage=Slot(Shape.USAGE)),
    "text choice": _fields("index text finish_reason", logprobs=Slot("logprobs")),
    "logprobs": _fields("tokens token_logprobs top_logprobs text_offset"),
    "embeddings": _fields("object model", data=_list_of("embedding"), usage=Slot("embedding usage")),
    "embedding": _fields("object index embedding"),
    "embedding usage": _fields("prompt_tokens total_tokens"),
    "images": _fields("created", data=_list_of("image")),
    "image": _fields("", "url b64_json revised_prompt"),
    "transcript": _fields("text", "language duration", segments=Slot("segment", is_list=True, is_optional=True)),
    "segment": _fields("id seek start end text tokens temperature avg_logprob compression_ratio no_speech_prob"),
    "moderation": _fields("id model", results=_list_of("verdict")),
    "verdict": _fields("flagged", categories=Slot("categories"), category_scores=Slot("categories")),
    "categories": _fields(_CATEGORIES),
    "models": _fields("object", data=_list_of("model")),
    "model": _fields("id object created owned_by"),
    "files": _fields("", data=_list_of("file")),
    "file": _fields("id object bytes created_at filename purpose status"),
    "deletion": _fields("id object deleted"),
}
