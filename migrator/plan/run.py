"""Plans the migration of some files' calls, reviews Responses code, and gathers the results."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from migrator.api.clients import telltales
from migrator.api.request import Requests
from migrator.api.sites import Api
from migrator.edit.model import Edit
from migrator.lint import Linted, lint
from migrator.plan.draft import Draft
from migrator.plan.findings import findings_of, unused_ignores
from migrator.plan.ignores import Ignores
from migrator.plan.planner import Planner
from migrator.results import Analysis, Change, Failure, Finding, Place
from migrator.sdk.requirements import Requirements
from migrator.settings import Settings
from migrator.trace.tracer import Tracer
from migrator.trace.workspace import Workspace

_STORAGE_NOTE = "Responses stores replies unless told not to, so migrated calls pass `store=False`."
_AZURE_NOTE = "Azure needs API version 2025-03-01-preview or later. Check wherever you set it outside the code."
_OLD_VARIABLES_NOTE = (
    "The current SDK ignores OPENAI_API_BASE and OPENAI_ORGANIZATION. Wherever you set those outside the code,"
    " set OPENAI_BASE_URL and OPENAI_ORG_ID instead."
)


@dataclass
class Share:
    """What one process found, as plain values."""

    findings: list[Finding]
    changes: list[Change]
    floors: list[tuple[Path, str]]  # the SDK that each edited file needs
    notes: set[str]
    used_ignores: set[Place]
    failures: dict[Path, Failure]


def plan_share(workspace: Workspace, settings: Settings, paths: list[Path], *, rewrite: bool, lints: bool) -> Share:
    # A client of unknown origin is held anyway, unless the user vouches for it: then evidence against it counts.
    tracer = Tracer(workspace, telltales(settings) if settings.assume_responses else ())
    requests, ignores = Requests(tracer, settings, Requirements(workspace.project, settings)), Ignores()
    found = (request for module in workspace.modules(paths) for request in requests.starting_in(module))
    planner = Planner(requests, ignores, [request for request in found if request.site.api is not Api.RESPONSES])
    linted = lint(requests, ignores) if lints else Linted()
    drafts, changes = planner.plan(), list[Change]()
    if rewrite:
        drafts, changes = _proven(planner, drafts, linted)
    live = [draft for draft in drafts if not draft.blocks]
    findings = [*(finding for draft in drafts for finding in findings_of(draft, planner)), *linted.findings]
    findings += unused_ignores(ignores, workspace) if lints else ()
    floors = [(path, draft.floor) for draft in live for path in {edit.anchor.module.path for edit in draft.edits}]
    return Share(findings, changes, floors, _notes(live, settings), ignores.used, workspace.failures)


def _notes(live: list[Draft], settings: Settings) -> set[str]:
    calls = [draft.request for draft in live]
    applies = {
        _STORAGE_NOTE: any(not call.may_set("store") for call in calls),
        _AZURE_NOTE: settings.assume_responses and any("Azure" in one.name for call in calls for one in call.clients),
        _OLD_VARIABLES_NOTE: any(call.site.api is Api.OLD_CHAT for call in calls),
    }
    return {note for note in applies if applies[note]}


def gathered(workspace: Workspace, settings: Settings, shares: list[Share], *, rewrite: bool) -> Analysis | None:
    """None if two shares would change one file in different ways."""
    project = workspace.project
    changes = list(dict.fromkeys(change for share in shares for change in share.changes))
    if len({change.path for change in changes}) < len(changes):
        return None
    floors = dict(sorted((floor for share in shares for floor in share.floors), key=lambda floor: Version(floor[1])))
    manifests, notes = Requirements(project, settings).raise_to(dict(sorted(floors.items())))
    used = set().union(*(share.used_ignores for share in shares))
    findings = {
        (finding.place, finding.code): finding
        for share in shares
        for finding in share.findings
        if finding.place.path in project.selected and settings.enables(finding.code, finding.place.path)
        if finding.place not in used
    }
    for share in shares:
        workspace.failures.update(share.failures)
    return Analysis(
        findings=[findings[key] for key in sorted(findings)],
        changes=[*sorted(changes, key=lambda change: change.path), *manifests] if rewrite else [],
        notes=[*sorted(set().union(*(share.notes for share in shares))), *notes],
    )


def _proven(planner: Planner, drafts: list[Draft], linted: Linted) -> tuple[list[Draft], list[Change]]:
    """The changes, after holding each call whose file fails the proof."""
    from migrator.plan.rewriting import UnprovenError, changes_for

    tracer = planner.requests.tracer
    while True:
        live = [draft for draft in drafts if not draft.blocks]
        edits: list[Edit] = [*(edit for draft in live for edit in draft.edits), *linted.edits]
        try:
            return drafts, changes_for(edits, tracer)
        except UnprovenError as error:
            module, reason = error.node.module, f"The rewrite failed its own check: {error.why}."
            guilty = [draft for draft in live if any(edit.anchor.module is module for edit in draft.edits)]
            nearest = (
                [d for d in guilty if any(edit.anchor is error.node for edit in d.edits)] if error.is_local else []
            )
            for draft in nearest or guilty:
                planner.hold(draft.request, error.node, reason, "Migrate it by hand, and please report this.")
            if not guilty:
                tracer.workspace.failures[module.path] = Failure(module.path, reason)
                linted.give_up()
            drafts = planner.plan()
