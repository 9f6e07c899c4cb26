"""Drafts every call, gives up on whatever another draft does not bear out, and repeats until all agree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from migrator.calls.prefilter import CHAT_SIGNS
from migrator.calls.request import Requests
from migrator.edit.model import Edit, Layer, Splice
from migrator.engine.call_plan import Blocked, CallPlan, Lessons, adapters_in
from migrator.engine.ignores import Ignores
from migrator.engine.planning import draft_call
from migrator.model.results import Blocker
from migrator.project.files import OUTSIDE_THE_PATHS
from migrator.project.root import display
from migrator.rule import Hold, Request, Rule
from migrator.rule.registry import rule_named
from migrator.syntax.tree import Node


class Planner:
    def __init__(self, requests: Requests, ignores: Ignores) -> None:
        self.requests, self.sdk, self.ignores = requests, requests.sdk, ignores
        self.lessons = Lessons()
        self.pinned: dict[Request, Blocker] = {}  # held by a requirements file
        self._drafts: dict[Request, CallPlan] = {}
        self._held: set[Request] = set()

    def plan(self, paths: Sequence[Path] = ()) -> list[CallPlan]:
        """Take on the Chat calls of some more files, and give the drafts of all calls so far."""
        self._take_on(self.requests.chat_calls_in(paths))
        while True:
            while outdated := self.lessons.outdated - self._held:
                for request in (request for request in list(self._drafts) if request in outdated):
                    self._draft(request)
            unmet = _unmet([draft for draft in self._drafts.values() if not draft.blocks])
            # Other calls matter only if a flow turns out to reach them.
            if unmet and self._take_on(self._calls_met()):
                continue
            learnt = self.lessons.learnt
            for subject, blocked in unmet:
                self.lessons.give_up(subject, blocked)
            if learnt == self.lessons.learnt:
                return self._within_paths(list(self._drafts.values()))

    def _take_on(self, calls: Iterable[Request]) -> bool:
        new = [call for call in dict.fromkeys(calls) if call not in self._drafts]
        for call in new:
            self._draft(call)
        return bool(new)

    def _calls_met(self) -> list[Request]:
        """A flow that another call shares leads to that call's file, so those of the files opened are enough."""
        workspace = self.requests.tracer.workspace
        opened = workspace.footprint.files
        return self.requests.chat_calls_in([path for path in workspace.showing(CHAT_SIGNS.items()) if path in opened])

    def hold(self, request: Request, node: Node, reason: str, way_forward: str) -> None:
        self.lessons.give_up(request, Blocked(rule_named("chat-call"), Hold(node, reason, way_forward)))

    def _draft(self, request: Request) -> None:
        self.lessons.outdated.discard(request)
        draft = self._drafts[request] = draft_call(request, self.lessons)
        if request in self.lessons.outdated:  # it has just changed its own mind
            return
        for rule, node in [(rule_named("chat-call"), request.node), *((r, w.node) for r, w in draft.rewrites)]:
            if why := self._switched_off(request, rule, node):
                draft.blocks.insert(0, Blocked(rule, Hold(node, *why)))
        for edit in draft.edits:
            if (
                request.settings.adapters
                and not self.requests.settings_at(edit.anchor).adapters
                and adapters_in([edit])
            ):
                hold = Hold(edit.anchor, "This needs an adapter, and this file's settings allow none.", "Allow them.")
                draft.blocks.append(Blocked(rule_named("chat-call"), hold))
        paths = dict.fromkeys(edit.anchor.module.path for edit in draft.edits) if not draft.blocks else {}
        if blocker := next(filter(None, (self.sdk.obstacle(path, draft.floor) for path in paths)), None):
            self.pinned[request] = blocker
            draft.blocks.append(Blocked(rule_named(blocker.code), Hold(request.node, blocker.reason, "")))
        if draft.blocks:
            self._held.add(request)

    def _switched_off(self, request: Request, rule: Rule, node: Node) -> tuple[str, str] | None:
        if self.ignores.silence(node, rule.code):
            return "A `migrate-ignore` comment keeps this line as it is.", "Remove the comment."
        if not self.requests.settings_at(node).enables(rule.code, node.module.path):
            return f"The rule {rule.code} is switched off for this file.", "Select it in the settings."
        return None

    def _within_paths(self, drafts: list[CallPlan]) -> list[CallPlan]:
        """Holding a whole flow changes no other, so what is written never depends on the paths given."""
        project = self.requests.tracer.workspace.project
        held: dict[CallPlan, CallPlan] = {}
        for flow in _flows([draft for draft in drafts if not draft.blocks]):
            anchors = {edit.anchor.module.path: edit.anchor for draft in flow[::-1] for edit in draft.edits[::-1]}
            if barriers := {path: barrier for path in sorted(anchors) if (barrier := project.barrier(path))}:
                # Adding paths is no way forward while anything else stands in the way.
                path = min(barriers, key=lambda path: barriers[path] == OUTSIDE_THE_PATHS)
                reason, way_forward = barriers[path]
                if barriers[path] == OUTSIDE_THE_PATHS:
                    way_forward = f"Add {' '.join(map(display, barriers))}."
                hold = Hold(anchors[path], f"This must change too, but is {reason}.", way_forward)
                blocked = Blocked(rule_named("chat-call"), hold)
                held |= {draft: replace(draft, blocks=[blocked]) for draft in flow}
        return [held.get(draft, draft) for draft in drafts]


def _unmet(live: list[CallPlan]) -> list[tuple[Hashable, Blocked]]:
    provided = set().union(*(draft.provides for draft in live))
    needs = (need for draft in live for need in draft.needs)
    return [(need.subject, need.blocked) for need in needs if (need.fact in provided) == need.is_denial] or _clashes(
        live
    )


def _clashes(live: list[CallPlan]) -> list[tuple[Hashable, Blocked]]:
    """Code that several calls share, and that they would rewrite in different ways."""
    wishes: dict[Hashable, dict[Request, Splice]] = defaultdict(dict)
    for draft in live:
        for edit in draft.edits:
            if isinstance(edit, Splice) and edit.layer <= Layer.CONVERT:
                wishes[edit.anchor.module, edit.start, edit.end, edit.layer, edit.anchor][draft.request] = edit
    reason = "Several calls share this code, and need it rewritten in different ways."
    return [
        (request, Blocked(rule_named("chat-call"), Hold(edit.anchor, reason, "Give each its own copy.", True)))
        for wished in wishes.values()
        if len({edit.parts for edit in wished.values()}) > 1
        for request, edit in wished.items()
    ]


def _flows(live: list[CallPlan]) -> list[list[CallPlan]]:
    """The drafts in groups that share an edit or rely on one another."""
    needed = {need.fact for draft in live for need in draft.needs if not need.is_denial}
    ties: dict[CallPlan, list[Hashable | Edit]] = {
        draft: [*draft.edits, *(draft.provides & needed), *(need.fact for need in draft.needs if not need.is_denial)]
        for draft in live
    }
    tied = defaultdict(list)
    for draft, keys in ties.items():
        for key in keys:
            tied[key].append(draft)
    flows, seen = [], set()
    for first in live:
        flow = [first] if first not in seen else []
        seen.add(first)
        for draft in flow:
            for other in (other for key in ties[draft] for other in tied.pop(key, []) if other not in seen):
                seen.add(other)
                flow.append(other)
        flows += [flow] if flow else []
    return flows
