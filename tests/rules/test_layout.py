"""A rule's source, its cases and its page share one name."""

import importlib
import re
from pathlib import Path

from migrator.rule.registry import all_rules
from tests import cases

ROOT = Path(__file__).parents[2]
SOURCES = [path for path in (ROOT / "rules").glob("*/*.py") if path.stem != "__init__"]


def test_each_rule_is_in_the_file_of_its_name():
    modules = [importlib.import_module(f"migrator_rules.{path.parent.name}.{path.stem}") for path in SOURCES]
    assert [module.rule.name.replace("-", "_") for module in modules] == [path.stem for path in SOURCES]
    assert {module.rule for module in modules} == set(all_rules())


def test_each_rule_has_cases_and_a_page_of_its_name():
    with_cases = {case.file.relative_to(cases.FOLDER).with_suffix("").parts[:2] for case in cases.all_cases()}
    pages = {path.stem for path in (ROOT / "docs/rules").glob("*.md")} - {"README"}
    assert {parts for parts in with_cases if parts[0] != "engine"} == {
        (path.parent.name, path.stem) for path in SOURCES
    }
    assert pages == {rule.name for rule in all_rules()}


def test_each_file_of_cases_has_a_title_a_sentence_and_distinct_headings():
    for file in cases.FOLDER.rglob("*.md"):
        found = cases.cases_in(file)
        assert re.match(r"##? .+\n\n(?!#|```).", file.read_text("utf-8")), file
        assert found, file
        assert all(case.before for case in found), file
        assert len({case.title for case in found}) == len(found), file
