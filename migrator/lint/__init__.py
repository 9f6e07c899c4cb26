"""Checks code that already calls Responses."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from migrator.api.request import Requests
from migrator.edit.model import Edit
from migrator.plan.ignores import Ignores
from migrator.results import Finding, Outcome


@dataclass
class Linted:
    findings: list[Finding] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)

    def give_up(self) -> None:
        """Repair nothing after all."""
        self.findings = [replace(finding, outcome=Outcome.HELD) for finding in self.findings]
        self.edits = []


def lint(requests: Requests, ignores: Ignores) -> Linted:
    return Linted()
