"""One run, from a project's files to findings and changes."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from migrator.calls.prefilter import files_to_plan, is_plainly_irrelevant, javascript_on_chat, relevant_files
from migrator.engine.jobs import Backlog, Job, cores_worth_using, split
from migrator.engine.partial_result import PartialResult, clash, gathered
from migrator.engine.reuse import Reuse
from migrator.model.results import Analysis, Failure
from migrator.project.cache import Cache
from migrator.project.files import Project, no_progress
from migrator.project.workspace import Workspace
from migrator.syntax.folds import FoldError
from migrator.syntax.stack import deeply


def analyse(project: Project, cache: Cache | None, *, rewrite: bool) -> Analysis:
    """Writes no source file: with `rewrite`, the new contents are in the result."""
    workspace = Workspace(project, cache)
    reuse = Reuse(cache, workspace) if cache and not rewrite else None
    relevant = []
    if not is_plainly_irrelevant(workspace):
        if reuse:
            reuse.recall()
        relevant = relevant_files(workspace)
    results = _results(workspace, reuse, rewrite) if relevant else []
    analysis = gathered(project, results, rewrite=rewrite)
    if analysis.changes:
        from migrator.engine.tidy import tidied

        analysis.changes = tidied(analysis.changes, project.root)
    analysis.files_checked = len(project.selected)
    analysis.failures = _failures(workspace, results, set(relevant))
    analysis.unchecked = javascript_on_chat(project)
    return analysis


def _results(workspace: Workspace, reuse: Reuse | None, rewrite: bool) -> list[PartialResult]:
    wanted = files_to_plan(workspace)
    kept = reuse.results_for(set(wanted)) if reuse else []
    settled = {path for result in kept for path in result.paths}
    job = Job([path for path in wanted if path not in settled], surveys=not any(result.surveyed for result in kept))
    if not (job.paths or job.surveys):
        return kept
    if reuse:
        reuse.take_snapshot()
    workspace.fold_all_but(wanted)  # `check` must not pass a call that `fix` could not parse
    new = _planned(workspace, job, rewrite)
    if reuse:
        reuse.keep(new, kept)
    return kept + new


def _planned(workspace: Workspace, whole: Job, rewrite: bool) -> list[PartialResult]:
    cores = cores_worth_using(workspace, whole.paths)
    jobs = split(workspace, whole, cores, by_folder=rewrite) if cores > 1 else [whole]
    if len(jobs) > 1:
        results = _planned_in_parallel(workspace, jobs, min(cores, len(jobs)), rewrite)
        if not clash(results):
            return results
    for done, path in enumerate(whole.paths, 1):
        deeply(partial(workspace.module, path))
        workspace.project.progress("Parsing", done, len(whole.paths))
    return _plan(workspace, Backlog([whole]), rewrite, whole)


def _planned_in_parallel(workspace: Workspace, jobs: list[Job], cores: int, rewrite: bool) -> list[PartialResult]:
    from migrator.engine.pool import in_parallel

    work, project = partial(_plan, workspace, Backlog(jobs), rewrite), workspace.project
    draw, project.progress = project.progress, no_progress  # only this process can wipe the bar
    by_job = in_parallel(work, jobs, cores, lambda done: draw("Planning", done, len(jobs)))
    project.progress = draw
    return [result for results in by_job for result in results]


def _plan(workspace: Workspace, backlog: Backlog, rewrite: bool, job: Job) -> list[PartialResult]:
    from migrator.engine.run import plan_job  # late: a run that has all its results in the cache never needs it

    before = backlog.open
    try:
        return deeply(lambda: plan_job(workspace, job, backlog, rewrite=rewrite))
    except FoldError:  # traces have already taken that file for one that parses
        workspace.stop_folding()
        backlog.open = before
        return _plan(workspace, backlog, rewrite, job)


def _failures(workspace: Workspace, results: list[PartialResult], relevant: set[Path]) -> list[Failure]:
    """Another file that does not parse only holds the flows that may pass through it."""
    unread = {path for path in workspace.project.selected if not workspace.size(path)}
    found = workspace.failures | {failure.path: failure for result in results for failure in result.failures}
    return [found[path] for path in sorted(found.keys() & (relevant | unread))]
