"""Reading the dicts and SDK objects of a Chat request."""

from __future__ import annotations

from typing import Any

import openai


def _is_set(value: object) -> bool:
    return value is not None and not isinstance(value, (openai.NotGiven, openai.Omit))


def _fields(value: Any, *known: str) -> dict[str, Any]:
    """The `known` keys of a dict or SDK object. Any other key must be empty."""
    fields = {key: item for key, item in dict(value).items() if _is_set(item)}
    for key, item in fields.items():
        if key not in known and item not in ("", [], {}):
            raise ValueError(f"The Responses API has no equivalent for {key!r} here")
    return {key: item for key, item in fields.items() if key in known}
