import pytest

from tests import cases, harness


@pytest.mark.parametrize("case", cases.all_cases(), ids=str)
def test_case(case, tmp_path, request):
    original, migrated = harness.planted(case, tmp_path / "original"), harness.planted(case, tmp_path / "migrated")

    predicted, changed = harness.fixed(case, migrated)

    findings = [harness.describe(case, finding) for finding in predicted]
    after = {name: harness.shown(case, name, data) for name, data in changed.items()}
    if request.config.getoption("--update-cases"):
        cases.update(case, findings, after)
    else:
        assert findings == case.findings
        assert after == case.after
    for script in case.scripts if changed else ():
        harness.assert_same_behaviour(original, migrated, script, case.options)
