from pathlib import Path

from migrator.report.rule_pages import page, pages, write_pages
from migrator.rule import Example, Rule


def test_the_manual_agrees_with_the_rules():
    written = {path.name: path.read_text("utf-8") for path in (Path(__file__).parents[2] / "docs/rules").glob("*.md")}
    assert written == pages(), "Run: python -m migrator.report.rule_pages docs/rules"


def test_a_page_shows_the_example_with_what_it_needs():
    example = Example("old()", "new()", "--bridge", {"requirements.txt": "openai\n"})
    assert page(Rule("RM999", "made-up", "It is old", "Why.", example)).endswith(
        "With `requirements.txt`:\n\n```text\nopenai\n```\n\n```python\nold()\n```\n\n"
        "After `migrate fix --bridge`:\n\n```python\nnew()\n```\n"
    )


def test_writing_removes_only_its_own_stale_pages(tmp_path):
    (tmp_path / "renamed.md").write_text(pages()["README.md"])
    (tmp_path / "mine.md").write_text("# Mine")
    write_pages(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {*pages(), "mine.md"}
