"""Times `migrate` on a copy of a tree: python3 dev.py python benchmarks/measure.py FOLDER

If ast-grep is on the PATH, it runs in turn on the same tree, as a yardstick.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

YARDSTICK = ["ast-grep", "scan", "--json=stream", "-r", str(Path(__file__).resolve().with_name("patterns.yml")), "."]


def measured(command: list[str], folder: Path) -> tuple[float, float]:
    """Wall seconds, and the peak memory of the largest process in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"`{shlex.join(command)}` exited with {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--copies", type=int, default=1, help="of the folder, side by side, to see how times grow")
    options = parser.parse_args()
    has_yardstick = shutil.which(YARDSTICK[0]) is not None
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "tree"

        def copy() -> list[str]:
            shutil.rmtree(tree, ignore_errors=True)
            left_out = shutil.ignore_patterns(".git", ".migrate_cache")
            for target in [tree / f"copy{n}" for n in range(options.copies)] if options.copies > 1 else [tree]:
                shutil.copytree(options.folder, target, symlinks=True, ignore=left_out)
            (tree / "pyproject.toml").touch()  # so that a run on one file still sees the whole project
            return ["."]

        copy()
        callers = sorted(path for path in tree.rglob("*.py") if b".chat.completions" in path.read_bytes())
        edited = (callers or sorted(tree.rglob("*.py")))[len(callers) // 2]

        def edit() -> list[str]:
            edited.write_bytes(edited.read_bytes() + b"\nedited = True\n")
            return ["."]

        runs: dict[str, tuple[list[str], Callable[[], list[str]]]] = {
            "cold": (["check", "--no-cache"], lambda: ["."]),
            "cold, no advice": (["check", "--no-cache", "--no-advice"], lambda: ["."]),
            "warm": (["check"], lambda: ["."]),
            "warm, one file changed": (["check"], edit),
            "the same, no advice": (["check", "--no-advice"], edit),
            "hook on that file": (["check", "--no-advice"], lambda: edit() and [str(edited)]),
            "fix": (["fix", "--no-cache", "--assume-responses"], copy),
        }
        for name, (arguments, prepare) in runs.items():
            ours, theirs = [], []
            for _ in range(1 + options.rounds):  # the first round only warms the caches
                paths = prepare()
                theirs.append(measured(YARDSTICK, tree)[0] if has_yardstick else 0)
                ours.append(measured([sys.executable, "-m", "migrator", *arguments, *paths], tree))
            seconds, memory = (median(column) for column in zip(*ours[1:], strict=True))
            ratio = f"  {seconds / median(theirs[1:]):5.2f} x ast-grep" if has_yardstick else ""
            print(f"{name:24}{seconds:6.2f} s{memory:6.0f} MB{ratio}", flush=True)


if __name__ == "__main__":
    main()
