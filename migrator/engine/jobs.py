"""Splits a large run into jobs for several cores.

A plan for some of the calls pulls in any others that their flows reach, so each job's result is right by itself.
"""

from __future__ import annotations

import os
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from migrator.calls.prefilter import indirect_files
from migrator.project.workspace import Workspace

WORTH_A_CORE = 80_000  # bytes of files with calls
_BYTES_TRACED_FROM_A_FILE = 15_000  # roughly, in other files
_MOST_CORES = 8
_MOST_JOBS_A_CORE = 24


class Job(NamedTuple):
    paths: list[Path]  # files with calls
    surveys: bool  # whether it also reports on all that is no call


class Backlog:
    """The jobs that this process has not taken on. One job's flows may turn out to reach others, as when a test mocks
    every call, and each of those would then repeat its work."""

    def __init__(self, jobs: list[Job]) -> None:
        self.open = [job.paths for job in jobs]

    def take(self, paths: list[Path]) -> dict[Path, None]:
        """All files of the jobs that have most of theirs among these, unless they were taken before."""
        given = set(paths)
        taken = [files for files in self.open if 2 * len(given.intersection(files)) > len(files)]
        self.open = [files for files in self.open if files not in taken]
        return {path: None for files in taken for path in files}


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores_worth_using(workspace: Workspace, paths: list[Path]) -> int:
    return max(1, min(available_cores(), _MOST_CORES, sum(map(workspace.size, paths)) // WORTH_A_CORE))


def _weight(workspace: Workspace, path: Path) -> int:
    return workspace.size(path) + _BYTES_TRACED_FROM_A_FILE


def split(workspace: Workspace, whole: Job, cores: int, *, by_folder: bool) -> list[Job]:
    """The largest job comes first. Neighbours stay together, since they need the same files, and for `fix` so do
    whole top folders, which may each get one module of adapters."""
    depth, sizes = len(workspace.project.root.parts), {path: _weight(workspace, path) for path in whole.paths}
    most = sum(sizes.values()) // cores
    least = most // _MOST_JOBS_A_CORE
    batches: list[list[Path]] = []
    size = most
    for _, folder in groupby(whole.paths, lambda path: path.parts[depth:-1][:1]):
        for number, path in enumerate(folder):
            if (size > least and not number) or (size >= most and not by_folder) or not batches:
                batches.append([])
                size = 0
            batches[-1].append(path)
            size += sizes[path]
    batches.sort(key=lambda paths: sum(map(sizes.__getitem__, paths)), reverse=True)
    if whole.surveys and sum(map(workspace.size, indirect_files(workspace))) > most // 2:
        return [Job([], surveys=True), *(Job(paths, surveys=False) for paths in batches)]
    return [Job(paths, whole.surveys and paths is batches[-1]) for paths in batches]
