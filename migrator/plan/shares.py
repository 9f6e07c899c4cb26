"""Splits a large run between cores.

A plan for some of the calls pulls in any others that their flows reach, so each share is right by itself.
"""

from __future__ import annotations

from itertools import groupby
from pathlib import Path

from migrator.trace.workspace import Workspace

WORTH_A_CORE = 80_000  # bytes of files with calls


def shares_of(workspace: Workspace, paths: list[Path], cores: int, *, by_folder: bool) -> list[list[Path]]:
    """Neighbours stay together, since they need the same files. For `fix` so do whole top folders, which may each
    get one module of adapters."""
    root, sizes = workspace.project.root, {path: len(workspace.data(path)) for path in paths}
    total = sum(sizes.values())
    count = max(1, min(cores, total // WORTH_A_CORE))
    shares: list[list[Path]] = [[] for _ in range(count)]
    done = 0
    for _, run in groupby(paths, lambda path: path.parts[len(root.parts) :][:1] if by_folder else path):
        group = list(run)
        size = sum(sizes[path] for path in group)
        shares[min((done + size // 2) * count // max(total, 1), count - 1)] += group
        done += size
    return [share for share in shares if share] or [[]]
