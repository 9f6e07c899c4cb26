"""Plans each subject, gives up on whatever the other plans do not bear out, and repeats until all agree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Generic, TypeVar

from migrator.edit.model import Edit, Layer, Splice
from migrator.engine.call_plan import Lessons, Plan
from migrator.rule import Hold
from migrator.rule.facts import Fact

S = TypeVar("S", bound=Hashable)
P = TypeVar("P", bound=Plan)


class Planner(Generic[S, P]):
    """A subject is a Chat call, the reads of a Response, or a flaw in Responses code."""

    def __init__(self, plan_one: Callable[[S, Lessons], P], facts: Set[Fact] = frozenset()) -> None:
        self.lessons = Lessons()
        self._plan_one, self._facts = plan_one, facts
        self._plans: dict[S, P] = {}
        self._held: set[S] = set()

    def plan(self, subjects: Iterable[S], others: Callable[[], Iterable[S]] = list) -> dict[S, P]:
        """Take on more subjects, and give all plans so far. `others` are taken on too before a need counts as unmet."""
        self._take_on(subjects)
        while True:
            while outdated := self.lessons.outdated - self._held:
                for subject in (subject for subject in list(self._plans) if subject in outdated):
                    self._make(subject)
            unmet = self._unmet()
            if unmet and self._take_on(others()):
                continue
            learnt = self.lessons.learnt
            for given_up, hold in unmet:
                self.lessons.give_up(given_up, hold)
            if learnt == self.lessons.learnt:
                return self._plans

    def _take_on(self, subjects: Iterable[S]) -> bool:
        new = [subject for subject in dict.fromkeys(subjects) if subject not in self._plans]
        for subject in new:
            self._make(subject)
        return bool(new)

    def _make(self, subject: S) -> None:
        self.lessons.outdated.discard(subject)
        plan = self._plans[subject] = self._plan_one(subject, self.lessons)
        if plan.holds and subject not in self.lessons.outdated:
            self._held.add(subject)

    def _unmet(self) -> Sequence[tuple[Hashable, Hold]]:
        live = {subject: plan for subject, plan in self._plans.items() if not plan.holds}
        provided = set(self._facts).union(*(plan.provides for plan in live.values()))
        needs = (need for plan in live.values() for need in plan.needs)
        unmet = [(need.subject, need.hold) for need in needs if (need.fact in provided) == need.is_denial]
        return unmet or clashes({subject: plan.edits for subject, plan in live.items()})


def clashes(edits: Mapping[S, Sequence[Edit]]) -> list[tuple[S, Hold]]:
    """Those who would rewrite the same code in different ways."""
    wishes: dict[Hashable, dict[S, Splice]] = defaultdict(dict)
    for owner, own in edits.items():
        for edit in own:
            if isinstance(edit, Splice) and edit.layer <= Layer.CONVERT:
                wishes[edit.start, edit.end, edit.layer, edit.anchor][owner] = edit
    reason = "Several calls share this code, and need it rewritten in different ways."
    return [
        (owner, Hold(edit.anchor, reason, "Give each its own copy.", can_bridge=True))
        for wished in wishes.values()
        if len({edit.parts for edit in wished.values()}) > 1
        for owner, edit in wished.items()
    ]
