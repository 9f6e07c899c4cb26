"""The report as JSON, GitHub annotations and SARIF."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from click import unstyle

from migrator.model.results import Blocker, Finding, Outcome, Place, Severity
from migrator.project.root import display
from migrator.report.model import Report, where
from migrator.report.terminal import printable
from migrator.report.text import as_text

_LARGEST_SUMMARY = 1_000_000  # bytes; GitHub drops one of more than 1 MiB


def as_json(report: Report) -> str:
    summary = {
        "files": report.files_checked,
        "errors": report.with_severity(Severity.ERROR),
        "warnings": report.with_severity(Severity.WARNING),
        "fixed": len(report.fixed),
        "in_baseline": report.in_baseline,
        "calls": report.calls(),
        "rules": {group[0].code: len(group) for group in report.by_rule()},
        "blockers": [{"calls": len(group), **_json_blocker(group[0])} for group in report.blockers()],
        "advice": [
            {"options": step.option.split(), "held": step.held, "cost": step.option.cost} for step in report.advice()
        ],
        "changed": [display(change.path) for change in report.changes or ()],
        "failures": [
            {"path": display(failure.path), **(_json_place(failure.place) if failure.place else {})}
            | {"message": failure.message}
            for failure in report.failures
        ],
        "unchecked": [display(path) for path in report.unchecked],
        "notes": report.notes,
    }
    findings = [
        {
            **_json_place(finding.place),
            "code": finding.code,
            "rule": finding.rule,
            "severity": finding.severity,
            "message": finding.message,
            "outcome": finding.outcome,
            "is_call": finding.is_call,
            "remedy": finding.remedy or None,
            "blocker": finding.blocker and _json_blocker(finding.blocker),
            "blockers": [_json_blocker(blocker) for blocker in finding.blockers],
        }
        for finding in report.findings
    ]
    return json.dumps({"summary": summary, "findings": findings}, indent=2)


def _json_place(place: Place) -> dict[str, Any]:
    return place._asdict() | {"path": display(place.path)}


def _json_blocker(blocker: Blocker) -> dict[str, Any]:
    fields = {key: getattr(blocker, key) for key in ("code", "reason", "way_forward")}
    return _json_place(blocker.place) | fields | {"options": blocker.option.split() if blocker.option else []}


def as_github(report: Report) -> str:
    """GitHub shows a step's first ten errors and ten warnings, so the order matters."""
    lines = []
    for failure in report.failures:
        place = failure.place or Place(failure.path, None, 1, 1, 1, 1)
        lines.append(_annotation("error", "migrate could not handle this file", place, [failure.message], report))
    lines += [
        _annotation(finding.severity, f"{finding.code} {finding.rule}", finding.place, _paragraphs(finding), report)
        for finding in _most_important_first(report.findings)
    ]
    notes = [report.unchecked_summary(), *report.notes] if report.unchecked else report.notes
    lines += [f"::notice title=migrate::{_escape_message(note)}" for note in notes]
    return "\n".join(lines)


def _most_important_first(findings: list[Finding]) -> list[Finding]:
    """Broken Responses code, then Chat calls, then their parts. Rules take turns, so that none hides the others."""
    seen: Counter[str] = Counter()

    def rank(finding: Finding) -> tuple[bool, bool, bool, int]:
        seen[finding.code] += 1
        is_broken = finding.code.startswith("RM5")
        return finding.severity is Severity.WARNING, not is_broken, not finding.is_call, seen[finding.code]

    return sorted(findings, key=rank)


def job_summary(report: Report) -> str:
    """The text report as Markdown. In a code block, nothing that a user wrote can become a link or a tag."""
    failures = [printable(f"error: {display(failure.path)}: {failure.message}") for failure in report.failures]
    text = "\n".join([*failures, unstyle(as_text(report, statistics=False))])
    if len(text.encode()) > _LARGEST_SUMMARY:
        note = "The findings are too many for a job summary. The step's log has them all."
        text = "\n\n".join([note, unstyle(as_text(report, statistics=True))])
    fence = "```" + max(re.findall("`+", text), key=len, default="")
    return f"## migrate\n\n{fence}text\n{text}\n{fence}\n"


def _annotation(level: str, title: str, place: Place, paragraphs: list[str], report: Report) -> str:
    properties: dict[str, object] = {"title": title, "file": _repository_path(place.path, report)}
    if place.cell is None:  # GitHub knows nothing of cells
        properties |= {"line": place.line, "endLine": place.end_line}
        if place.line == place.end_line:  # it refuses columns on a longer range
            properties |= {"col": place.column, "endColumn": place.end_column}
    escaped = (
        f"{name}={_escape_message(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    # The log shows only the message, so it repeats the place.
    message = "%0A".join(map(_escape_message, [f"{where(place)}: {paragraphs[0]}", *paragraphs[1:]]))
    return f"::{level} {','.join(escaped)}::{message}"


def _escape_message(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _paragraphs(finding: Finding) -> list[str]:
    if finding.outcome is not Outcome.HELD:
        return [finding.message, f"`migrate fix` resolves this ({finding.outcome}). {finding.remedy}".rstrip()]
    if blocker := finding.blocker:
        return [finding.message, f"Held by {where(blocker.place)}: {blocker.reason}", blocker.way_forward]
    return [finding.message, finding.remedy] if finding.remedy else [finding.message]


def _repository_path(path: Path, report: Report) -> str:
    """Code hosts count paths from the top of the repository, wherever the job runs."""
    root = report.project.root
    in_repository = os.path.exists(root / ".git") and path.is_relative_to(root)
    return path.relative_to(root).as_posix() if in_repository else display(path)


def as_sarif(report: Report) -> str:
    from importlib.metadata import version

    from migrator.rule.registry import all_rules

    rules = [
        {
            "id": rule.code,
            "name": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.summary},
            "help": {"text": rule.explanation, "markdown": rule.explanation},
            "defaultConfiguration": {"level": rule.severity},
        }
        for rule in all_rules()
    ]
    notifications = [
        {
            "level": "error",
            "message": _sarif_message(failure.message),
            "locations": [_sarif_location(failure.path, failure.place, report)],
        }
        for failure in report.failures
    ]
    run = {
        "tool": {"driver": {"name": "responses-migrator", "version": version("responses-migrator"), "rules": rules}},
        "invocations": [{"executionSuccessful": not report.failures, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding, report) for finding in report.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _sarif_result(finding: Finding, report: Report) -> dict[str, Any]:
    place = finding.place
    cell = "" if place.cell is None else f"Cell {place.cell}, line {place.line}: "
    result = {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": _sarif_message(cell + "\n".join(_paragraphs(finding))),
        "locations": [_sarif_location(place.path, place, report)],
        "properties": {"outcome": finding.outcome},
    }
    if blocker := finding.blocker:
        related = _sarif_location(blocker.place.path, blocker.place, report)
        result["relatedLocations"] = [related | {"id": 1, "message": _sarif_message(blocker.reason)}]
    return result


def _sarif_message(text: str) -> dict[str, str]:
    # In a SARIF message `{0}` is a placeholder and `[text](target)` a link.
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "\\](")}


def _sarif_location(path: Path, place: Place | None, report: Report) -> dict[str, Any]:
    region = {"startLine": 1}
    if place and place.cell is None:
        region = {
            "startLine": place.line,
            "startColumn": place.column,
            "endLine": place.end_line,
            "endColumn": place.end_column,
        }
    uri = quote(os.fsencode(_repository_path(path, report)))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


FORMATS: dict[str, Callable[[Report], str]] = {"json": as_json, "github": as_github, "sarif": as_sarif}
