"""The tracer knows nothing of time. This tells when a list is changed only after it was last read."""

from __future__ import annotations

from migrator.rule.syntax import Node, frame_of
from migrator.rule.trace import Box, Invocation, Tracer


def places_of(tracer: Tracer, node: Node) -> list[Node]:
    """A node, and the calls that lead to it, nearest first."""
    places = [node]
    for place in places:
        frame = frame_of(place)
        callers = tracer.callers(frame) if frame.kind == "FunctionDef" else []
        places += [one.call for one in callers if isinstance(one, Invocation) and one.call not in places]
    return places


def comes_too_late(tracer: Tracer, change: Node, read: Node, lists: list[Box]) -> bool:
    changes, reads = places_of(tracer, change), places_of(tracer, read)
    for frame in map(frame_of, changes):
        pairs = [(one, two) for one in reads for two in changes if frame_of(one) is frame_of(two) is frame]
        if pairs:
            return all(one.end < two.end and not _repeats(tracer, one, two, lists) for one, two in pairs)
    return False


def _repeats(tracer: Tracer, first: Node, second: Node, lists: list[Box]) -> bool:
    """Whether the first may run again after the second, with the same list."""
    for place in places_of(tracer, first):
        for around in place.ancestors():
            if all(around.contains(box.node) for box in lists):
                return False
            if around.is_a("For", "While") and (place is not first or around.contains(second)):
                return True
            if around.kind == "FunctionDef":
                if _is_called_again(tracer, around, lists):
                    return True
                break
    return False


def _is_called_again(tracer: Tracer, function: Node, lists: list[Box]) -> bool:
    """Calls that each bring a list of their own do not count."""
    callers = tracer.callers(function)
    calls = [caller.call for caller in callers if isinstance(caller, Invocation)]
    given = [value for call in calls for argument in call.all("args") for value in tracer.origins(argument["value"])]
    is_shared = any(given.count(box) != 1 for box in lists if not function.contains(box.node))
    return is_shared and not len(calls) == len(callers) == 1
