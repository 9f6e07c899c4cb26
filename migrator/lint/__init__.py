"""Checks code that already calls Responses."""

from __future__ import annotations

from functools import partial

from msgspec import Struct, field

from migrator.api.request import Requests
from migrator.api.signs import CHAT_ROUTE_SIGNS
from migrator.edit.model import Edit
from migrator.index.module import Module
from migrator.lint.call import CALL, ROUTE, Review
from migrator.lint.reach import within_reach
from migrator.lint.routes import routes_in
from migrator.lint.verdicts import Verdicts
from migrator.plan.ignores import Ignores
from migrator.results import Finding, Outcome
from migrator.rule import Hold, Rule
from migrator.rulebook import ask_all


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
