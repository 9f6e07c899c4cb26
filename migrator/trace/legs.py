"""Picks out some of a value's uses, without a look at each for every value that shares a container.

A hundred messages that are appended to one history all go the same way from there. So a value's way is cut into legs
at each variable or field that has many readers, and what a test picks from a leg is remembered.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from migrator.syntax.tree import Node
from migrator.trace.forward import TOO_FAR, Leg, Stops, walk
from migrator.trace.solver import bounded, query, remembered
from migrator.trace.values import TOO_WIDE, How, Use

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_MOST_LEGS = 20

Test = Callable[["Tracer", Use], object]


def uses_where(tracer: Tracer, test: Test, start: Node, stops: Stops) -> Iterator[Use]:
    """`test` and `stops` are remembered by identity, so they may not be made anew for each call."""
    # Outside a trace, the test gets whole answers to whatever it asks.
    picked_once = _picked_for_good if tracer.solver.is_idle else _picked_so_far
    legs: list[Leg] = [(start, ())]
    for leg in legs:
        for found in (_picked if leg is legs[0] else picked_once)(tracer, test, leg, stops):
            if isinstance(found, Use):
                yield found
            elif found not in legs and len(legs) < _MOST_LEGS:
                legs.append(found)
            elif found not in legs and test(tracer, lost := Use(found[0], found[1][:1], How.LOST, TOO_FAR)):
                yield lost


@bounded(lambda leg, stops: Use(leg[0], leg[1], How.LOST, TOO_WIDE))
def _along(tracer: Tracer, leg: Leg, stops: Stops) -> Iterator[Use | Leg]:
    """The uses on it, and the legs that follow."""
    following: list[Leg] = []
    yield from walk(tracer, *leg, stops, following)
    yield from following


def _picked(tracer: Tracer, test: Test, leg: Leg, stops: Stops) -> Iterator[Use | Leg]:
    return (found for found in _along(tracer, leg, stops) if not isinstance(found, Use) or test(tracer, found))


_picked_so_far, _picked_for_good = query(_picked), remembered(_picked)
