"""Differences between what two requests ask of the model."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from migrator.model.settings import TINY_CAPS
from migrator.spec.mapping import MIN_OUTPUT_TOKENS

from .intent import intent_of
from .server import Request
from .server.shapes import is_chat_keyword


@dataclass(frozen=True)
class Difference:
    field: str
    old: Any
    new: Any


def compare_requests(old: Request, new: Request, drop: Collection[str] = ()) -> list[Difference]:
    """Either request may be of either API. `drop` names what the user agreed to lose."""
    has_moved_to_v1 = "/openai/v1/" in new.path and "/openai/v1/" not in old.path
    before = without_version(old) if has_moved_to_v1 else old
    found = list(differences(intent_of(_without_dropped(before, drop)), intent_of(_without_dropped(new, drop))))
    if bool(old.refused) != bool(new.refused):
        found.insert(0, Difference("server", _verdict(old), _verdict(new)))
    return found


def differences(old: Any, new: Any, path: str = "") -> Iterator[Difference]:
    """The innermost places at which two JSON values differ."""
    if isinstance(old, dict) and isinstance(new, dict) and (old.keys() & new.keys() or not path):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif isinstance(old, list) and isinstance(new, list):
        for index, (before, after) in enumerate(zip_longest(old, new)):
            found = list(differences(before, after, f"{path}[{index}]"))
            yield from found
            if found and len(old) != len(new):
                return  # the rest is only out of step
    elif isinstance(old, str) and isinstance(new, str):
        if old != new and without_ids(old) != without_ids(new):
            yield Difference(path, old, new)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield Difference(path, old, new)


def without_ids(text: str) -> str:
    """The server numbers its replies and calls in order of arrival, and each API has its own prefix."""
    return re.sub(r"\bcall_\d+_(?=\d)", "call_", re.sub(r"(?:chatcmpl-|resp_)sample\d+", "reply", text))


def _verdict(request: Request) -> str:
    return f"refused: {request.refused}" if request.refused else "accepted"


def without_version(request: Request) -> Request:
    query = {name: value for name, value in request.query.items() if name != "api-version"}
    return replace(request, query=query)


def _without_dropped(request: Request, drop: Collection[str]) -> Request:
    if request.api != "chat" or not drop:
        return request
    body = {key: value for key, value in request.body.items() if key not in drop}
    if "extra_body" in drop:
        body = {key: value for key, value in body.items() if is_chat_keyword(key)}
    if TINY_CAPS in drop:
        caps = (key for key in ("max_tokens", "max_completion_tokens") if isinstance(body.get(key), int))
        body |= {key: max(body[key], MIN_OUTPUT_TOKENS) for key in caps}
    if "name" in drop:
        body["messages"] = [
            item if item.get("role") == "function" else {**item, "name": None} for item in request.items
        ]
    return replace(request, body=body)
