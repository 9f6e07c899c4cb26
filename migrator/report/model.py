"""What a run has to say, whatever the output format."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from migrator.model.results import Analysis, Blocker, Change, Failure, Finding, Outcome, Place, Severity
from migrator.project.files import Project
from migrator.project.root import display
from migrator.project.walk import is_manifest
from migrator.report.advice import Step, steps_for
from migrator.report.terminal import count
from migrator.syntax.source import Source, SourceError, load_source
from migrator.syntax.source.text import load_text


def where(place: Place) -> str:
    cell = "" if place.cell is None else f":cell {place.cell}"
    return f"{display(place.path)}{cell}:{place.line}:{place.column}"


def by_reason(blockers: Iterable[Blocker]) -> list[list[Blocker]]:
    groups: dict[tuple[str, str], list[Blocker]] = {}
    for blocker in blockers:
        groups.setdefault((blocker.code, blocker.reason), []).append(blocker)
    return list(groups.values())


class Sources:
    """The lines that places point at."""

    def __init__(self, project: Project, changes: Iterable[Change] = ()) -> None:
        self._project = project
        self._changed = {change.path: change.after for change in changes}
        self._loaded: dict[Path, Source | None] = {}

    def lines(self, place: Place) -> list[str]:
        """All lines of the place's file or cell, or none if it cannot be read."""
        path = place.path
        if path not in self._loaded:
            load = load_text if is_manifest(str(path)) and path.suffix != ".py" else load_source
            try:
                self._loaded[path] = load(path, self._changed.get(path) or self._project.read(path))
            except SourceError:
                self._loaded[path] = None
        source = self._loaded[path]
        return source.lines(place.cell) if source else []


class Recipe(NamedTuple):
    """Two ways to give `fix` the options that are advised."""

    command: str
    tables: dict[Path, list[str]]  # the lines of each file's new [tool.migrate]


@dataclass
class Report:
    project: Project
    sources: Sources
    files_checked: int
    findings: list[Finding]  # those that remain
    failures: list[Failure]
    notes: list[str]
    fixed: list[Finding] = field(default_factory=list)
    changes: Sequence[Change] | None = None  # None unless `fix` went through
    written: bool = False
    in_baseline: int = 0
    unchecked: Sequence[Path] = ()
    recipe: Recipe | None = None

    @classmethod
    def of(cls, analysis: Analysis, project: Project) -> "Report":
        findings = sorted(analysis.findings, key=lambda finding: (finding.place, finding.code))
        failures = sorted(analysis.failures, key=lambda failure: failure.path)
        report = cls(project, Sources(project), analysis.files_checked, findings, failures, list(analysis.notes))
        report.unchecked = analysis.unchecked
        return report

    def apply(self, changes: Sequence[Change], *, written: bool) -> None:
        """Keeps the findings that outlast the changes, at the lines where they are once those are written."""
        self.changes, self.written = changes, written
        self.fixed = [finding for finding in self.findings if finding.outcome is not Outcome.HELD]
        self.findings = [finding for finding in self.findings if finding.outcome is Outcome.HELD]
        if written:
            from migrator.report.moves import Moves

            before, self.sources = self.sources, Sources(self.project, changes)
            move = Moves(before.lines, self.sources.lines).follow
            self.findings = [
                finding._replace(
                    place=move(finding.place),
                    blockers=tuple(blocker._replace(place=move(blocker.place)) for blocker in finding.blockers),
                )
                for finding in self.findings
            ]

    def unchecked_summary(self) -> str:
        files = count(len(self.unchecked), "JavaScript or TypeScript file")
        return f"Not checked: {files} with a mention of Chat Completions, such as {display(self.unchecked[0])}."

    def with_severity(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.findings)

    def calls(self) -> dict[Outcome, int]:
        counts = Counter(finding.outcome for finding in (*self.fixed, *self.findings) if finding.is_call)
        return {outcome: counts[outcome] for outcome in Outcome}

    def blockers(self) -> list[list[Blocker]]:
        """The first blocker of each held call, grouped by reason, the largest group first."""
        return sorted(by_reason(call.blockers[0] for call in self.held_calls()), key=len, reverse=True)

    def held_calls(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_call and finding.outcome is Outcome.HELD]

    def advice(self) -> list[Step]:
        return steps_for(self.held_calls())

    def by_rule(self) -> list[list[Finding]]:
        groups: dict[str, list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault(finding.code, []).append(finding)
        return sorted(groups.values(), key=lambda group: (-len(group), group[0].code))

    def exit_code(self, *, strict: bool) -> int:
        if self.failures:
            return 2
        return 1 if self.with_severity(Severity.ERROR) or (strict and self.findings) else 0
