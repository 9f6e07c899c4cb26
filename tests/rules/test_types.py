"""Code that passed mypy before `fix` passes it after."""

import re
import subprocess
import sys

from tests import cases, harness


def test_no_case_gains_a_type_error(tmp_path):
    lone = [case for case in cases.all_cases() if case.after and case.before.keys() == {"main.py"}]
    # The bridge is checked as source. Its copies would only make this slow.
    for number, case in enumerate(case for case in lone if "--bridge" not in case.options):
        folder = harness.planted(case, tmp_path / "work" / str(number))
        (tmp_path / f"before_{number}.py").write_bytes((folder / "main.py").read_bytes())
        harness.migrate(folder, "fix", "--no-cache", *case.options)
        (tmp_path / f"after_{number}.py").write_bytes((folder / "main.py").read_bytes())
    names = sorted(path.name for path in tmp_path.glob("*.py"))

    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--check-untyped-defs",
        "--ignore-missing-imports",
        *names,
    ]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    errors = re.findall(r"(?m)^(before|after)_(\d+)\.py:(\d+: error.*)", report)
    failed_before = {number for side, number, _ in errors if side == "before"}
    assert 0 < len(failed_before) < len(names) // 2 - 20, report[-500:]
    assert [error for error in errors if error[1] not in failed_before] == []
