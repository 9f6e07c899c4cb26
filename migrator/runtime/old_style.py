"""What code that was written for the 0.x SDK still counts on."""

from __future__ import annotations

import json
from types import SimpleNamespace
from typing import Any

import openai


def old_error(kind: Any, status: int, message: Any) -> Any:
    """One of the SDK's errors, which cannot be built without an HTTP response."""
    http = SimpleNamespace(status_code=status, headers={})
    http.request = openai.DefaultHttpxClient().build_request("POST", "")
    http.history, http.next_request = [], None
    return kind(str(message), response=http, body=None)


def old_style(create: Any) -> Any:
    """Let `create` take the 0.x SDK's keywords, and give dicts as it did."""

    def call(**keywords: Any) -> Any:
        result = create(**_current_keywords(keywords))
        return (_keyed(c) for c in result) if keywords.get("stream") else _keyed(result)

    return call


def old_style_async(create: Any) -> Any:
    """Let `create` take the 0.x SDK's keywords, and give dicts as it did."""

    async def call(**keywords: Any) -> Any:
        result = await create(**_current_keywords(keywords))
        if keywords.get("stream"):
            return (_keyed(chunk) async for chunk in result)
        return _keyed(result)

    return call


def _current_keywords(old: dict[str, Any]) -> dict[str, Any]:
    """The old `timeout` only limited the wait for a model to warm up."""
    renamed = {"engine": "model", "deployment_id": "model"}
    renamed.update(request_timeout="timeout", headers="extra_headers")
    kept = {key: old[key] for key in old if key not in (*renamed, "timeout")}
    return {**kept, **{new: old[key] for key, new in renamed.items() if old.get(key)}}


def _keyed(result: Any) -> Any:
    return json.loads(result.to_json(), object_hook=_Keyed)


class _Keyed(dict[str, Any]):
    """A dict whose keys are attributes too."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(key)
        return self[key]

    def __setattr__(self, key: str, value: Any) -> None:
        self[key] = value

    def __str__(self) -> str:
        return json.dumps(self, indent=2)

    def to_dict(self) -> dict[str, Any]:
        return dict(self)

    def to_dict_recursive(self) -> Any:
        return json.loads(str(self))
