"""Each rule's own example, which `migrate explain` and the manual show."""

import json
import re
from pathlib import Path

import pytest

from migrator.rule.registry import all_rules
from migrator.verify.examples import example_of
from migrator.verify.server import Reply, ToolCall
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
    if rule.code.startswith(("RM5", "RM6")):
        assert after or example.mended, "Give the example `mended=`: the code that following the help gives."
        assert_that_the_help_gives_working_code(rule, tmp_path)


def assert_that_the_help_gives_working_code(rule, folder):
    """The folder holds what `fix` made of the example of a rule for Responses code."""
    example = rule.example
    if example.mended:
        harness.planted(Case(rule.name, {"main.py": example.mended + "\n"}), folder)
        findings = harness.check(folder)
        assert not [finding for finding in findings if finding["severity"] == "error" or finding["code"] == rule.code]

    crash, _, requests = harness.observed(folder, model)

    assert crash is None
    assert not [request.refused for request in requests if request.refused]


def model(request):
    """Calls each function on offer, and answers once it has their results."""
    functions = [tool for tool in request.body.get("tools") or () if tool["type"] == "function"]
    if functions and request.items[-1].get("type") != "function_call_output":
        return Reply(calls=[ToolCall(tool["name"], fitting(tool.get("parameters"))) for tool in functions])
    return Reply(text=fitting(request.body.get("text", {}).get("format", {}).get("schema")))


def fitting(schema):
    return json.dumps(example_of(schema) if schema else {})


def test_codes_and_names_are_unique():
    rules = all_rules()
    assert len({rule.code for rule in rules}) == len({rule.name for rule in rules}) == len(rules)
