"""Each rule's own example, which `migrate explain` and the manual show."""

import ast
import re
import sys
import textwrap
from pathlib import Path

import pytest

from migrator.rule.registry import all_rules
from tests import harness
from tests.cases import Case


def write_after(rule, after):
    module = next(
        m for name, m in sys.modules.items() if name.startswith("migrator_rules") and vars(m).get("rule") is rule
    )
    path = Path(module.__file__)
    lines = path.read_text().splitlines(keepends=True)
    call = next(
        node for node in ast.walk(ast.parse("".join(lines))) if getattr(getattr(node, "func", 0), "id", 0) == "Example"
    )
    literal = textwrap.indent('"""\n' + after.replace("\\", "\\\\") + '\n""",\n', " " * 8) if after else ""
    lines[call.args[0].end_lineno : call.args[-1].end_lineno] = [literal]
    path.write_text("".join(lines))


@pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.name)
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
    if request.config.getoption("--update-cases"):
        write_after(rule, after)
    else:
        assert after == example.after
    codes = {place["code"] for finding in predicted for place in (finding, finding.get("blocker")) if place}
    assert rule.code in codes or (after and "RM101" in codes)


def test_codes_and_names_are_unique():
    rules = all_rules()
    assert len({rule.code for rule in rules}) == len({rule.name for rule in rules}) == len(rules)
