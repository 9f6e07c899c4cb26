"""Finds all that holds each call, and the options that free it, by planning the held calls again with those options."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from migrator.calls.request import Requests
from migrator.engine.call_plan import CallPlan, Lessons
from migrator.engine.ignores import Ignores
from migrator.engine.migration import Migration
from migrator.engine.planning import plan_call
from migrator.model.options import Option
from migrator.model.results import Way
from migrator.syntax.tree import Node

Options = frozenset[Option]
Held = dict[Node, list[CallPlan]]  # one call may be made on several clients


class Advice(NamedTuple):
    further_plans: list[CallPlan]  # they show the holds that lie behind the first
    plain_way: Way
    bridged_way: Way


def advise(plans: list[CallPlan], requests: Requests) -> dict[CallPlan, Advice]:
    """Whether the bridge is worth its lines depends on the whole project, so each call gets a way with and without."""
    trials = _Trials(requests, plans)
    plain, bridged = trials.ways(may_bridge=False), trials.ways(may_bridge=True)
    advice = {}
    for plan in plans:
        call = plan.request.node
        tried = trials.plans_of(call)
        thorough = [] if call in plain else [plan_call(tried[-1].request, Lessons(), is_thorough=True)]
        advice[plan] = Advice([*thorough, *tried], plain.get(call, ()), bridged.get(call, ()))
    return advice


class _Trials:
    """The planner's answer for each set of options."""

    def __init__(self, requests: Requests, held: list[CallPlan]) -> None:
        self._requests, self._calls = requests, _held(held)
        self._results: dict[Options, Held] = {frozenset(): self._calls}
        self._bridged_over: set[tuple[Node, Option | None]] = set()

    def plans_of(self, call: Node) -> list[CallPlan]:
        return [plan for held in self._results.values() for plan in held.get(call, [])]

    def ways(self, *, may_bridge: bool) -> dict[Node, Way]:
        """For each call that options free, the steps up to the one from which on it is free."""
        steps = Option.ordered(self._useful(may_bridge))
        ways: dict[Node, Way] = {}
        for number in range(1, len(steps) + 1):
            held = self._held_with(frozenset(steps[:number]))
            ways = {call: ways.get(call, steps[:number]) for call in self._calls if call not in held}
        return ways

    def _useful(self, may_bridge: bool) -> Options:
        """Takes the first option that a held call asks for, until none does. A call that stays has no say."""
        staying: set[Node] = set()
        while True:
            options: Options = frozenset()
            asking: set[Node] = set()
            while True:
                held = self._held_with(options)
                plans = (plan for call in held.keys() - staying for plan in held[call])
                asked = [(option, plan) for plan in plans for option in _asked(plan, options, may_bridge)]
                if not (wanted := {option for option, _ in asked} - options):
                    break
                first = Option.ordered(wanted)[0]
                options |= {first}
                asking.update(plan.request.node for option, plan in asked if option is first)
            if asking.isdisjoint(held):
                return options
            staying.update(held)

    def _held_with(self, options: Options) -> Held:
        if options not in self._results:
            calls = self._calls.keys() - set(self._known_to_be_free(options))
            requests = self._vouching if Option.ASSUME_RESPONSES in options else self._requests
            with requests.trying(options):
                found = requests.chat_calls_in(dict.fromkeys(call.module.path for call in self._calls))
                plans = Migration(requests, Ignores()).plan_calls([one for one in found if one.node in calls])
            self._results[options] = _held(plans)
            self._bridged_over |= {(plan.request.node, hold.option) for plan in plans for hold in plan.bridged_over}
        return self._results[options]

    def _known_to_be_free(self, options: Options) -> Iterator[Node]:
        """A call that is free with one option less stays free, unless that option takes it off the bridge."""
        for option in options - {Option.ASSUME_RESPONSES, Option.UPGRADE_AZURE}:
            held = self._results.get(options - {option}, self._calls)
            yield from (call for call in self._calls if call not in held and (call, option) not in self._bridged_over)

    @cached_property
    def _vouching(self) -> Requests:
        """In a large library this option makes traces go further. Anywhere else, those made so far still hold."""
        workspace = self._requests.tracer.workspace
        if not any(workspace.layout.is_near_large_library(call.module.path) for call in self._calls):
            return self._requests
        with self._requests.trying([Option.ASSUME_RESPONSES]):
            return Requests.of(workspace)


def _held(plans: list[CallPlan]) -> Held:
    held: Held = {}
    for plan in plans:
        if plan.holds:
            held.setdefault(plan.request.node, []).append(plan)
    return held


def _asked(plan: CallPlan, options: Options, may_bridge: bool) -> Iterator[Option]:
    holds = plan.holds
    if Option.BRIDGE in options or plan.request.settings.bridge:
        # Nothing need be given up for a hold that the bridge lifts.
        holds = [hold for hold in holds if hold.option and not hold.can_bridge] or holds
    elif may_bridge and any(hold.can_bridge for hold in holds):
        yield Option.BRIDGE
    yield from (hold.option for hold in holds if hold.option)
