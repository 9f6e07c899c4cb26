"""One run, from a project's files to findings and changes."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

from migrator.calls.prefilter import files_to_plan, is_plainly_irrelevant, relevant_files
from migrator.engine.jobs import Backlog, Job, cores_worth_using, split
from migrator.engine.partial_result import PartialResult, clash, gathered
from migrator.engine.reuse import Reuse
from migrator.model.results import Analysis, Failure
from migrator.project.files import Project
from migrator.project.forks import in_parallel, spare_cores
from migrator.project.trees import TreeStore
from migrator.project.workspace import Workspace
from migrator.syntax.stack import deeply


def analyse(project: Project, store: TreeStore, *, rewrite: bool) -> Analysis:
    """Writes no source file: with `rewrite`, the new contents are in the result."""
    store.progress = project.progress
    with closing(store):
        return deeply(lambda: _analyse(Workspace(project, store), rewrite))


def _analyse(workspace: Workspace, rewrite: bool) -> Analysis:
    project, cache = workspace.project, workspace.store.cache
    reuse = Reuse(cache, workspace) if cache and not rewrite else None
    relevant = []
    if not is_plainly_irrelevant(workspace):
        if reuse:
            reuse.recall()
        relevant = relevant_files(workspace)
    shares = _shares(workspace, reuse, rewrite) if relevant else []
    analysis = gathered(project, shares, rewrite=rewrite)
    analysis.files_checked = len(project.selected)
    analysis.failures = _failures(workspace, shares, set(relevant))
    return analysis


def _shares(workspace: Workspace, reuse: Reuse | None, rewrite: bool) -> list[PartialResult]:
    wanted = files_to_plan(workspace)
    kept = reuse.shares_for(set(wanted)) if reuse else []
    settled = {path for share in kept for path in share.paths}
    job = Job([path for path in wanted if path not in settled], surveys=not any(share.surveyed for share in kept))
    if not (job.paths or job.surveys):
        return kept
    if reuse:
        reuse.take_snapshot()
    new = _planned(workspace, job, rewrite)
    if reuse:
        reuse.keep(new, kept)
    return kept + new


def _planned(workspace: Workspace, whole: Job, rewrite: bool) -> list[PartialResult]:
    cores = cores_worth_using(workspace, whole.paths, 1 + spare_cores())
    jobs = split(workspace, whole, cores, by_folder=rewrite) if cores > 1 else [whole]
    if len(jobs) == 1:
        workspace.prepare([*whole.paths, *(relevant_files(workspace) if whole.surveys else ())])
    else:
        workspace.store.close()
    from migrator.engine.run import plan_job  # late, so that parsing is under way meanwhile

    here, backlog = os.getpid(), Backlog(jobs)

    def plan(job: Job) -> list[PartialResult]:
        if os.getpid() != here:  # only the first process can wipe the bar
            workspace.project.progress = workspace.store.progress = lambda stage, done, total: None
        return plan_job(workspace, job, backlog, rewrite=rewrite)

    if len(jobs) > 1:
        shares = [share for found in in_parallel(plan, jobs, cores - 1) for share in found]
        if not clash(shares):
            return shares
    return plan_job(workspace, whole, Backlog([whole]), rewrite=rewrite)


def _failures(workspace: Workspace, shares: list[PartialResult], relevant: set[Path]) -> list[Failure]:
    """Another file that does not parse only holds the flows that may pass through it."""
    unread = {path for path in workspace.project.selected if not workspace.size(path)}
    found = workspace.failures | {failure.path: failure for share in shares for failure in share.failures}
    return [found[path] for path in sorted(found.keys() & (relevant | unread))]
