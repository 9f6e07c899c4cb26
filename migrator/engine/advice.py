"""Finds all that holds each call, and the options that free it, by planning the held calls again with those options."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from migrator.calls.request import Request, Requests
from migrator.engine.call_plan import CallPlan, Lessons
from migrator.engine.ignores import Ignores
from migrator.engine.migration import Migration
from migrator.engine.planning import plan_call
from migrator.model.options import Option
from migrator.model.results import Way
from migrator.rule import Hold

Options = frozenset[Option]
Held = dict[Request, CallPlan]


class Advice(NamedTuple):
    further_plans: list[CallPlan]  # they show the holds that lie behind the first
    plain_way: Way
    bridged_way: Way


def advise(plans: list[CallPlan], requests: Requests) -> dict[CallPlan, Advice]:
    """Whether the bridge is worth its lines depends on the whole project, so each call gets a way with and without."""
    held = {plan.request: plan for plan in plans}
    trials = _Trials(requests, held)
    plain, bridged = trials.ways(may_bridge=False), trials.ways(may_bridge=True)
    advice = {}
    for call, plan in held.items():
        thorough = [] if call in plain else [plan_call(call, Lessons(), is_thorough=True)]
        advice[plan] = Advice([*thorough, *trials.plans_of(call)], plain.get(call, ()), bridged.get(call, ()))
    return advice


class _Trials:
    """The planner's answer for each set of options. The trees and traces are the same for all."""

    def __init__(self, requests: Requests, held: Held) -> None:
        self._requests, self._calls = requests, list(held)
        self._results: dict[Options, Held] = {frozenset(): held}

    def plans_of(self, call: Request) -> list[CallPlan]:
        return [held[call] for held in self._results.values() if call in held]

    def ways(self, *, may_bridge: bool) -> dict[Request, Way]:
        """For each call that options free, the steps up to the one from which on it is free."""
        steps = Option.ordered(self._useful(may_bridge))
        ways: dict[Request, Way] = {}
        for number in range(1, len(steps) + 1):
            held = {call.node for call in self._held_with(steps[:number])}  # one call may be made on several clients
            ways = {call: ways.get(call, steps[:number]) for call in self._calls if call.node not in held}
        return ways

    def _useful(self, may_bridge: bool) -> Options:
        """Takes the first option that a held call asks for, until none does. A call that stays has no say."""
        staying: set[Request] = set()
        while True:
            options: Options = frozenset()
            asking: set[Request] = set()
            while True:
                held = self._held_with(options)
                asked = {call: set(_asked(held[call], options, may_bridge)) for call in held if call not in staying}
                if not (wanted := set().union(*asked.values()) - options):
                    break
                first = Option.ordered(wanted)[0]
                options |= {first}
                asking |= {call for call in asked if first in asked[call]}
            if asking.isdisjoint(held):
                return options
            staying.update(held)

    def _held_with(self, options: Iterable[Option]) -> Held:
        key = frozenset(options)
        if key not in self._results:
            with self._requests.trying(key):
                plans = Migration(self._requests, Ignores()).plan_calls(self._calls)
            self._results[key] = {plan.request: plan for plan in plans if plan.holds}
        return self._results[key]


def _asked(plan: CallPlan, options: Options, may_bridge: bool) -> Iterator[Option]:
    holds: list[Hold] = plan.holds
    if Option.BRIDGE in options or plan.request.settings.bridge:
        # Nothing need be given up for a hold that the bridge lifts.
        holds = [hold for hold in holds if hold.option and not hold.can_bridge] or holds
    elif may_bridge and any(hold.can_bridge for hold in holds):
        yield Option.BRIDGE
    yield from (hold.option for hold in holds if hold.option)
