"""Says what the plan holds for each call."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.engine.call_plan import CallPlan, adapters_in
from migrator.engine.ignores import MARK, Ignores
from migrator.model.results import Blocker, Finding, Outcome, Severity
from migrator.project.workspace import Workspace
from migrator.rule.registry import rule_named
from migrator.spec.adapters import SIGN
from migrator.syntax.module import place_of

_MESSAGE = "Call to Chat Completions"


def findings_of(plan: CallPlan, ignores: Ignores) -> Iterator[Finding]:
    request, call = plan.request, rule_named("chat-call")
    place = place_of(request.node)
    if plan.holds:
        # The blocker that --bridge cannot lift is the one to deal with.
        hold = min(plan.holds, key=lambda hold: (not hold.is_warning, hold.can_bridge))
        rule = rule_named(hold.rule)
        blocker = plan.pin or Blocker(place_of(hold.node), rule.code, hold.reason, hold.way_forward)
        shown = rule if hold.is_warning else call
        if not any(ignores.silence(request.node, code) for code in (call.code, rule.code)):
            severity = Severity.WARNING if hold.is_warning else Severity.ERROR
            yield Finding(place, shown.code, shown.name, severity, _MESSAGE, Outcome.HELD, "", blocker, is_call=True)
        return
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
