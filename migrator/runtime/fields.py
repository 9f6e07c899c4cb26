"""Reading the dicts and SDK objects of a Chat request."""

from __future__ import annotations

from typing import Any

import openai


def _is_set(value: object) -> bool:
    return value is not None and not isinstance(value, (openai.NotGiven, openai.Omit))


def _known(value: Any, *known: str) -> dict[str, Any]:
    """The `known` keys of a dict or SDK object that are set. Chat ignored any other."""
    return {k: item for k, item in dict(value).items() if k in known and _is_set(item)}


def rekeyed(keywords: Any, /, **names: str | None) -> dict[str, Any]:
    """The keywords with some under new names, and without those named None."""
    return {new: v for key, v in keywords.items() if (new := names.get(key, key))}
