"""One run, from a project's files to findings and changes."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from migrator.api.signs import CALL_SIGNS, CHAT_SIGNS, files_in_outside_flows
from migrator.discover.project import Project
from migrator.index.cache import Cache
from migrator.index.forks import Fork, spare_cores
from migrator.index.stack import deeply
from migrator.index.store import FactStore
from migrator.plan.shares import shares_of
from migrator.results import Analysis
from migrator.settings import Settings
from migrator.trace.workspace import Workspace


def analyse(project: Project, settings: Settings, *, rewrite: bool) -> Analysis:
    """Writes no source file: with `rewrite`, the new contents are in the result."""
    store = FactStore(Cache(project.root) if settings.cache else None, project.progress)
    return deeply(lambda: _analyse(Workspace(project, store), settings, rewrite))


def _analyse(workspace: Workspace, settings: Settings, rewrite: bool) -> Analysis:
    selected = workspace.project.selected
    relevant = sorted({*workspace.sifted(CALL_SIGNS, workspace.selected), *files_in_outside_flows(workspace)})
    analysis = _planned(workspace, settings, relevant, rewrite) if relevant else Analysis()
    analysis.files_checked = len(selected)
    # Another file that does not parse only holds the flows that may pass through it.
    analysis.failures = [
        failure
        for path, failure in sorted(workspace.failures.items())
        if path in relevant or (path in selected and not workspace.data(path))
    ]
    return analysis


def _planned(workspace: Workspace, settings: Settings, relevant: list[Path], rewrite: bool) -> Analysis:
    callers = workspace.sifted(CHAT_SIGNS.items(), relevant)
    ours, *others = shares_of(workspace, callers, 1 + spare_cores(), by_folder=rewrite)
    if others:
        workspace.store.spare_cores = 0
    else:
        workspace.prepare(relevant)
    from migrator.plan.run import Share, gathered, plan_share  # late, so that parsing is under way meanwhile

    def share(paths: list[Path], *, is_first: bool) -> Share:
        if is_first:
            workspace.modules(path for path in relevant if path not in callers)
        else:
            workspace.store.progress = lambda stage, done, total: None
        return plan_share(workspace, settings, paths, rewrite=rewrite, lints=is_first)

    forks = [Fork(partial(share, paths, is_first=False)) for paths in others]
    shares = [share(ours, is_first=True), *(fork.result() for fork in forks)]
    analysis = gathered(workspace, settings, list(filter(None, shares)), rewrite=rewrite) if all(shares) else None
    analysis = analysis or gathered(workspace, settings, [share(callers, is_first=True)], rewrite=rewrite)
    assert analysis
    return analysis
