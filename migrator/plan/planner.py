"""Drafts every call, gives up on whatever another draft does not bear out, and repeats until all agree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path

from migrator.api.request import Requests
from migrator.discover.root import display
from migrator.edit.model import Edit, Splice
from migrator.index.tree import Node
from migrator.plan.draft import Blocked, Draft, Lessons
from migrator.plan.drafting import draft_call
from migrator.plan.ignores import Ignores
from migrator.results import Blocker
from migrator.rule import Hold, Request, Rule
from migrator.rulebook import rule_named


class Planner:
    def __init__(self, requests: Requests, ignores: Ignores, calls: list[Request]) -> None:
        self.requests, self.sdk, self.ignores = requests, requests.sdk, ignores
        self.calls = calls
        self.lessons = Lessons()
        self.pinned: dict[Request, Blocker] = {}  # held by a requirements file
        self.held: dict[Request, Draft] = {}

    def plan(self) -> list[Draft]:
        while True:
            learnt = self.lessons.learnt
            drafts = [self.held.get(request) or self._draft(request) for request in self.calls]
            if learnt != self.lessons.learnt:
                continue
            live = [draft for draft in drafts if not draft.blocks]
            unmet = _unmet(live)
            # Calls outside the paths given matter only if a flow turns out to reach them.
            near = {blocked.hold.node.module.path for _, blocked in unmet}
            if more := [
                call for path in sorted(near) for call in self.requests.chat_calls(path) if call not in self.calls
            ]:
                self.calls = [*self.calls, *dict.fromkeys(more)]
                continue
            for subject, blocked in unmet:
                self.lessons.give_up(subject, blocked)
            if learnt == self.lessons.learnt:
                for flow in _flows(live):
                    self._keep_within_paths(flow)
                return drafts

    def hold(self, request: Request, node: Node, reason: str, way_forward: str) -> None:
        self.lessons.give_up(request, Blocked(rule_named("chat-call"), Hold(node, reason, way_forward)))

    def _draft(self, request: Request) -> Draft:
        learnt = self.lessons.learnt
        draft = draft_call(request, self.lessons)
        if learnt != self.lessons.learnt:  # it has just changed its own mind
            return draft
        for rule, node in [(rule_named("chat-call"), request.node), *((r, w.node) for r, w in draft.rewrites)]:
            if why := self._switched_off(request, rule, node):
                draft.blocks.insert(0, Blocked(rule, Hold(node, *why)))
        paths = dict.fromkeys(edit.anchor.module.path for edit in draft.edits) if not draft.blocks else {}
        if blocker := next(filter(None, (self.sdk.obstacle(path, draft.floor) for path in paths)), None):
            self.pinned[request] = blocker
            draft.blocks.append(Blocked(rule_named(blocker.code), Hold(request.node, blocker.reason, "")))
        if draft.blocks:
            self.held[request] = draft
        return draft

    def _switched_off(self, request: Request, rule: Rule, node: Node) -> tuple[str, str] | None:
        if self.ignores.silence(node, rule.code):
            return "A `migrate-ignore` comment keeps this line as it is.", "Remove the comment."
        if not request.settings.enables(rule.code, node.module.path):
            return f"The rule {rule.code} is switched off for this file.", "Select it in the settings."
        return None

    def _keep_within_paths(self, flow: list[Draft]) -> None:
        """Holding a whole flow changes no other, so what is written never depends on the paths given."""
        project = flow[0].request.tracer.workspace.project
        outside: dict[Path, Node] = {}
        for node in (edit.anchor for draft in flow for edit in draft.edits):
            if not project.covers(node.module.path):
                outside.setdefault(node.module.path, node)
        if outside:
            names = " ".join(display(path) for path in sorted(outside))
            hold = Hold(outside[min(outside)], "This must change too, but is outside the paths given.", f"Add {names}.")
            for draft in flow:
                draft.blocks.append(Blocked(rule_named("chat-call"), hold))


def _unmet(live: list[Draft]) -> list[tuple[Hashable, Blocked]]:
    provided = set().union(*(draft.provides for draft in live))
    needs = (need for draft in live for need in draft.needs)
    return [(need.subject, need.blocked) for need in needs if (need.fact in provided) == need.is_denial] or _clashes(
        live
    )


def _clashes(live: list[Draft]) -> list[tuple[Hashable, Blocked]]:
    """Code that several calls share, and that they would rewrite in different ways."""
    wishes: dict[Hashable, dict[Request, Splice]] = defaultdict(dict)
    for draft in live:
        for edit in draft.edits:
            if isinstance(edit, Splice) and edit.layer < 2:
                wishes[edit.anchor.module, edit.start, edit.end, edit.layer, edit.anchor][draft.request] = edit
    reason = "Several calls share this code, and need it rewritten in different ways."
    return [
        (request, Blocked(rule_named("chat-call"), Hold(edit.anchor, reason, "Give each its own copy.", True)))
        for wished in wishes.values()
        if len({edit.parts for edit in wished.values()}) > 1
        for request, edit in wished.items()
    ]


def _flows(live: list[Draft]) -> list[list[Draft]]:
    """The drafts in groups that share an edit or rely on one another."""
    needed = {need.fact for draft in live for need in draft.needs if not need.is_denial}
    ties: dict[Draft, list[Hashable | Edit]] = {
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
