"""Stand-ins for what is known only at run time."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import create_model

_SCHEMA = {"type": "object", "properties": {"value": {"type": "string"}}}
_FUNCTION = {"name": "placeholder", "parameters": _SCHEMA}
_FORMAT = {"name": "placeholder", "schema": _SCHEMA}

# By the key that the value goes under. A placeholder is true, so switches are on.
_SAMPLES: dict[str, Any] = {
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), 256),
    **dict.fromkeys(("store", "stream", "logprobs", "parallel_tool_calls", "strict", "include_usage"), True),
    **dict.fromkeys(("reasoning_effort", "effort"), "none"),
    **dict.fromkeys(("verbosity", "detail"), "low"),
    **dict.fromkeys(("tool_choice", "function_call", "service_tier"), "auto"),
    **dict.fromkeys(("parameters", "schema"), _SCHEMA),
    **{name: {"placeholder": "1"} for name in ("metadata", "extra_headers", "extra_query", "extra_body")},
    **dict.fromkeys(("frequency_penalty", "presence_penalty", "temperature"), 0.5),
    **dict.fromkeys(("top_logprobs", "seed", "n"), 1),
    **dict.fromkeys(("timeout", "request_timeout"), 30),
    "top_p": 0.9,
    "role": "user",
    "logit_bias": {"1": 1},
    "stream_options": {},
    "response_format": {"type": "json_schema", "json_schema": _FORMAT},
    "format": {"type": "json_schema", **_FORMAT},
}
_REQUEST_KEYS = ("messages", "tools", "functions", "tool_choice", "response_format", "content")
_CHAT_KEYS = {"input": "messages", "format": "response_format", "output": "content"}


class Unknown(str):
    """A text that names where its value would come from. The name is the same on both sides of a migration."""

    label: str

    def __new__(cls, label: str) -> "Unknown":
        unknown = super().__new__(cls, f"<{label}>")
        unknown.label = label
        return unknown

    def __iter__(self) -> Iterator[str]:
        """As a collection it has one member, so that Python spreads, joins and extends with it."""
        yield self

    def keys(self) -> list[str]:
        """As a mapping it is empty."""
        return []

    def __deepcopy__(self, memo: object) -> "Unknown":
        return self


class Imported(Unknown):
    """A name from outside the project. The label is its dotted path."""


class Client(Unknown):
    deployment: Any = None
    is_azure = False


class PartOfResult(Unknown):
    """Whatever is read from a result that is not followed. The two APIs spell the same read differently."""


def request_key(*names: str | None) -> str | None:
    """The first of the names that is a key of a request, as Chat calls it."""
    return next((key for name in names if (key := _CHAT_KEYS.get(name or "", name)) in _REQUEST_KEYS), None)


def filled(value: Any, key: str, *, flat: bool = False) -> Any:
    """The value with each placeholder made the type that its key wants. `flat` asks for Responses tools."""
    if key in ("messages", "input", "tools", "functions") and isinstance(value, Unknown | list | tuple):
        members = (_member(member, key, flat) if isinstance(member, Unknown) else member for member in value)
        return [filled(member, "", flat=flat) for member in members]
    if key == "content" and type(value) is list:
        kind = "input_text" if flat else "text"
        value = [{"type": kind, "text": part} if isinstance(part, Unknown) else part for part in value]
    if key == "image_url" and isinstance(value, Unknown) and not flat:
        return {"url": str(value)}
    if key == "model" and isinstance(value, Unknown):
        return re.sub(r"\W+", "-", value.label).strip("-")  # Azure puts it in a path
    if isinstance(value, Unknown):
        return _SAMPLES.get(key, str(value))
    if type(value) is dict and key not in ("parameters", "schema", "metadata"):
        if isinstance(value.get("role"), Unknown) and ("tool_calls" in value or "tool_call_id" in value):
            value = {**value, "role": "assistant" if "tool_calls" in value else "tool"}
        plain = ("input",) if key == "text" else ("input", "format")  # these mean something else further in
        return {name: filled(member, "" if name in plain else name, flat=flat) for name, member in value.items()}
    return [filled(member, "", flat=flat) for member in value] if type(value) is list else value


def mentioning_json(value: Any) -> Any:
    """JSON mode needs the word, which may be in any text that a placeholder stands for."""
    if type(value) is dict:
        return {key: mentioning_json(member) if key in ("content", "text") else member for key, member in value.items()}
    if type(value) is list:
        return [mentioning_json(member) for member in value]
    return re.sub(r"(<[\w.()\[\]]+)>", r"\1 in JSON>", value) if isinstance(value, str) else value


def _member(unknown: Unknown, key: str, flat: bool) -> Any:
    if key in ("messages", "input"):
        return {"role": "user", "content": f"{unknown} (JSON welcome)"}
    if key == "functions":
        return _FUNCTION
    return {"type": "function", **({**_FUNCTION, "strict": False} if flat else {"function": _FUNCTION})}


def model_like(definition: ast.ClassDef | None) -> Any:
    """A pydantic model with the name and the field names of the user's, whose own code must not run."""
    if definition is None:
        return _model("Placeholder", ("value",))
    targets = (statement.target for statement in definition.body if isinstance(statement, ast.AnnAssign))
    names = (target.id for target in targets if isinstance(target, ast.Name))
    return _model(definition.name, tuple(name for name in names if not name.startswith(("_", "model_"))))


@cache
def _model(name: str, fields: tuple[str, ...]) -> Any:
    definitions: dict[str, Any] = dict.fromkeys(fields, (str, ...))
    with warnings.catch_warnings(action="ignore"):
        return create_model(name, **definitions)
