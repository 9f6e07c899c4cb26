"""What a function's own definition says: what it gives back, and what its decorators do to it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.syntax.contexts import awaited
from migrator.syntax.guards import falls_through
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of
from migrator.syntax.tree import FUNCTIONS, Node
from migrator.trace.retries import is_given_a_watcher
from migrator.trace.values import ITEM, NONE, Box, Edge, Feed, Outside

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_PROPERTIES = {"property", "functools.cached_property"}
# These pass arguments and results through untouched, unless they are given code that looks.
_TRANSPARENT = _PROPERTIES | {
    "staticmethod", "classmethod", "abc.abstractmethod", "functools.cache", "functools.lru_cache", "functools.wraps",
    "typing.final", "typing.overload", "typing.override", "typing_extensions.override", "pytest.fixture",
    "tenacity.retry", "backoff.on_exception", "retry.retry", "retrying.retry", "stamina.retry",
    "ratelimit.limits", "ratelimit.sleep_and_retry", "streamlit.cache_data", "streamlit.cache_resource",
}  # fmt: skip


def own_nodes(function: Node, *kinds: str) -> list[Node]:
    return [node for node in function.module.exits(function) if node.kind in kinds]


def results(function: Node, call: Node) -> Iterator[Feed]:
    """What arrives at a call from the function's body."""
    if function.kind == "Lambda":
        yield Edge(function["body"])
    elif yields := own_nodes(function, "Yield"):
        yield Box(call, "other")
        for value in (value for node in yields for value in node.children):
            yield Edge(value["item"], (ITEM,), (ITEM,)) if value.kind == "From" else Edge(value, (), (ITEM,))
    else:
        yield from (Edge(node["value"]) if node.children else NONE for node in own_nodes(function, "Return"))
        if falls_through(function.all("body")):
            yield NONE


def returned_by(node: Node) -> Node | None:
    """The function that returns or yields this expression."""
    if node.is_in("Lambda", "body"):
        return node.parent
    if node.parent.is_a("Return", "Yield") or (node.parent.is_in("Yield", "value") and node.parent.kind == "From"):
        return node.enclosing(*FUNCTIONS)
    return None


def decorator_names(function: Node) -> list[str]:
    return [decorator.dotted for decorator in function.all("decorators")]


def fixture_decorator(function: Node) -> Node | None:
    return next((node for node in function.all("decorators") if (node.get("func") or node).text == "fixture"), None)


def is_method(function: Node) -> bool:
    return function.kind == "FunctionDef" and frame_of(function).kind == "ClassDef"


def is_property(tracer: Tracer, function: Node) -> bool:
    return any(name in _PROPERTIES for node in function.all("decorators") for name in tracer.outside_names(node))


def opaque_decorator(tracer: Tracer, function: Node) -> Node | None:
    """A decorator that may look at or change what goes into and out of the function."""
    for decorator in function.all("decorators"):
        is_made = decorator.kind == "Call"
        for value in tracer.partial_origins(decorator["func"] if is_made else decorator):
            if isinstance(value, Outside):
                if value.name not in _TRANSPARENT or is_given_a_watcher(tracer, decorator, value.name):
                    return decorator
            elif not (isinstance(value, Node) and value.kind == "FunctionDef" and _only_forwards(value, is_made)):
                return decorator
    return None


def _only_forwards(decorator: Node, is_made: bool) -> bool:
    """Whether a decorator of the project calls the function with its own arguments and returns the result unread."""
    if is_made:
        inner = [node for node in decorator.all("body") if node.kind == "FunctionDef"]
        return len(inner) == 1 and _only_forwards(inner[0], is_made=False)
    parameters = decorator.all("params")
    if not parameters:
        return False
    for read in variable_of(parameters[0]).reads:
        if read.is_in("Call", "func"):
            if not _passes_through(read.parent):
                return False
        elif read.parent.kind == "Arg":
            if not read.parent.parent["func"].dotted.endswith(("wraps", "iscoroutinefunction")):
                return False
        elif read.parent.kind != "Attribute":
            return False
    return True


def forwarding_call(helper: Node) -> Node | None:
    """In a helper such as `retry(function, *args, **kwargs)`, the one call that runs its first argument.

    None unless the helper leaves the keywords unread, and returns that call's result, unread, or nothing.
    """
    function = next(iter(helper.all("params")[is_method(helper) :]), None)
    reads = [read for read in variable_of(function).reads if not read.parent.ends_with("__name__")] if function else []
    if len(reads) != 1 or not reads[0].is_in("Call", "func") or frame_of(reads[0]) is not helper:
        return None
    call = reads[0].parent
    marks = [argument.mark for argument in call.all("args")]
    if marks not in (["**"], ["*", "**"]) or own_nodes(helper, "Yield") or not _passes_through(call):
        return None
    result, keywords = awaited(call), variable_of(call.all("args")[-1]["value"])
    names = [variable_of(name) for name in result.parent.all("target")]
    if len(keywords.reads) > 1 or any(len(name.definitions) > 1 for name in names):
        return None
    given = [result, *(read for name in names for read in name.reads)]
    returned = (value for node in own_nodes(helper, "Return") for value in node.children)
    return call if all(value in given or value.constant is None for value in returned) else None


def _passes_through(call: Node) -> bool:
    for argument in call.all("args"):
        value = argument["value"]
        if value.kind != "Name" or [node.kind for node in variable_of(value).definitions] != ["Param"]:
            return False
        if argument.mark and any(not read.parent.mark for read in variable_of(value).reads):
            return False
    result = awaited(call)
    if result.is_in("Assign", "value") and (target := result.parent["target"]).kind == "Name":
        return all(read.parent.kind == "Return" for read in variable_of(target).reads)
    return result.parent.kind == "Return"
