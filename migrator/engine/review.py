"""Checks code that already calls Responses."""

from __future__ import annotations

from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from migrator.calls.prefilter import CHAT_ROUTE_SIGNS
from migrator.calls.request import Request, Requests
from migrator.edit.model import Edit
from migrator.engine.call_plan import CallPlan, Lessons, adapters_in
from migrator.engine.ignores import Ignores
from migrator.engine.planner import Planner
from migrator.engine.reach import within_reach
from migrator.engine.reads import ReadWalk
from migrator.engine.verdicts import Verdicts
from migrator.model.results import Finding, Outcome
from migrator.rule import Hold, Repair, Rule
from migrator.rule.registry import ask_all, subjects_of
from migrator.rule.steps import ChatReads, HasShape
from migrator.syntax.module import Module


class Linted(Struct):
    findings: list[Finding] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)

    def give_up(self) -> None:
        """Repair nothing after all."""
        self.findings = [finding._replace(outcome=Outcome.HELD) for finding in self.findings]
        self.edits = []


def lint(reviews: list[list[Request]], requests: Requests, ignores: Ignores) -> Linted:
    verdicts = Verdicts(requests, ignores)
    for calls in reviews:
        subjects = subjects_of("calls", calls)
        said = [(rule, step, call.request) for topic, call in subjects for rule, step in ask_all(topic, call)]
        reads = {request: step.reads for _, step, request in said if isinstance(step, Repair) and step.reads}
        facts = {fact for found in reads.values() for fact in found.facts}
        plans = Planner(partial(_plan_reads, reads), facts).plan(reads)
        for rule, step, request in said:
            if isinstance(step, Repair) and step.reads:
                plan = plans[request]
                verdicts.add(rule, replace(step, edits=plan.edits, obstacle=next(iter(plan.holds), None)), request)
            else:
                verdicts.add(rule, step, request)
    return Linted(*verdicts.settle())


def _plan_reads(all_reads: dict[Request, ChatReads], request: Request, lessons: Lessons) -> CallPlan:
    reads = all_reads[request]
    plan = CallPlan(request, holds=list(reads.holds))
    walk = ReadWalk(plan, lessons)
    for start in reads.starts:
        plan.provides |= {HasShape(value, start.shape) for value in request.tracer.origins(start.node)}
        if not walk.claim(start.node, start, request):
            plan.holds.append(Hold(start.node, "This read has no safe form in Responses"))
    walk.finish()
    if given_up := lessons.given_up(request, request):
        plan.holds.append(given_up)
    for _, rewrite in plan.rewrites:
        if rewrite.floor and not request.allows_sdk(rewrite.floor):
            plan.holds.append(Hold(rewrite.node, f"This needs openai {rewrite.floor}"))
    adapters = adapters_in(plan.edits)
    if adapters and not request.settings.adapters:
        reason = f"This needs the generated function `{adapters[0]}`, which --no-adapters rules out"
        plan.holds.append(Hold(request.node, reason))
    if {"to_chat_message", "to_chat_tool_calls"}.intersection(adapters):
        reached = {use.node.module for _, rewrite in plan.rewrites for use in request.tracer.uses(rewrite.node)}
        if reads.resent_in & {request.node.module, *reached}:
            reason = "The reply is needed in Chat's shape, and Responses would refuse that as input"
            plan.holds.append(Hold(request.node, reason))
    return plan


def route_findings(requests: Requests, ignores: Ignores) -> list[Finding]:
    workspace, verdicts = requests.tracer.workspace, Verdicts(requests, ignores)
    for module in workspace.modules(workspace.selected_showing(CHAT_ROUTE_SIGNS.items())):
        for rule, step in within_reach(requests, module.path, partial(_about_routes, module)):
            verdicts.add(rule, step, None)
    return verdicts.settle()[0]


def _about_routes(module: Module, requests: Requests) -> list[tuple[Rule, Hold]]:
    return [answer for topic, route in subjects_of("file", requests, module) for answer in ask_all(topic, route)]
