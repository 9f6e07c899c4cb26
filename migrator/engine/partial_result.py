"""What a part of the plan comes to, and the result of a run from its parts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from migrator.model.results import Analysis, Change, Failure, Finding, Outcome, Place
from migrator.project.files import Asked, Project
from migrator.project.workspace import Footprint


class PartialResult(NamedTuple):
    """Plain values, which can be sent between processes and kept between runs."""

    footprint: Footprint
    asked: Asked
    findings: list[Finding]
    used_ignores: list[Place]
    failures: list[Failure]
    surveyed: str = ""  # the selection of files in which it reports all that is no call
    paths: Sequence[Path] = ()  # the files whose calls it settles
    changes: Sequence[Change] = ()
    floors: Sequence[tuple[Path, str]] = ()  # the SDK that each edited file needs
    notes: Sequence[str] = ()


def clash(results: list[PartialResult]) -> bool:
    """Whether two results would change one file in different ways."""
    changes = {change for result in results for change in result.changes}
    return len({change.path for change in changes}) < len(changes)


def gathered(project: Project, results: list[PartialResult], *, rewrite: bool) -> Analysis:
    used = {place for result in results for place in result.used_ignores}
    found = (
        finding
        for result in results
        for finding in result.findings
        if finding.place.path in project.selected and finding.place not in used
        if project.settings.of(finding.place.path).enables(finding.code, finding.place.path)
    )
    # One call may be made on several clients. If it stays for any of them, that is what the user must hear.
    findings = {(one.place, one.code): one for one in sorted(found, key=lambda one: one.outcome is Outcome.HELD)}
    changes = sorted({change for result in results for change in result.changes}, key=lambda change: change.path)
    manifests, notes = _raised([floor for result in results for floor in result.floors], project)
    return Analysis(
        findings=[findings[key] for key in sorted(findings)],
        changes=[*changes, *manifests] if rewrite else [],
        notes=[*sorted({note for result in results for note in result.notes}), *notes],
    )


def _raised(floors: list[tuple[Path, str]], project: Project) -> tuple[list[Change], list[str]]:
    if not floors:
        return [], []
    from packaging.version import Version

    from migrator.project.requirements.requirements import Requirements

    highest = dict(sorted(floors, key=lambda floor: (floor[0], Version(floor[1]))))
    return Requirements(project).raise_to(highest)
