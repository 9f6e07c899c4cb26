"""Holds a request body to the SDK's own parameter types, which the SDK itself sends unchecked."""

from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin, get_type_hints

from .messages import Api, Json

# Keys that the types require and the server does not, by the `type` of the object.
_OPTIONAL_ON_THE_WIRE = {
    "function": {"strict", "parameters"},
    "input_image": {"detail"},
    "output_text": {"annotations"},
    "message": {"id", "status", "type"},
}
_KINDS = {str: "a string", bool: "a boolean", int: "an integer", float: "a decimal", NoneType: "null"}
_KINDS |= {list: "an array", dict: "an object"}


class Refusal(Exception):
    """The server's answer to a request that is not valid."""

    def __init__(self, message: str, param: str | None = None, code: str | None = None, status: int = 400) -> None:
        super().__init__(message)
        self.message, self.param, self.code, self.status = message, param, code, status


def check_shape(api: Api, body: Json) -> None:
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase
    from openai.types.responses.response_create_params import ResponseCreateParamsBase

    kind = CompletionCreateParamsBase if api == "chat" else ResponseCreateParamsBase
    given = {key: value for key, value in body.items() if key != "stream"}
    given = {key: value for key, value in given.items() if value is not None or key not in _fields(kind)}
    _Checker(closed=api == "responses").check(given, kind, "")


def is_chat_keyword(name: str) -> bool:
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    return name in _fields(CompletionCreateParamsStreaming)


class _Checker:
    """`closed` refuses unknown keys and bare strings as parts, which Chat lets pass."""

    def __init__(self, *, closed: bool) -> None:
        self.closed = closed

    def check(self, value: Any, annotation: Any, path: str) -> None:
        options = _alternatives(annotation)
        fitting = [option for option in options if _is_same_kind(value, option)]
        if not fitting:
            expected = " or ".join(dict.fromkeys(_KINDS[_python_kind(option)] for option in options))
            message = f"Invalid type for '{path}': expected {expected}, but got {_KINDS[type(value)]} instead."
            raise Refusal(message, path, "invalid_type")
        if isinstance(value, dict):
            fitting = _narrowed(value, fitting, path)
        refusals = []
        for option in fitting:
            try:
                return self._check_one(value, option, path)
            except Refusal as refusal:
                refusals.append(refusal)
        raise max(refusals, key=lambda refusal: (refusal.param or "").count("."))

    def _check_one(self, value: Any, option: Any, path: str) -> None:
        arguments = get_args(option)
        if get_origin(option) is Literal:
            if value not in arguments:
                raise invalid_value(value, arguments, path)
        elif _is_record(option):
            self._check_record(value, option, path)
        elif isinstance(value, dict) and arguments:
            for key, member in value.items():
                self.check(member, arguments[1], f"{path}.{key}")
        elif isinstance(value, list) and arguments:
            for index, member in enumerate(value):
                if self.closed or not (isinstance(member, str) and path.endswith(".content")):
                    self.check(member, arguments[0], f"{path}[{index}]")

    def _check_record(self, value: Json, record: Any, path: str) -> None:
        fields, prefix = _fields(record), path and f"{path}."
        excused = {key for tag in _tags(record, "type") for key in _OPTIONAL_ON_THE_WIRE.get(tag, ())}
        for key, annotation in fields.items():
            if _is_required(annotation) and key not in value and key not in excused:
                message = f"Missing required parameter: '{prefix}{key}'."
                raise Refusal(message, prefix + key, "missing_required_parameter")
        for key, member in value.items():
            is_stray_null = member is None and key == "status" and value.get("type") == "reasoning"
            if self.closed and (key not in fields or is_stray_null):
                raise Refusal(f"Unknown parameter: '{prefix}{key}'.", prefix + key, "unknown_parameter")
            if key in fields and (member is not None or _is_required(fields[key])):
                self.check(member, fields[key], prefix + key)


def invalid_value(value: Any, supported: Any, path: str) -> Refusal:
    listed = ", ".join(map(repr, dict.fromkeys(supported)))
    return Refusal(f"Invalid value: {value!r}. Supported values are: {listed}.", path, "invalid_value")


def _narrowed(value: Json, options: list[Any], path: str) -> list[Any]:
    """The alternatives that the object's `type` and `role` leave."""
    for key in ("type", "role"):
        tags = {option: _tags(option, key) for option in options}
        tag = value.get(key, "message" if key == "type" else None)
        matching = [option for option in options if not tags[option] or tag in tags[option]]
        if not matching and key in value:
            raise invalid_value(tag, [each for option in options for each in tags[option]], f"{path}.{key}")
        options = matching or options
    return options


@cache
def _tags(option: Any, key: str) -> tuple[Any, ...]:
    annotation = _fields(option).get(key) if _is_record(option) else None
    return tuple(tag for each in _alternatives(annotation) if get_origin(each) is Literal for tag in get_args(each))


@cache
def _fields(record: Any) -> Json:
    return get_type_hints(record, include_extras=True)


def _alternatives(annotation: Any) -> list[Any]:
    origin = get_origin(annotation)
    if origin in (Required, NotRequired, Annotated):
        return _alternatives(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [option for member in get_args(annotation) for option in _alternatives(member)]
    if hasattr(annotation, "__value__"):  # a lazy type alias
        return _alternatives(annotation.__value__)
    return [annotation]


def _is_required(annotation: Any) -> bool:
    origin: Any = get_origin(annotation)
    return origin is Required


def _is_record(option: Any) -> bool:
    return hasattr(option, "__required_keys__")


def _python_kind(option: Any) -> type:
    origin = get_origin(option) or option
    if origin is Literal:
        return type(get_args(option)[0])
    if origin in _KINDS:
        return origin  # type: ignore[no-any-return]
    return dict if _is_record(option) or origin is Mapping else list


def _is_same_kind(value: Any, option: Any) -> bool:
    if option in (object, Any):
        return True
    kind = _python_kind(option)
    is_whole_number = type(value) in (int, float) and value % 1 == 0
    return type(value) is kind or (kind in (int, float) and is_whole_number)
