"""Asks the rules about one call: its client, its keywords and its result."""

from __future__ import annotations

from msgspec.structs import replace

from migrator.calls.entries import Entry
from migrator.calls.sites import METHODS
from migrator.engine.arguments import Reshaping
from migrator.engine.call_plan import CallPlan, Lessons, Need, adapters_in
from migrator.engine.lost_effects import lost_effects
from migrator.engine.reads import ReadWalk
from migrator.engine.shared_keywords import SPELL_OUT, rekey_at_the_call, settle_shared
from migrator.rule import Hold, Keep, Keyword, Provides, Request, Requires, Reshape, Rewrite, Rule, Step
from migrator.rule.facts import Moves
from migrator.rule.registry import answers, ask_all


def plan_call(request: Request, lessons: Lessons, *, is_thorough: bool = False) -> CallPlan:
    """Stops looking once the call is lost, unless `is_thorough`."""
    plan = CallPlan(request)
    checks = []
    for rule, step in answers("check", request):
        if not isinstance(step, Hold):
            checks.append((rule, step))
            continue
        plan.holds.append(step)
        if not (step.can_bridge or is_thorough):
            return plan
    if request.site.call:
        for gap in request.entries.gaps:
            hold = Hold(gap.node, f"Not all of the call's keywords can be traced: {gap.why}.", SPELL_OUT, True)
            plan.holds.append(hold)
        # Of a call that is lost, only what is plain to see is worth a look.
        is_lost = bool(plan.holds) and not (request.settings.bridge or is_thorough)
        for entry in (one for one in request.entries.found if not is_lost or _is_in_plain_sight(one)):
            _plan_setting(plan, lessons, entry, is_thorough)
    if plan.rekeyed:
        rekey_at_the_call(plan)
    if given_up := lessons.given_up(request, request):
        plan.holds.append(given_up)
    if not plan.holds or (is_thorough and request.site.call and request.method in METHODS):
        walk = ReadWalk(plan, lessons)
        for rule, step in [*checks, *ask_all("call", request)]:
            walk.take(rule, step, request, request)
        walk.finish()
        plan.holds += lost_effects(request.tracer, plan)
        plan.provides |= {Moves(request), Moves(request.node)}
    if not request.settings.adapters:
        _refuse_adapters(plan)
    if plan.holds and request.settings.bridge and all(hold.can_bridge for hold in plan.holds):
        bridge = ask_all("bridge", request)
        if refusals := [step for _, step in bridge if isinstance(step, Hold)]:
            plan.holds += refusals
        elif any(isinstance(step, Rewrite) and step.node is request.node for _, step in bridge):
            plan = _bridged(request, bridge, plan.holds)
        else:
            way_forward = "The bridge cannot take this kind of call. Migrate it by hand."
            plan.holds = [hold if hold.option else replace(hold, way_forward=way_forward) for hold in plan.holds]
    return plan


def _bridged(request: Request, steps: list[tuple[Rule, Step]], holds: list[Hold]) -> CallPlan:
    plan = CallPlan(request, bridged_over=holds)
    for rule, step in steps:
        match step:
            case Rewrite():
                plan.rewrites.append((rule, step))
            case Provides():
                plan.provides.add(step.fact)
            case Requires():
                plan.needs.append(Need(step.fact, request, Hold(step.node, step.why, step.way_forward, rule=rule.name)))
    plan.holds += lost_effects(request.tracer, plan)
    return plan


def _is_in_plain_sight(entry: Entry) -> bool:
    return entry.box is None and not any(node.kind == "Name" for node in entry.value.walk())


def _plan_setting(plan: CallPlan, lessons: Lessons, entry: Entry, is_thorough: bool) -> None:
    steps = ask_all(("setting", entry.key), Keyword(plan.request, entry))
    # A call that cannot be rewritten is traced further only for what would keep it from the bridge too.
    if plan.holds and not (is_thorough or (plan.request.settings.bridge and entry.box is None)):
        steps = [(rule, step if isinstance(step, Hold) else Keep()) for rule, step in steps]
    if not steps:
        # In a dict it may be the project's own, and be taken out before the call.
        reason = f"`{entry.key}` is no keyword that we know."
        way_forward = "Keep it out of this dict, or pass --bridge." if entry.box else "Take it out of the call."
        plan.holds.append(Hold(entry.holder, reason, way_forward, can_bridge=entry.box is not None))
    first = len(plan.rewrites)
    for rule, step in steps:
        if isinstance(step, Hold):
            plan.holds.append(step)
        elif isinstance(step, Rewrite):
            plan.rewrites.append((rule, step))
        elif isinstance(step, Reshape):
            Reshaping(plan, lessons, rule, step).run()
    if entry.box and any(isinstance(step, Reshape) or (isinstance(step, Rewrite) and step.edits) for _, step in steps):
        settle_shared(plan, lessons, entry, steps[0][0], first)


def _refuse_adapters(plan: CallPlan) -> None:
    for rule, rewrite in plan.rewrites:
        for name in adapters_in(list(rewrite.edits)):
            reason = f"This has no short form in Responses, and needs the generated function `{name}`."
            plan.holds.append(Hold(rewrite.node, reason, "Leave out --no-adapters.", can_bridge=True, rule=rule.name))
