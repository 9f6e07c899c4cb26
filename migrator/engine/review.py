"""Checks code that already calls Responses."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from migrator.calls.clients import Make
from migrator.calls.prefilter import indirect_files
from migrator.calls.request import Request, Requests
from migrator.calls.sites import Api
from migrator.edit.model import Edit
from migrator.engine.call_plan import CallPlan, Lessons, adapters_in
from migrator.engine.ignores import Ignores
from migrator.engine.lost_effects import lost_effects
from migrator.engine.planner import Planner
from migrator.engine.reads import ReadWalk
from migrator.engine.verdicts import Verdicts
from migrator.model.results import Finding, Outcome
from migrator.rule import Hold, Repair
from migrator.rule.registry import ask_about
from migrator.rule.steps import ChatReads, HasShape


class Linted(Struct):
    findings: list[Finding] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)

    def give_up(self) -> None:
        """Repair nothing after all."""
        self.findings = [finding._replace(outcome=Outcome.HELD) for finding in self.findings]
        self.edits = []


def responses_calls(requests: Requests, paths: list[Path]) -> list[Request]:
    return [call for call in requests.in_files(paths) if call.site.api is Api.RESPONSES and _asks_a_model(call)]


def _asks_a_model(request: Request) -> bool:
    """A survey's `responses.create(...)` has a receiver of unknown origin too."""
    is_sdk = any(client.make is Make.SDK for client in request.clients)
    return is_sdk or bool(request.entries.named("model", "input", "messages"))


def lint(calls: list[Request], requests: Requests, ignores: Ignores) -> Linted:
    said = [(rule, step, call.request) for call, rule, step in ask_about("calls", calls)]
    reads = {request: step.reads for _, step, request in said if isinstance(step, Repair) and step.reads}
    facts = {fact for found in reads.values() for fact in found.facts}
    plans = Planner(partial(_plan_reads, reads), facts).plan(reads)
    verdicts = Verdicts(requests, ignores)
    for rule, step, request in said:
        if isinstance(step, Repair) and step.reads:
            plan = plans[request]
            obstacle = next(iter(plan.holds), None)
            verdicts.add(rule, replace(step, edits=plan.edits, obstacle=obstacle, answers_for_effects=True), request)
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
    plan.holds += lost_effects(request.tracer, plan)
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
    for module in workspace.modules(indirect_files(workspace)):
        for _, rule, step in ask_about("file", requests, module):
            verdicts.add(rule, step, None)
    return verdicts.settle()[0]


def chat_warnings(plans: list[CallPlan], requests: Requests, ignores: Ignores) -> list[Finding]:
    """What is amiss with Chat calls, whether or not they move."""
    verdicts = Verdicts(requests, ignores)
    for call, rule, step in ask_about("chat calls", [plan.request for plan in plans]):
        verdicts.add(rule, step, call.request)
    return verdicts.settle()[0]
