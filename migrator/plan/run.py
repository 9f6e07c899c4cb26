"""Plans the migration, reviews Responses code, and gathers the results."""

from __future__ import annotations

from pathlib import Path

from packaging.version import Version

from migrator.api.request import Requests
from migrator.api.sites import Api
from migrator.edit.model import Edit
from migrator.lint import Linted, lint
from migrator.plan.draft import Draft
from migrator.plan.findings import findings_of, unused_ignores
from migrator.plan.ignores import Ignores
from migrator.plan.planner import Planner
from migrator.results import Analysis, Change, Failure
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


def run(workspace: Workspace, settings: Settings, analysis: Analysis, *, rewrite: bool) -> None:
    project, ignores = workspace.project, Ignores()
    requests = Requests(Tracer(workspace), settings, Requirements(project, settings))
    planner = Planner(requests, ignores)
    linted = lint(requests, ignores)
    drafts = planner.plan()
    if rewrite:
        drafts, analysis.changes = _proven(planner, drafts, linted)
    live = [draft for draft in drafts if not draft.blocks]

    floors: dict[Path, str] = {}
    for draft in sorted(live, key=lambda draft: Version(draft.floor)):
        floors |= {edit.anchor.module.path: draft.floor for edit in draft.edits}
    manifests, analysis.notes = requests.sdk.raise_to(floors)
    analysis.changes += manifests if rewrite else []
    if any(not draft.request.may_set("store") for draft in live):
        analysis.notes.insert(0, _STORAGE_NOTE)

    if settings.assume_responses and any("Azure" in client.name for draft in live for client in draft.request.clients):
        analysis.notes.append(_AZURE_NOTE)
    if any(draft.request.site.api is Api.OLD_CHAT for draft in live):
        analysis.notes.append(_OLD_VARIABLES_NOTE)

    found = [*(finding for draft in drafts for finding in findings_of(draft, planner)), *linted.findings]
    found += unused_ignores(ignores, workspace)
    unique = {
        (finding.place, finding.code): finding
        for finding in found
        if finding.place.path in project.selected and settings.enables(finding.code, finding.place.path)
    }
    analysis.findings = [unique[key] for key in sorted(unique)]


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
