"""One run, from a project's files to findings and changes."""

from __future__ import annotations

from migrator.api.signs import CALL_SIGNS, files_in_outside_flows
from migrator.discover.project import Project
from migrator.index.cache import Cache
from migrator.index.stack import deeply
from migrator.index.store import FactStore
from migrator.results import Analysis
from migrator.settings import Settings
from migrator.trace.workspace import Workspace


def analyse(project: Project, settings: Settings, *, rewrite: bool) -> Analysis:
    """Writes no source file: with `rewrite`, the new contents are in the result."""
    store = FactStore(Cache(project.root) if settings.cache else None, project.progress)
    return deeply(lambda: _analyse(Workspace(project, store), settings, rewrite))


def _analyse(workspace: Workspace, settings: Settings, rewrite: bool) -> Analysis:
    selected = workspace.project.selected
    analysis = Analysis(files_checked=len(selected))
    relevant = sorted({*workspace.sifted(CALL_SIGNS, workspace.selected), *files_in_outside_flows(workspace)})
    if relevant:
        workspace.prepare(relevant)
        from migrator.plan.run import run

        workspace.modules(relevant)
        run(workspace, settings, analysis, rewrite=rewrite)
    # Another file that does not parse only holds the flows that may pass through it.
    analysis.failures = [
        failure
        for path, failure in sorted(workspace.failures.items())
        if path in relevant or (path in selected and not workspace.data(path))
    ]
    return analysis
