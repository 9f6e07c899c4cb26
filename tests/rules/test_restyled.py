"""However a case is written, `fix` keeps what it does. RESTYLE_ROUNDS=1000 makes a long round of it."""

import os
from random import Random

import pytest

from tests import cases, harness
from tests.restyle import restyled
from tests.trees import plant

RUNNABLE = [case for case in cases.all_cases() if case.after and case.scripts and case.before.keys() == {"main.py"}]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RESTYLE_ROUNDS", "16"))))
def test_a_restyled_case_behaves_the_same_after_fix(seed, tmp_path):
    random = Random(seed)
    case = random.choice(RUNNABLE)
    text = case.before["main.py"]
    files = {"main.py": restyled(harness.preamble_for("main.py", text) + text, random)}
    original, migrated = plant(tmp_path / "original", files), plant(tmp_path / "migrated", files)

    predicted, changed = harness.fixed(case, migrated)

    assert changed, f"{case}: {[finding['blocker'] for finding in predicted]}"
    for script in case.scripts:
        harness.assert_same_behaviour(original, migrated, script, case.options)
