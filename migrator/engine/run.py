"""Plans the migration of some files' calls, and reviews Responses code."""

from __future__ import annotations

from collections.abc import Set
from itertools import islice
from pathlib import Path

from migrator.calls.prefilter import RESPONSES_SIGNS, files_to_plan, relevant_files
from migrator.calls.request import Requests
from migrator.edit.model import Edit
from migrator.engine.call_plan import CallPlan
from migrator.engine.findings import call_findings, outdated_adapters, unused_ignores
from migrator.engine.ignores import Ignores
from migrator.engine.jobs import Backlog, Job
from migrator.engine.migration import Migration
from migrator.engine.notes import notes_on
from migrator.engine.partial_result import PartialResult
from migrator.engine.review import Linted, chat_warnings, lint, responses_calls, route_findings
from migrator.model.results import Change, Failure, Finding
from migrator.project.files import Asked
from migrator.project.workspace import Footprint, Workspace
from migrator.rule import Hold, HoldError

_MOST_BYTES_TRACED_AGAIN = 60_000
_SURVEY_EFFORT = 0.2  # it changes no code, so a long trace is not worth its time


def plan_job(workspace: Workspace, job: Job, backlog: Backlog, *, rewrite: bool) -> list[PartialResult]:
    waiting = backlog.take(job.paths)
    if waiting:
        workspace.tidy_up(waiting)
    results = [_survey(workspace)] if job.surveys else []
    # If results are small, most can be used again after an edit, but each traces afresh what they have in common.
    opened, count = set[Path](), 1 if workspace.cache and not rewrite else len(waiting)
    while waiting:
        result = _plan_files(workspace, list(islice(waiting, count)), waiting.keys(), backlog, rewrite=rewrite)
        results.append(result)
        for path in result.paths:
            waiting.pop(path, None)
        is_wasteful = sum(map(workspace.size, result.footprint.files & opened)) > _MOST_BYTES_TRACED_AGAIN
        count = count * 8 if is_wasteful else max(count // 2, 1)
        opened |= result.footprint.files
    return results


def _fresh_start(workspace: Workspace, effort: float = 1) -> Requests:
    """Nothing that was traced before is known, so that the new footprint shows all that the work depends on."""
    workspace.footprint, workspace.project.asked = Footprint.empty(), Asked.empty()
    workspace.layout.forget()
    return Requests.of(workspace, effort)


def _finished(workspace: Workspace, ignores: Ignores, findings: list[Finding]) -> PartialResult:
    footprint, workspace.footprint = workspace.footprint, Footprint.empty()
    asked, workspace.project.asked = workspace.project.asked, Asked.empty()
    failures = [workspace.failures[path] for path in footprint.files & workspace.failures.keys()]
    return PartialResult(footprint, asked, findings, list(ignores.used), failures)


def _survey(workspace: Workspace) -> PartialResult:
    """Findings that belong to no call, and the files that we had to read but cannot parse."""
    requests, ignores = _fresh_start(workspace, _SURVEY_EFFORT), Ignores()
    workspace.modules(sorted(set(relevant_files(workspace)).difference(files_to_plan(workspace))))
    findings = [*route_findings(requests, ignores), *unused_ignores(ignores, workspace), *outdated_adapters(workspace)]
    return _finished(workspace, ignores, findings)._replace(surveyed=workspace.project.selection)


def _plan_files(
    workspace: Workspace, first: list[Path], waiting: Set[Path], backlog: Backlog, *, rewrite: bool
) -> PartialResult:
    """A file that its traces open joins the result if it is waiting, as it would mostly trace the same again, or if it
    calls Responses, as those calls are reviewed together. So does another job, once most of its calls are traced."""
    on_responses = set(workspace.showing(RESPONSES_SIGNS.items()))
    requests, ignores = _fresh_start(workspace), Ignores()
    migration = Migration(requests, ignores)
    paths, joining = list[Path](), first
    while True:
        paths += joining
        plans = migration.plan(joining)
        reviewed = responses_calls(requests, sorted(on_responses.intersection(paths), key=str))
        linted = lint(reviewed, requests, ignores)
        opened = workspace.footprint.files.difference(paths)
        related = {path for path in opened if path in waiting or (reviewed and path in on_responses)}
        joining = sorted(related.union(backlog.take(requests.files_met)).difference(paths), key=str)
        if not joining:
            break
    plans, changes = _proven(migration, plans, linted) if rewrite else (plans, [])
    live = [plan for plan in plans if not plan.holds]
    findings = [*call_findings(plans, requests, ignores), *linted.findings]
    findings += chat_warnings(plans, requests, ignores)
    floors = [(path, plan.floor) for plan in live for path in {edit.anchor.module.path for edit in plan.edits}]
    result = _finished(workspace, ignores, findings)
    return result._replace(paths=paths, changes=changes, floors=floors, notes=notes_on(live, workspace))


def _proven(migration: Migration, plans: list[CallPlan], linted: Linted) -> tuple[list[CallPlan], list[Change]]:
    """The changes, after holding each call whose file fails the proof."""
    from migrator.edit.render import ConflictError
    from migrator.engine.rewriting import changes_for

    tracer = migration.requests.tracer
    while True:
        live = [plan for plan in plans if not plan.holds]
        edits: list[Edit] = [*(edit for plan in live for edit in plan.edits), *linted.edits]
        try:
            return plans, changes_for(edits, tracer)
        except ConflictError as conflict:
            node, why = conflict.node, "two edits overlap here"
            guilty = [plan for plan in live if any(edit.anchor is node for edit in plan.edits)]
        except HoldError as error:
            node, why, guilty = error.hold.node, error.hold.reason, []
        guilty = guilty or [plan for plan in live if any(edit.anchor.module is node.module for edit in plan.edits)]
        reason = f"The rewrite failed its own check: {why}."
        for plan in guilty:
            migration.hold(plan.request, Hold(node, reason, "Migrate it by hand, and please report this."))
        if not guilty:
            tracer.workspace.failures[node.module.path] = Failure(node.module.path, reason)
            linted.give_up()
        plans = migration.plan()
