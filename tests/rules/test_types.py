"""Code that passed mypy before `fix` passes it after."""

import re
import subprocess
import sys

from tests import cases, harness


def type_errors(folder, programs):
    """An error of each program that has any."""
    for name, program in programs.items():
        (folder / name).write_bytes((program / "main.py").read_bytes())
    command = [sys.executable, "-m", "mypy", "--config-file=", "--check-untyped-defs", "--ignore-missing-imports"]
    run = subprocess.run([*command, *programs], cwd=folder, capture_output=True, text=True)
    assert run.returncode in (0, 1), run.stdout + run.stderr
    return dict(re.findall(r"(?m)^(\w+\.py):(\d+: error.*)", run.stdout))


def test_no_case_gains_a_type_error(tmp_path):
    # The bridge is checked as source. Its copies would only make this slow.
    lone = [case for case in cases.all_cases() if case.after and case.before.keys() == {"main.py"}]
    named = {f"case_{number}.py": case for number, case in enumerate(lone) if "--bridge" not in case.options}
    programs = {name: harness.planted(case, tmp_path / "work" / name) for name, case in named.items()}
    failed_before = type_errors(tmp_path, programs)
    assert 0 < len(failed_before) < len(programs) - 20

    sound = {name: program for name, program in programs.items() if name not in failed_before}
    for name, program in sound.items():
        (program / "mypy.ini").write_text("[mypy]\n")
        harness.fix(program, *named[name].options)

    assert {str(named[name]): error for name, error in type_errors(tmp_path, sound).items()} == {}
