"""One run, from a project's files to findings and changes: sift, index, trace, plan, prove."""

from __future__ import annotations

import gc
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from migrator.discover.project import Project
from migrator.results import Analysis
from migrator.settings import Settings


def analyse(project: Project, settings: Settings, *, rewrite: bool) -> Analysis:
    """Writes no source file: with `rewrite`, the new contents are in the result."""
    from migrator.index.stack import deeply

    was_collecting = gc.isenabled()
    gc.disable()  # a run builds many nodes and frees none, so collections only cost
    try:
        return deeply(lambda: _analyse(project, settings, rewrite))
    finally:
        if was_collecting:
            gc.enable()


def _analyse(project: Project, settings: Settings, rewrite: bool) -> Analysis:
    from packaging.version import Version

    from migrator.adapters.catalog import generated_spans
    from migrator.api.request import Request, Requests
    from migrator.api.sites import SIGNS, Api
    from migrator.index.cache import FactStore
    from migrator.plan.findings import findings_of
    from migrator.plan.ignores import Ignores
    from migrator.plan.planner import Planner
    from migrator.sdk.requirements import Requirements
    from migrator.trace.tracer import Tracer
    from migrator.trace.workspace import Workspace

    workspace = Workspace(project, FactStore())
    tracer = Tracer(workspace)
    sdk = Requirements(project, settings)
    requests = Requests(tracer, settings, sdk)
    mentioning = sorted({path for word, sign in SIGNS.items() for path in workspace.matching(word, sign)})

    def calls_in(paths: Iterable[Path]) -> list[Request]:
        return [
            request
            for module in workspace.modules(paths)
            for generated in [generated_spans(module.source.text)]
            for request in requests.starting_in(module)
            if request.site.api is not Api.RESPONSES
            and not any(start <= request.node.start < end for start, end in generated)
        ]

    asked = calls_in(path for path in mentioning if path in project.selected)
    planner = Planner(asked, cache(lambda: calls_in(mentioning)), sdk, Ignores())
    analysis = Analysis(files_checked=len(project.selected))
    while True:
        drafts = planner.plan()
        live = [draft for draft in drafts if not draft.blocks]
        if not rewrite or not live:
            break
        from migrator.plan.rewriting import UnprovenError, changes_for

        try:
            analysis.changes = changes_for([edit for draft in live for edit in draft.edits], tracer, project)
            break
        except UnprovenError as error:
            for draft in live:
                if any(edit.anchor.module is error.node.module for edit in draft.edits):
                    reason = f"The rewrite failed its own check: {error.why}."
                    planner.hold(draft.request, error.node, reason, "Migrate it by hand, and please report this.")
    floors: dict[Path, str] = {}
    for draft in sorted(live, key=lambda draft: Version(draft.floor)):
        floors |= {edit.anchor.module.path: draft.floor for edit in draft.edits}
    manifests, analysis.notes = sdk.raise_to(floors)
    analysis.changes += manifests if rewrite else []
    if any(not draft.request.may_set("store") for draft in live):
        analysis.notes.insert(0, "Responses stores replies unless told not to, so migrated calls pass `store=False`.")
    found = (finding for draft in drafts for finding in findings_of(draft, planner))
    kept = {
        (f.place, f.code): f
        for f in found
        if f.place.path in project.selected and settings.enables(f.code, f.place.path)
    }
    analysis.findings = [kept[key] for key in sorted(kept)]
    analysis.failures = [
        failure
        for path, failure in workspace.failures.items()
        if path in project.selected and (path in mentioning or not workspace.data(path))
    ]
    return analysis
