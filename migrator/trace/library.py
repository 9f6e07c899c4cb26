"""What builtins and well-known libraries do with the values that they are given."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from migrator.syntax.tree import Node
from migrator.trace.imports import modules_named
from migrator.trace.values import ANY, ITEM, NONE, SAME, Box, Edge, Feed, How, Use
from migrator.trace.writes import keyword_edges, slot_of

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_PASS_ON = {
    "asyncio.create_task", "asyncio.ensure_future", "asyncio.run", "asyncio.shield", "asyncio.wait_for",
    "asyncio.as_completed", "concurrent.futures.as_completed", "tqdm.tqdm", "tqdm.auto.tqdm", "iter", "aiter",
}  # fmt: skip
_ONLY_READ = re.compile(
    r"(len|print|str|repr|bool|isinstance|type|any|all|sum|min|max|hash|id|format|hasattr)$"
    r"|(json|yaml|pickle|pprint|logging|tiktoken|rich)\."
)
_READING_METHODS = {
    "debug",
    "info",
    "warning",
    "error",
    "exception",
    "critical",
    "log",
    "format",
    "join",
    "index",
    "count",
}
_CONTAINER_METHODS = {
    "append", "appendleft", "add", "insert", "extend", "extendleft", "setdefault", "update", "copy", "get", "pop",
    "popleft", "items", "keys", "values", "clear", "remove", "reverse", "sort", "index", "count",
}  # fmt: skip


class Sdk(NamedTuple):
    """The library whose calls the traces serve."""

    package: str
    client_suffix: str  # of the classes that `import *` brings
    resource: str  # the attribute whose methods are the calls
    senders: tuple[str, ...]  # how the methods that send a request are written, which are known by other names too
    successors: tuple[str, ...]  # the same for those that they move to
    reading_methods: tuple[str, ...]  # which change none of their arguments
    typed_dicts: str  # a pattern for the full names of the classes that build plain dicts
    aliases: Mapping[str, str] = {}  # the full names under which other libraries hand out its own objects
    wrappers: tuple[str, ...] = ()  # functions that give back the client that they are given

    def is_typed_dict(self, name: str) -> bool:
        return bool(re.match(self.typed_dicts, name))


def function_result(tracer: Tracer, call: Node, name: str) -> Iterator[Feed]:
    """What a call to a function from outside the project gives."""
    arguments = call.positional
    starred = [argument["value"] for argument in call.all("args") if argument.mark == "*"]
    match name, arguments:
        case _, [first, *_] if name in _PASS_ON or name in tracer.sdk.wrappers:
            yield Edge(first)
        case "typing.cast" | "typing_extensions.cast", [_, value]:
            yield Edge(value)
        case "list" | "tuple" | "sorted" | "reversed" | "collections.deque", _ if not starred:
            yield Box(call, "other" if name in ("reversed", "collections.deque") else "list")
            yield from (Edge(source, (ITEM,), (ITEM,)) for source in arguments[:1])
        case _ if not starred and (name == "dict" or tracer.sdk.is_typed_dict(name)):
            yield Box(call, "dict")
            yield from keyword_edges(call)
        case "dataclasses.field", _ if initial := call.keyword("default"):
            yield Edge(initial)
        case "dataclasses.field", _ if (factory := call.keyword("default_factory")) and factory.kind == "Lambda":
            yield Edge(factory["body"])
        case "dataclasses.field", _ if factory := call.keyword("default_factory"):
            yield {"list": Box(call, "list"), "dict": Box(call, "dict")}.get(factory.dotted, call)
        case "collections.defaultdict", [factory] if factory.dotted == "list":
            yield from (Box(call, "dict"), Edge(factory, (), (ANY,)))
        case "copy.copy" | "copy.deepcopy", [source]:
            yield from _copy(tracer, call, source)
        case "enumerate", [source, *_]:
            yield from (Box(call, "other"), Edge(source, (ITEM,), (ITEM, 1)), Edge(call["func"], (), (ITEM, 0)))
        case "zip" | "itertools.product", _ if not starred:
            yield Box(call, "other")
            yield from (Edge(source, (ITEM,), (ITEM, index)) for index, source in enumerate(arguments))
        case "asyncio.gather" | "tqdm.asyncio.tqdm_asyncio.gather", _:
            yield Box(call, "list")
            yield from (Edge(source, (), (ITEM if starred else index,)) for index, source in enumerate(arguments))
            yield from (Edge(source, (ITEM,), (ITEM,)) for source in starred)
        case "importlib.import_module", [named] if named.string and not named.string.startswith("."):
            yield from modules_named(tracer, named.string, call.module.path)
        case "next" | "anext", [source, *default]:
            yield from (Edge(source, (ITEM,)), *map(Edge, default))
        case "os.getenv" | "os.environ.get" | "getattr", _:
            default = arguments[2:] if name == "getattr" else [*arguments[1:], *filter(None, [call.keyword("default")])]
            yield call
            yield from map(Edge, default)
        case _:
            yield call


def method_result(tracer: Tracer, call: Node, method: Node) -> Iterator[Feed]:
    """What a call gives whose receiver is a container, a future, or something that we cannot see into."""
    receiver = method["value"]
    match method.text, call.positional:
        case "get" | "setdefault" | "pop", [key, *default] if len(default) < 2:
            yield Edge(receiver, (slot_of(key),))
            yield from map(Edge, default) if default or method.text == "pop" else [NONE]
        case "pop" | "popleft", []:
            yield Edge(receiver, (ITEM,))
        case "copy", [] if not call.all("args"):
            yield from _copy(tracer, call, receiver)
        case "values", []:
            yield from (Box(call, "other"), Edge(receiver, (ANY,), (ITEM,)))
        case "items", []:
            yield from (Box(call, "other"), Edge(receiver, (ANY,), (ITEM, 1)), Edge(method, (), (ITEM, 0)))
        case "result", _:
            yield Edge(receiver)  # a future stands for its value
        case "run_until_complete" | "create_task", [awaitable]:
            yield Edge(awaitable)
        case _:
            yield call


def _copy(tracer: Tracer, call: Node, source: Node) -> Iterator[Feed]:
    yield Edge(source, (SAME,), (SAME,))
    for value in tracer.partial_origins(source):
        yield Box(call, value.kind) if isinstance(value, Box) and value.kind != "row" else call


def may_change(tracer: Tracer, use: Use) -> bool:
    """Whether code that we cannot read may change a container at this use."""
    node, parent = use.node, use.node.parent
    if use.how is not How.USED:
        return use.how is How.LOST
    if parent.kind == "Attribute":
        return parent.text not in _CONTAINER_METHODS or not parent.is_in("Call", "func")
    if not parent.is_in("Call", "args"):
        return node.is_in("Match", "subject") or parent.is_a("Yield", "From")
    if parent.mark and not use.within:  # `*` and `**` hand over a copy
        return False
    function = parent.parent["func"]
    is_reader = function.text in _READING_METHODS or function.text in tracer.sdk.reading_methods
    if (function.kind == "Attribute" and is_reader) or _sends_request(tracer, parent.parent):
        return False
    return not any(map(_ONLY_READ.match, tracer.outside_names(function))) and bool(tracer.partial_origins(function))


def _sends_request(tracer: Tracer, call: Node) -> bool:
    """Whether a call runs a method of the SDK's resource under another name, or hands it keywords for later."""
    methods = [*call.positional[:1], *tracer.partial_origins(call["func"])]
    methods += [one.positional[0] for one in methods if isinstance(one, Node) and one.positional]
    senders = (*tracer.sdk.senders, *tracer.sdk.successors)
    return any(isinstance(one, Node) and is_among(one, senders) for one in methods)


def is_among(method: Node, spellings: tuple[str, ...]) -> bool:
    return any(method.ends_with(*spelling.split(".")) for spelling in spellings)
