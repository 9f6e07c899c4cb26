"""The plans for the Chat calls of some files, within what the settings, the paths and the requirements allow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from migrator.calls.prefilter import CHAT_SIGNS
from migrator.calls.request import Requests
from migrator.engine.call_plan import CallPlan, Lessons, adapters_in
from migrator.engine.ignores import Ignores
from migrator.engine.planner import Planner
from migrator.engine.planning import plan_call
from migrator.project.files import OUTSIDE_THE_PATHS
from migrator.project.root import display
from migrator.rule import Hold, Request
from migrator.rule.registry import rule_named


class Migration:
    def __init__(self, requests: Requests, ignores: Ignores) -> None:
        self.requests, self.ignores = requests, ignores
        self._planner = Planner(self._plan_call)

    def plan(self, paths: Sequence[Path] = ()) -> list[CallPlan]:
        """Take on the Chat calls of some more files, and give the plans of all calls so far."""
        return self.plan_calls(self.requests.chat_calls_in(paths))

    def plan_calls(self, calls: Sequence[Request]) -> list[CallPlan]:
        plans = self._planner.plan(calls, self._calls_met)
        return self._within_paths(list(plans.values()))

    def hold(self, request: Request, hold: Hold) -> None:
        self._planner.lessons.give_up(request, hold)

    def _calls_met(self) -> list[Request]:
        """A flow that another call shares leads to that call's file, so those of the files opened are enough."""
        workspace = self.requests.tracer.workspace
        opened = workspace.footprint.files
        return self.requests.chat_calls_in([path for path in workspace.showing(CHAT_SIGNS.items()) if path in opened])

    def _plan_call(self, request: Request, lessons: Lessons) -> CallPlan:
        plan = plan_call(request, lessons)
        if request in lessons.outdated:  # it has just changed its own mind
            return plan
        plan.holds[:0] = reversed(list(self._switched_off(plan)))
        for edit in plan.edits:
            if (
                request.settings.adapters
                and not self.requests.settings_at(edit.anchor).adapters
                and adapters_in([edit])
            ):
                reason = "This needs an adapter, and this file's settings allow none."
                plan.holds.append(Hold(edit.anchor, reason, "Set `adapters = true` for this file."))
        for path in dict.fromkeys(edit.anchor.module.path for edit in plan.edits):
            if not plan.holds and (pin := self.requests.sdk.obstacle(path, plan.floor)):
                plan.pin = pin
                plan.holds.append(Hold(request.node, pin.reason, rule=pin.code, option=pin.option))
        return plan

    def _switched_off(self, plan: CallPlan) -> Iterator[Hold]:
        places = [(rule_named("chat-call"), plan.request.node), *((rule, one.node) for rule, one in plan.rewrites)]
        for rule, node in places:
            if self.ignores.silence(node, rule.code):
                reason = "A `migrate-ignore` comment keeps this line as it is."
                yield Hold(node, reason, "Remove the comment.", rule=rule.name)
            elif not self.requests.settings_at(node).enables(rule.code, node.module.path):
                reason = f"The rule {rule.code} is switched off for this file."
                yield Hold(node, reason, "Select it in the settings.", rule=rule.name)

    def _within_paths(self, plans: list[CallPlan]) -> list[CallPlan]:
        """Holding a whole flow changes no other, so what is written never depends on the paths given."""
        project = self.requests.tracer.workspace.project
        held: dict[CallPlan, CallPlan] = {}
        for flow in _flows([plan for plan in plans if not plan.holds]):
            anchors = {edit.anchor.module.path: edit.anchor for plan in flow[::-1] for edit in plan.edits[::-1]}
            if barriers := {path: barrier for path in sorted(anchors) if (barrier := project.barrier(path))}:
                # Adding paths is no way forward while anything else stands in the way.
                path = min(barriers, key=lambda path: barriers[path] == OUTSIDE_THE_PATHS)
                reason, way_forward = barriers[path]
                if barriers[path] == OUTSIDE_THE_PATHS:
                    way_forward = f"Add {' '.join(map(display, barriers))}."
                hold = Hold(anchors[path], f"This must change too, but is {reason}.", way_forward)
                held |= {plan: replace(plan, holds=[hold]) for plan in flow}
        return [held.get(plan, plan) for plan in plans]


def _flows(live: list[CallPlan]) -> Iterator[list[CallPlan]]:
    """The plans in groups that share an edit or rely on one another."""
    needed = {need.fact for plan in live for need in plan.needs if not need.is_denial}
    ties: dict[CallPlan, list[Hashable]] = {
        plan: [*plan.edits, *(plan.provides & needed), *(need.fact for need in plan.needs if not need.is_denial)]
        for plan in live
    }
    tied = defaultdict(list)
    for plan, keys in ties.items():
        for key in keys:
            tied[key].append(plan)
    seen = set()
    for first in live:
        if first in seen:
            continue
        flow = [first]
        seen.add(first)
        for plan in flow:
            for other in (other for key in ties[plan] for other in tied.pop(key, []) if other not in seen):
                seen.add(other)
                flow.append(other)
        yield flow
