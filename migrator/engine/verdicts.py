"""Decides which repairs are made, and turns what the rules said into findings."""

from __future__ import annotations

from collections import defaultdict

from msgspec import Struct, field

from migrator.calls.request import Request, Requests
from migrator.edit.model import Edit, Layer, Splice
from migrator.engine.call_plan import adapters_in
from migrator.engine.ignores import Ignores
from migrator.model.results import Blocker, Finding, Outcome, Severity
from migrator.project.root import display
from migrator.rule import Hold, Repair, Rule
from migrator.rule.generated import is_generated
from migrator.syntax.module import place_of
from migrator.syntax.tree import Node


class Flaw(Struct, eq=False):
    """One finding. Each call that it concerns has its own say in how to repair it."""

    rule: Rule
    node: Node
    message: str
    remedy: str
    is_silenced: bool
    repairs: list[Repair] = field(default_factory=list)
    requests: list[Request | None] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    obstacle: Hold | None = None
    is_converted: bool = False
    is_dropped: bool = False  # another repair takes this code away

    def hold(self, obstacle: Hold | None) -> None:
        self.edits, self.is_converted, self.obstacle = [], False, self.obstacle or obstacle


class Verdicts:
    def __init__(self, requests: Requests, ignores: Ignores) -> None:
        self.settings_at, self.ignores = requests.settings_at, ignores
        self.project = requests.tracer.workspace.project
        self.flaws: dict[tuple[Node, Rule, str], Flaw] = {}

    def add(self, rule: Rule, step: Hold | Repair, request: Request | None) -> None:
        if is_generated(step.node):
            return
        message, remedy = (step.reason, step.way_forward) if isinstance(step, Hold) else (step.message, step.remedy)
        flaw = Flaw(rule, step.node, message, remedy, self._is_off(rule, step.node))
        flaw = self.flaws.setdefault((step.node, rule, message if isinstance(step, Repair) else ""), flaw)
        flaw.requests.append(request)
        flaw.repairs += [step] if isinstance(step, Repair) else []

    def settle(self) -> tuple[list[Finding], list[Edit]]:
        flaws = list(self.flaws.values())
        for flaw in flaws:
            self._choose(flaw)
        while _hold_one_that_depends(flaws):
            pass
        _mark_dropped(flaws)
        edits = dict.fromkeys(edit for flaw in flaws for edit in flaw.edits)
        return [_finding(flaw) for flaw in flaws if not flaw.is_silenced], list(edits)

    def _is_off(self, rule: Rule, node: Node) -> bool:
        return self.ignores.silence(node, rule.code) or not self.settings_at(node).enables(rule.code, node.module.path)

    def _choose(self, flaw: Flaw) -> None:
        repairs = flaw.repairs
        flaw.obstacle = next((repair.obstacle for repair in repairs if repair.obstacle), None)
        conversions = [repair.conversion for repair in repairs if repair.conversion]
        if not flaw.obstacle and all(repair.edits for repair in repairs):
            flaw.edits = [edit for repair in repairs for edit in repair.edits]
        elif (
            repairs
            and len(conversions) == len(repairs)
            and all(self.settings_at(one.anchor).adapters for one in conversions)
        ):
            flaw.edits, flaw.is_converted = conversions, True
        if flaw.is_silenced:
            flaw.hold(Hold(flaw.node, "This finding is silenced, and the two must change together"))
        for node in [flaw.node, *(edit.anchor for edit in flaw.edits)] if flaw.edits else ():
            if barrier := self.project.barrier(node.module.path):
                flaw.hold(Hold(node, f"{display(node.module.path)} must change too, but is {barrier.reason}"))
            elif self._is_off(flaw.rule, node):
                flaw.hold(Hold(node, "This must change too, but the rule is silenced here"))


def _hold_one_that_depends(flaws: list[Flaw]) -> bool:
    """Hold a repair that cannot be made without a held one, or beside another. False if there is none."""
    held = [flaw for flaw in flaws if not flaw.edits and flaw.rule.severity is Severity.ERROR]
    refused = {edit: flaw for flaw in held for repair in flaw.repairs for edit in repair.edits}
    # Nothing behind an adapter is checked again, so a conversion must not hide an error that stays.
    dropped = _dropped(held, flaws)
    broken = {request: flaw for flaw in held if flaw not in dropped for request in flaw.requests}
    wishes = defaultdict(set)
    for edit in (
        edit for flaw in flaws for edit in flaw.edits if isinstance(edit, Splice) and edit.layer is Layer.REPLACE
    ):
        wishes[edit.anchor.module, edit.start, edit.end].add(edit)
    clashing = {edit for wished in wishes.values() if len(wished) > 1 for edit in wished}
    for flaw in (flaw for flaw in flaws if flaw.edits):
        causes = [refused[edit] for edit in flaw.edits if edit in refused]
        causes += [broken[request] for request in flaw.requests if flaw.is_converted and request in broken]
        if causes:
            flaw.hold(causes[0].obstacle or Hold(causes[0].node, "This must be mended first"))
        elif not clashing.isdisjoint(flaw.edits):
            flaw.hold(Hold(flaw.node, "Several repairs would rewrite this in different ways"))
        if not flaw.edits:
            return True
    return False


def _dropped(held: list[Flaw], flaws: list[Flaw]) -> list[Flaw]:
    splices = [edit for flaw in flaws for edit in flaw.edits if isinstance(edit, Splice)]
    return [f for f in held if any(edit.anchor.module is f.node.module and edit.drops(f.node) for edit in splices)]


def _mark_dropped(flaws: list[Flaw]) -> None:
    for flaw in _dropped([flaw for flaw in flaws if flaw.repairs and not flaw.edits], flaws):
        flaw.is_dropped = True


def _finding(flaw: Flaw) -> Finding:
    rule, remedy, blocker, outcome = flaw.rule, flaw.remedy, None, Outcome.HELD
    if flaw.edits or flaw.is_dropped:
        adapters = adapters_in(flaw.edits)
        outcome = Outcome.ADAPTED if adapters else Outcome.NATIVE
        remedy = f"convert it at the call with `{adapters[0]}`" if flaw.is_converted else remedy
    elif flaw.repairs:
        remedy = _sentence(remedy)
        if flaw.obstacle:
            blocker = Blocker(place_of(flaw.obstacle.node), rule.code, _sentence(flaw.obstacle.reason), remedy)
    return Finding(place_of(flaw.node), rule.code, rule.name, rule.severity, flaw.message, outcome, remedy, blocker)


def _sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:].rstrip('.')}."
