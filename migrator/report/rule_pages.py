"""A rule as Markdown, for `migrate explain` and the manual. To write the manual's pages:

python -m migrator.report.rule_pages docs/rules
"""

import sys
from pathlib import Path

from migrator.rule import Rule
from migrator.rule.registry import all_rules

_NOTICE = "<!-- Made from rules/ by `python -m migrator.report.rule_pages docs/rules`. -->\n"


def page(rule: Rule) -> str:
    example = rule.example
    blocks = [f"# {rule.code} {rule.name}", f"{rule.severity.title()}: {rule.summary}.", rule.explanation, "## Example"]
    for name, content in example.files.items():
        blocks += [f"With `{name}`:", _fenced(content, "python" if name.endswith(".py") else "text")]
    blocks.append(_fenced(example.before, "python"))
    if example.after:
        blocks += [f"After `{f'migrate fix {example.options}'.strip()}`:", _fenced(example.after, "python")]
    if example.mended:
        blocks += ["Mended by hand:", _fenced(example.mended, "python")]
    return "\n\n".join(blocks) + "\n"


def pages() -> dict[str, str]:
    """The manual's pages by file name."""
    rules = all_rules()
    rows = (f"| {rule.code} | [{rule.name}]({rule.name}.md) | {rule.severity} | {rule.summary} |\n" for rule in rules)
    index = (
        "# Rules\n\n"
        "An error is Chat Completions use, or Responses code that cannot work. A warning is a risk.\n"
        "`migrate explain RULE` prints a rule's page, and the [settings](../settings.md) choose which rules run.\n\n"
        "| Code | Name | Severity | What it finds |\n|---|---|---|---|\n"
    ) + "".join(rows)
    texts = {"README.md": index} | {f"{rule.name}.md": page(rule) for rule in rules}
    return {name: _NOTICE + text for name, text in texts.items()}


def write_pages(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.md"):
        if old.read_text("utf-8").startswith(_NOTICE):
            old.unlink()
    for name, text in pages().items():
        (folder / name).write_text(text, "utf-8", newline="\n")


def _fenced(code: str, language: str) -> str:
    return f"```{language}\n{code.strip()}\n```"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m migrator.report.rule_pages FOLDER")
    write_pages(Path(sys.argv[1]))
