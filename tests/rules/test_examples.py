"""Each rule's own example, which `migrate explain` and the manual show."""

import re
from pathlib import Path

import pytest

from migrator.rule.registry import all_rules
from tests import harness
from tests.cases import Case
from tests.examples import write_after

RULES = Path(__file__).parents[2] / "rules"


def file_name(rule):
    return rule.name.replace("-", "_")


@pytest.mark.parametrize("rule", all_rules(), ids=file_name)
def test_the_example_draws_the_rule_and_is_fixed_as_shown(rule, tmp_path, request):
    example = rule.example
    case = Case(
        rule.name,
        {"main.py": example.before + "\n", "setup.cfg": "[flake8]\nmax-line-length = 100\n", **example.files},
        example.options.split(),
    )

    predicted, changed = harness.fixed(case, harness.planted(case, tmp_path))

    after = harness.shown(case, "main.py", changed["main.py"]) if "main.py" in changed else ""
    after = re.sub(r"(?s)^.*# Generated: [^\n]*", "", after).strip()
    if request.config.getoption("--update-cases") and after != example.after:
        paths = list(RULES.glob(f"*/{file_name(rule)}.py"))
        assert len(paths) == 1, f"The rule belongs in rules/FAMILY/{file_name(rule)}.py"
        write_after(paths[0], after)
    else:
        assert after == example.after
    codes = {place["code"] for finding in predicted for place in (finding, finding.get("blocker")) if place}
    assert rule.code in codes or (after and "RM101" in codes)


def test_codes_and_names_are_unique():
    rules = all_rules()
    assert len({rule.code for rule in rules}) == len({rule.name for rule in rules}) == len(rules)
