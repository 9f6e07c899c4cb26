"""Follows a method that is passed on as a value to the calls that run it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from migrator.syntax.tree import Node
from migrator.trace.calls import sent_at
from migrator.trace.tracer import Tracer
from migrator.trace.values import Edge, How, Outside, constant

# These call their first argument with the keywords after it, and give its result or a future for it.
_KEYWORD_RUNNERS = ("to_thread", "run_in_threadpool", "submit")
# Where each runner takes a function that needs no more arguments.
_TASK_POSITIONS = {**dict.fromkeys((*_KEYWORD_RUNNERS, "run_sync"), 0), "run_in_executor": 1}


class Route(NamedTuple):
    """One way in which a method is run."""

    call: Node  # it gives the result
    partial: Node | None = None  # the `functools.partial` that has some of the keywords
    is_threaded: bool = False  # `call` is to a runner such as `asyncio.to_thread`
    forwarded_at: Node | None = None  # `call` is to a helper of the project, which runs the method here


def routes_from(tracer: Tracer, function: Node, partial: Node | None = None) -> list[Route] | None:
    """None unless each use of the value is a call in this file, which can run nothing else."""
    routes: list[Route] = []
    own = tracer.origins(function)
    for use in (use for use in tracer.uses(function) if use.how is not How.MOVED):
        node = use.node
        if use.how is not How.USED or use.within or node.module is not function.module:
            return None
        if any(value not in own and constant(value) is not None for value in tracer.origins(node)):
            return None
        if may_be_a_twin(tracer, node, function):
            return None
        if not (found := _routes_at(tracer, node, partial)):
            return None
        routes += found
    return routes or None


def known_routes(tracer: Tracer, function: Node, partial: Node | None = None) -> Iterator[Route]:
    """The calls that can run nothing else, whatever other uses the value has. That is enough to check them."""
    own = tracer.origins(function)
    for node in (use.node for use in tracer.uses(function) if use.how is How.USED and not use.within):
        if any(value not in own and constant(value) is not None for value in tracer.origins(node)):
            continue
        call = node.parent.parent
        if node.is_in("Call", "func"):
            yield Route(node.parent, partial)
        elif call.positional == [node] and tracer.outside_names(call["func"]) == ["functools.partial"]:
            if partial is None:
                yield from known_routes(tracer, call, call)
        else:
            yield from _routes_at(tracer, node, partial) or ()


def may_be_a_twin(tracer: Tracer, node: Node, written: Node) -> bool:
    """Every `openai.chat.completions` is one value to the tracer, though each mention may move or stay by itself."""
    shared = {value for value in tracer.origins(written) if isinstance(value, Outside)}
    seen, waiting = {written}, [node] if shared else []
    while waiting:
        if (place := waiting.pop()) in seen:
            continue
        seen.add(place)
        for feed in tracer.feeds(place):
            if isinstance(feed, Edge) and not (feed.take or feed.put):
                waiting.append(feed.source)
            elif isinstance(feed, Edge) or feed in shared:
                return True
    return False


def _routes_at(tracer: Tracer, function: Node, partial: Node | None) -> list[Route] | None:
    if function.is_in("Call", "func"):
        return [Route(function.parent, partial)] if _adds_to(partial, function.parent) else None
    call = function.parent.parent
    if not function.parent.is_in("Call", "args") or call.positional[-1:] != [function]:
        return None
    marks = {argument.mark for argument in call.all("args")}
    if tracer.outside_names(call["func"]) == ["functools.partial"]:
        is_plain = partial is None and len(call.positional) == 1 and "*" not in marks
        routes = routes_from(tracer, call, call) if is_plain else None
        # We cannot tell which keywords of an unpacked dict a later call overrides.
        if routes and "**" in marks and not all(_runs_at_once(route.call, call) for route in routes):
            return None
        return routes
    if (forwarded_at := _forwarding_call(tracer, call)) and "*" not in marks:
        return [Route(call, forwarded_at=forwarded_at)]
    runner = call["func"].text
    if _TASK_POSITIONS.get(runner) != len(call.positional) - 1 or "*" in marks:
        return None
    passes_keywords = runner in _KEYWORD_RUNNERS and _adds_to(partial, call)
    has_none = partial is not None and len(call.all("args")) == len(call.positional)
    return [Route(call, partial, is_threaded=True)] if passes_keywords or has_none else None


def _forwarding_call(tracer: Tracer, call: Node) -> Node | None:
    helper, *others = tracer.origins(call["func"])
    return None if others else sent_at(tracer, helper, call)


def _runs_at_once(call: Node, partial: Node) -> bool:
    return call.contains(partial) and len(call.all("args")) == len(call.positional)


def _adds_to(partial: Node | None, call: Node) -> bool:
    """Whether the call leaves the partial's keywords as they are."""
    arguments = call.all("args")
    return partial is None or not any(one.mark or (one.text and partial.keyword(one.text)) for one in arguments)
