"""Reads and writes the cases of fixtures/cases. fixtures/README.md describes the format."""

import json
import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from migrator.verify.server import Citation, Reply, ToolCall

FOLDER = Path(__file__).parent.parent / "fixtures" / "cases"
_BLOCK = re.compile(r"^```\w+ (\w+) ?(.*)\n((?:.*\n)*?)```\n\n?", re.MULTILINE)
_FENCED_OR_HEADING = re.compile(r"^```.*?^```$|^## ", re.MULTILINE | re.DOTALL)
_LANGUAGES = {".py": "python", ".toml": "toml", ".json": "json"}


@dataclass
class Case:
    title: str
    before: dict[str, str] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)
    scripts: list[list[Reply]] = field(default_factory=lambda: [[Reply(text="A fine answer.")]])
    findings: list[str] = field(default_factory=list)
    after: dict[str, str] = field(default_factory=dict)
    file: Path | None = None
    text: str = ""

    def __str__(self):
        return f"{self.file.relative_to(FOLDER).with_suffix('').as_posix()}: {self.title}" if self.file else self.title


def all_cases():
    return [case for file in sorted(FOLDER.rglob("*.md")) for case in cases_in(file)]


def cases_in(file):
    opening, *sections = _sections(file)
    if _BLOCK.search(opening):  # a file with one case needs no second heading
        sections.insert(0, opening)
    return [_read(file, section) for section in sections]


def _sections(file):
    text = file.read_text(encoding="utf-8").rstrip() + "\n"
    starts = [found.start() for found in _FENCED_OR_HEADING.finditer(text) if found[0] == "## "]
    return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]


def _title(section):
    return section.partition("\n")[0].lstrip("#").strip()


def _read(file, section):
    case = Case(_title(section), file=file, text=section)
    for kind, name, body in _BLOCK.findall(section):
        if kind in ("before", "after"):
            getattr(case, kind)[name or "main.py"] = body
        elif kind == "replies":
            case.scripts = [[_reply(**reply) for reply in json.loads(line)] for line in body.splitlines()]
        else:
            setattr(case, kind, {"options": body.split(), "findings": body.splitlines()}[kind])
    return case


def _reply(calls=(), citations=(), **fields):
    return Reply(calls=[ToolCall(*call) for call in calls], citations=[Citation(*c) for c in citations], **fields)


def update(case, findings, after):
    blocks = ["```text findings\n" + "".join(f"{line}\n" for line in findings) + "```\n"]
    for name, text in after.items():
        label = "" if name == "main.py" else f" {name}"
        blocks.append(f"```{_LANGUAGES.get(Path(name).suffix, 'text')} after{label}\n{text}```\n")

    def filled_in(section):
        given = _BLOCK.sub(lambda block: "" if block[1] in ("findings", "after") else block[0], section)
        return "\n".join([given.rstrip() + "\n", *blocks, ""])

    rewrite(case, filled_in)


def rewrite(case, change):
    """Passes the case's text through `change`. The file is read anew, since its other cases may have changed."""
    sections = _sections(case.file)
    at = max(at for at, section in enumerate(sections) if _title(section) == case.title)  # the file's may be the same
    sections[at] = change(sections[at])
    case.file.write_text("".join(sections).rstrip() + "\n", encoding="utf-8")
