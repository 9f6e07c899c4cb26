"""The few functions outside the project that a sample may call. Each is free of side effects."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any

import openai

from .placeholders import Client, Imported, Unknown, filled

_BUILTINS = "abs all any bool dict enumerate float int len list max min reversed round sorted str sum tuple zip"
_PURE = {
    *(f"builtins.{name}" for name in (*_BUILTINS.split(), "hasattr")),
    *("copy.copy", "copy.deepcopy", "inspect.cleandoc", "json.dumps", "json.loads", "textwrap.dedent"),
    *(f"openai.{name}" for name in dir(openai) if name.startswith("pydantic_")),
}


def _getattr(value: Any, name: str, *default: Any) -> Any:
    return Unknown(name) if name.startswith("__") else getattr(value, name, *default)


def _getenv(key: str, default: Any = None) -> Any:
    return Unknown(key) if default is None else default


_STAND_INS: dict[str, Any] = {
    "asyncio.gather": lambda *results, **options: list(results),
    "asyncio.run": lambda result: result,
    "builtins.getattr": _getattr,
    "builtins.next": lambda items, *default: next(iter(items), *default),
    "collections.deque": lambda items=(), maxlen=None: list(items),
    "os.environ.get": _getenv,
    "os.getenv": _getenv,
}


def imported(dotted: str) -> Any:
    if dotted.startswith("openai.") and (name := dotted.rpartition(".")[2]) in ("NOT_GIVEN", "not_given", "omit"):
        return getattr(openai, name)
    return Imported(dotted)


@cache
def harmless(name: str) -> Callable[..., Any] | None:
    """What stands in for the function with this dotted name, if it is known."""
    if name == "typing.cast":
        return lambda kind, value: value
    if name.startswith("openai.") and name.endswith(("OpenAI", "Client")):
        return partial(_client, "Azure" in name)
    if name.startswith("openai.types.") and name.endswith(("Param", "Definition", "Output")):
        name = "builtins.dict"
    function = resolve_name(name) if name in _PURE else _STAND_INS.get(name)
    return partial(_apply, function) if function else None


def _client(is_azure: bool, /, **options: Any) -> Client:
    client = Client("client")
    client.deployment = filled(options.get("azure_deployment") or None, "model")
    client.is_azure = is_azure
    return client


def _apply(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    if arguments and isinstance(arguments[0], Unknown) and function is not bool:
        return keywords if function is dict and keywords else Unknown(arguments[0].label)
    if function in (min, max) and (unknown := next((it for it in arguments if isinstance(it, Unknown)), None)):
        return unknown
    result = function(*arguments, **keywords)
    return list(result) if isinstance(result, Iterator) else result
