"""Says what the plan holds for each call."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.calls.request import Requests
from migrator.engine.advice import advise
from migrator.engine.call_plan import CallPlan, adapters_in
from migrator.engine.ignores import MARK, Ignores
from migrator.model.options import Option
from migrator.model.results import Blocker, Finding, Outcome, Place, Severity
from migrator.project.workspace import Workspace
from migrator.rule import Hold
from migrator.rule.registry import rule_named
from migrator.spec.adapters import SIGN
from migrator.syntax.module import place_of

_MESSAGE = "Call to Chat Completions"


def call_findings(plans: list[CallPlan], requests: Requests, ignores: Ignores) -> list[Finding]:
    held = {plan: _held(plan) for plan in plans if plan.holds and not _is_silenced(plan, ignores)}
    wanted = [plan for plan in held if plan.request.settings.advice and held[plan].severity is Severity.ERROR]
    for plan, advice in advise(wanted, requests).items():
        held[plan] = held[plan]._replace(
            blockers=_blockers([plan, *advice.further_plans]),
            plain_way=advice.plain_way,
            bridged_way=advice.bridged_way,
        )
    return [*held.values(), *(finding for plan in plans if not plan.holds for finding in _migrated(plan))]


def _by_urgency(plan: CallPlan) -> list[Hold]:
    """The blocker that --bridge cannot lift is the one to deal with."""
    return sorted(plan.holds, key=lambda hold: (not hold.is_warning, hold.can_bridge))


def _is_silenced(plan: CallPlan, ignores: Ignores) -> bool:
    request, call = plan.request, rule_named("chat-call")
    codes = (call.code, rule_named(_by_urgency(plan)[0].rule).code)
    return any(ignores.silence(request.node, code) for code in codes)


def _held(plan: CallPlan) -> Finding:
    hold = _by_urgency(plan)[0]
    rule = rule_named(hold.rule if hold.is_warning else "chat-call")
    severity = Severity.WARNING if hold.is_warning else Severity.ERROR
    place = place_of(plan.request.node)
    return Finding(place, rule.code, rule.name, severity, _MESSAGE, Outcome.HELD, "", _blockers([plan]), is_call=True)


def _blockers(plans: list[CallPlan]) -> tuple[Blocker, ...]:
    found: dict[tuple[Place, str], Blocker] = {}
    for plan in plans:
        holds = _by_urgency(plan)
        if plan.request.settings.bridge:  # it lifts the others
            holds = [hold for hold in holds if not hold.can_bridge] or holds
        for hold in holds:
            option = hold.option or (Option.BRIDGE if hold.can_bridge else None)
            code = rule_named(hold.rule).code
            blocker = plan.pin or Blocker(place_of(hold.node), code, hold.reason, hold.way_forward, option)
            found[blocker.place, blocker.reason] = blocker  # a later plan knows whether an option helps
    return tuple(found.values())


def _migrated(plan: CallPlan) -> Iterator[Finding]:
    request, call = plan.request, rule_named("chat-call")
    place = place_of(request.node)
    adapters = adapters_in(plan.edits)
    outcome = Outcome.BRIDGED if plan.is_bridged else Outcome.ADAPTED if adapters else Outcome.NATIVE
    remedy = next(rewrite.remedy for _, rewrite in plan.rewrites if rewrite.node is request.node and rewrite.remedy)
    if outcome is Outcome.ADAPTED:
        remedy += ", with the generated " + ", ".join(f"`{name}`" for name in adapters)
    yield Finding(place, call.code, call.name, call.severity, _MESSAGE, outcome, remedy, is_call=True)
    for rule, rewrite in plan.rewrites:
        if rewrite.message:
            own = Outcome.ADAPTED if adapters_in(list(rewrite.edits)) else Outcome.NATIVE
            yield Finding(
                place_of(rewrite.node), rule.code, rule.name, rule.severity, rewrite.message, own, rewrite.remedy
            )


def outdated_adapters(workspace: Workspace) -> Iterator[Finding]:
    rule = rule_named("outdated-adapter")
    for module in workspace.modules(workspace.selected_showing([SIGN])):
        from migrator.engine.adapters.faults import FAULTS, faulty_copies  # late: few projects hold copies

        for copy in faulty_copies(module):
            message = f"This copy of `{copy.name}` {FAULTS[copy.name].effect}"
            place = place_of(copy.statements[-1])
            yield Finding(place, rule.code, rule.name, rule.severity, message, Outcome.HELD, "Run `migrate refresh`.")


def unused_ignores(ignores: Ignores, workspace: Workspace) -> Iterator[Finding]:
    rule = rule_named("unused-ignore")
    for module in workspace.modules(workspace.selected_showing([(MARK, "")])):
        for place in ignores.unused(module):
            message = "This comment silences nothing"
            yield Finding(place, rule.code, rule.name, rule.severity, message, Outcome.HELD, "Remove it.")
