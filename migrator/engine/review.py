"""Checks code that already calls Responses."""

from __future__ import annotations

from functools import partial

from msgspec import Struct, field

from migrator.calls.prefilter import CHAT_ROUTE_SIGNS
from migrator.calls.request import Requests
from migrator.edit.model import Edit
from migrator.engine.ignores import Ignores
from migrator.engine.reach import within_reach
from migrator.engine.verdicts import Verdicts
from migrator.model.results import Finding, Outcome
from migrator.rule import Hold, Rule
from migrator.rule.registry import ask_all
from migrator.rule.responses.call import CALL, ROUTE, Review
from migrator.rule.responses.routes import routes_in
from migrator.syntax.module import Module


class Linted(Struct):
    findings: list[Finding] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)

    def give_up(self) -> None:
        """Repair nothing after all."""
        self.findings = [finding._replace(outcome=Outcome.HELD) for finding in self.findings]
        self.edits = []


def lint(reviews: list[Review], requests: Requests, ignores: Ignores) -> Linted:
    verdicts = Verdicts(requests, ignores)
    for call in (call for review in reviews for call in review.calls):
        for rule, step in ask_all(CALL, call):
            verdicts.add(rule, step, call.request)
    return Linted(*verdicts.settle())


def route_findings(requests: Requests, ignores: Ignores) -> list[Finding]:
    workspace, verdicts = requests.tracer.workspace, Verdicts(requests, ignores)
    for module in workspace.modules(workspace.selected_showing(CHAT_ROUTE_SIGNS.items())):
        for rule, step in within_reach(requests, module.path, partial(_about_routes, module)):
            verdicts.add(rule, step, None)
    return verdicts.settle()[0]


def _about_routes(module: Module, requests: Requests) -> list[tuple[Rule, Hold]]:
    return [answer for route in routes_in(requests, module) for answer in ask_all(ROUTE, route)]
