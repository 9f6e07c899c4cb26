"""Plans the repairs of Responses code, and turns what the rules said into findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import field

from migrator.calls.request import Request, Requests
from migrator.edit.model import Edit, Splice
from migrator.engine.call_plan import Lessons, Need, Plan, adapters_in
from migrator.engine.harmless import fallback_for, is_harmless
from migrator.engine.ignores import Ignores
from migrator.engine.lost_effects import lost_effects
from migrator.engine.planner import Planner, clashes
from migrator.model.results import Blocker, Finding, Outcome, Severity
from migrator.project.root import display
from migrator.rule import Hold, Repair, Rewrite, Rule
from migrator.rule.facts import Fact
from migrator.rule.generated import is_generated
from migrator.syntax.module import place_of
from migrator.syntax.tree import Node


class Flaw(Plan, eq=False):
    """One finding, and the plan to repair it. Each call that it concerns has its own say in how."""

    rule: Rule
    node: Node
    message: str
    remedy: str
    is_silenced: bool
    repairs: list[Repair] = field(default_factory=list)
    requests: set[Request | None] = field(default_factory=set)
    obstacle: Hold | None = None  # why its own edits cannot be made
    is_converted: bool = False
    is_warning: bool = False  # though its rule is an error

    @property
    def is_repaired(self) -> bool:
        return bool(self.edits) and not self.holds


class _Repaired(Fact, frozen=True):
    flaw: Flaw


class _Gone(Fact, frozen=True):
    """The flaw is repaired, or another repair takes its code away."""

    flaw: Flaw


class Verdicts:
    def __init__(self, requests: Requests, ignores: Ignores) -> None:
        self.settings_at, self.ignores, self.tracer = requests.settings_at, ignores, requests.tracer
        self.flaws: dict[tuple[Node, Rule, str], Flaw] = {}

    def add(self, rule: Rule, step: Hold | Repair, request: Request | None) -> None:
        if is_generated(step.node) or is_harmless(self.tracer, step.node, request):
            return
        message, remedy = (step.reason, step.way_forward) if isinstance(step, Hold) else (step.message, step.remedy)
        flaw = Flaw(rule, step.node, message, remedy, self._is_off(rule, step.node))
        flaw.is_warning = isinstance(step, Hold) and step.is_warning
        flaw = self.flaws.setdefault((step.node, rule, message if isinstance(step, Repair) else ""), flaw)
        flaw.requests.add(request)
        if isinstance(step, Repair):
            flaw.repairs.append(step)

    def settle(self) -> tuple[list[Finding], list[Edit]]:
        flaws = list(self.flaws.values())
        for flaw in flaws:
            self._choose(flaw)
        _tie([flaw for flaw in flaws if flaw.is_repaired], flaws)
        Planner(_with_lessons).plan(flaws)
        made = [flaw for flaw in flaws if flaw.is_repaired]
        gone = set[Fact]().union(*(flaw.provides for flaw in made))
        findings = [_finding(flaw, is_gone=_Gone(flaw) in gone) for flaw in flaws if not flaw.is_silenced]
        return findings, list(dict.fromkeys(edit for flaw in made for edit in flaw.edits))

    def _is_off(self, rule: Rule, node: Node) -> bool:
        return self.ignores.silence(node, rule.code) or not self.settings_at(node).enables(rule.code, node.module.path)

    def _choose(self, flaw: Flaw) -> None:
        """Its own edits if nothing is in their way, or else a conversion at each call."""
        repairs = flaw.repairs
        flaw.rewrites = [(flaw.rule, repair) for repair in repairs]
        flaw.obstacle = next((repair.obstacle for repair in repairs if repair.obstacle), None)
        flaw.obstacle = flaw.obstacle or next(lost_effects(self.tracer, flaw), None)
        if flaw.obstacle or not all(repair.edits for repair in repairs):
            conversions = [
                one for repair in repairs if (one := repair.conversion) and self.settings_at(one.anchor).adapters
            ]
            flaw.is_converted = len(conversions) == len(repairs)
            flaw.rewrites = [(flaw.rule, Rewrite(flaw.node, "", conversions))] if flaw.is_converted else []
        flaw.holds += self._barriers(flaw)

    def _barriers(self, flaw: Flaw) -> Iterator[Hold]:
        if flaw.is_silenced:
            yield Hold(flaw.node, "This finding is silenced, and the two must change together")
        elif flaw.edits:
            for request in filter(None, flaw.requests):
                if fallback := fallback_for(request):
                    yield Hold(fallback, "This handler expects the error, and makes another call instead")
            for node in [flaw.node, *(edit.anchor for edit in flaw.edits)]:
                if barrier := self.tracer.workspace.project.barrier(node.module.path):
                    yield Hold(node, f"{display(node.module.path)} must change too, but is {barrier.reason}")
                elif self._is_off(flaw.rule, node):
                    yield Hold(node, "This must change too, but the rule is silenced here")
            yield from (hold for _, hold in clashes({at: one.edits for at, (_, one) in enumerate(flaw.rewrites)}))


def _tie(repaired: list[Flaw], flaws: list[Flaw]) -> None:
    """Say which errors each repair cannot be made without."""
    errors = [flaw for flaw in flaws if flaw.rule.severity is Severity.ERROR and not flaw.is_warning]
    wanting: dict[Edit, dict[Flaw, None]] = defaultdict(dict)
    for error in errors:
        for edit in (edit for repair in error.repairs for edit in repair.edits):
            wanting[edit][error] = None
    in_file = defaultdict(list)
    for flaw in flaws:
        in_file[flaw.node.module].append(flaw)
    for flaw in repaired:
        splices = (edit for edit in flaw.edits if isinstance(edit, Splice))
        dropped = (one for edit in splices for one in in_file[edit.anchor.module] if edit.drops(one.node))
        flaw.provides = {_Repaired(flaw), _Gone(flaw), *map(_Gone, dropped)}
        sharing = dict.fromkeys(error for edit in flaw.edits for error in wanting[edit])
        flaw.needs = [Need(_Repaired(error), flaw, _why_held(error)) for error in sharing]
        if flaw.is_converted:  # nothing behind an adapter is checked again, so it must not hide an error that stays
            hidden = (error for error in errors if error.requests & flaw.requests)
            flaw.needs += [Need(_Gone(error), flaw, _why_held(error)) for error in hidden]


def _why_held(flaw: Flaw) -> Hold:
    return flaw.obstacle or next(iter(flaw.holds), Hold(flaw.node, "This must be mended first"))


def _with_lessons(flaw: Flaw, lessons: Lessons) -> Flaw:
    if given_up := lessons.given_up(flaw, flaw):
        flaw.holds.append(given_up)
    return flaw


def _finding(flaw: Flaw, *, is_gone: bool) -> Finding:
    rule, remedy, outcome = flaw.rule, flaw.remedy, Outcome.HELD
    blockers: tuple[Blocker, ...] = ()
    if flaw.repairs and is_gone:
        adapters = adapters_in(flaw.edits) if flaw.is_repaired else []
        outcome = Outcome.ADAPTED if adapters else Outcome.NATIVE
        remedy = f"convert it at the call with `{adapters[0]}`" if adapters and flaw.is_converted else remedy
    elif flaw.repairs:
        remedy = _sentence(remedy)
        if flaw.obstacle or flaw.holds:
            hold = _why_held(flaw)
            blockers = (Blocker(place_of(hold.node), rule.code, _sentence(hold.reason), remedy),)
    severity = Severity.WARNING if flaw.is_warning else rule.severity
    return Finding(place_of(flaw.node), rule.code, rule.name, severity, flaw.message, outcome, remedy, blockers)


def _sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:].rstrip('.')}."
