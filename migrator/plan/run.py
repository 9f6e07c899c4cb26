"""Plans the migration of some files' calls, and reviews Responses code."""

from __future__ import annotations

from pathlib import Path

from migrator.api.clients import telltales
from migrator.api.request import Requests
from migrator.api.signs import CHAT_SIGNS, relevant_files
from migrator.api.sites import Api
from migrator.edit.model import Edit
from migrator.lint import Linted, lint
from migrator.plan.draft import Draft
from migrator.plan.findings import findings_of, unused_ignores
from migrator.plan.ignores import Ignores
from migrator.plan.jobs import Job
from migrator.plan.planner import Planner
from migrator.plan.share import Share
from migrator.results import Change, Failure
from migrator.rulebook import all_rules
from migrator.sdk.requirements import Requirements
from migrator.settings import Settings
from migrator.trace.tracer import Tracer
from migrator.trace.workspace import Footprint, Workspace

_STORAGE_NOTE = "Responses stores replies unless told not to, so migrated calls pass `store=False`."
_AZURE_NOTE = "Azure needs API version 2025-03-01-preview or later. Check wherever you set it outside the code."
_OLD_VARIABLES_NOTE = (
    "The current SDK ignores OPENAI_API_BASE and OPENAI_ORGANIZATION. Wherever you set those outside the code,"
    " set OPENAI_BASE_URL and OPENAI_ORG_ID instead."
)


def plan_job(workspace: Workspace, settings: Settings, job: Job, *, rewrite: bool) -> list[Share]:
    """`check` makes its shares as small as the flows allow, so that an edit leaves most of them to be used again."""
    all_rules()  # loaded now, while the first files are being parsed
    if rewrite:
        return [_plan_share(workspace, settings, job, set(), rewrite=True)]
    shares = [_plan_share(workspace, settings, Job([], lints=True), set(), rewrite=False)] if job.lints else []
    waiting = set(job.paths)
    for path in job.paths:
        if path in waiting:
            shares.append(_plan_share(workspace, settings, Job([path], lints=False), waiting, rewrite=False))
            waiting.difference_update(shares[-1].paths)
    return shares


def _plan_share(workspace: Workspace, settings: Settings, job: Job, others: set[Path], *, rewrite: bool) -> Share:
    """Those of the `others` that its traces open join the share, as they would mostly trace the same again."""
    footprint = workspace.footprint = Footprint.empty()
    # A client of unknown origin is held anyway, unless the user vouches for it: then evidence against it counts.
    tracer = Tracer(workspace, telltales(settings) if settings.assume_responses else ())
    requests, ignores = Requests(tracer, settings, Requirements(workspace.project, settings)), Ignores()
    planner, paths = Planner(requests, ignores), list(job.paths)
    drafts = planner.plan(paths)
    while joining := sorted((footprint.files & others).difference(paths)):
        paths += joining
        drafts = planner.plan(joining)
    linted = _linted(requests, ignores) if job.lints else Linted()
    drafts, changes = _proven(planner, drafts, linted) if rewrite else (drafts, [])
    live = [draft for draft in drafts if not draft.blocks]
    findings = [*(finding for draft in drafts for finding in findings_of(draft, planner)), *linted.findings]
    findings += unused_ignores(ignores, workspace) if job.lints else ()
    workspace.footprint = Footprint.empty()
    return Share(
        paths=paths,
        lints=job.lints,
        findings=findings,
        changes=changes,
        floors=[(path, draft.floor) for draft in live for path in {edit.anchor.module.path for edit in draft.edits}],
        notes=_notes(live, settings),
        used_ignores=list(ignores.used),
        failures=[workspace.failures[path] for path in footprint.files & workspace.failures.keys()],
        footprint=footprint,
        probes=dict(workspace.project.probes),
    )


def _linted(requests: Requests, ignores: Ignores) -> Linted:
    workspace = requests.tracer.workspace
    callers = set(workspace.selected_showing(CHAT_SIGNS.items()))
    workspace.modules(path for path in relevant_files(workspace) if path not in callers)  # to learn if they parse
    return lint(requests, ignores)


def _notes(live: list[Draft], settings: Settings) -> list[str]:
    calls = [draft.request for draft in live]
    applies = {
        _STORAGE_NOTE: any(not call.may_set("store") for call in calls),
        _AZURE_NOTE: settings.assume_responses and any("Azure" in one.name for call in calls for one in call.clients),
        _OLD_VARIABLES_NOTE: any(call.site.api is Api.OLD_CHAT for call in calls),
    }
    return [note for note in applies if applies[note]]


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
