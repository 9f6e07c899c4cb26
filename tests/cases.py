"""Reads and writes the cases of fixtures/cases. fixtures/README.md describes the format."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from migrator.verify.server import Citation, Reply, ToolCall

FOLDER = Path(__file__).parent.parent / "fixtures" / "cases"
_BLOCK = re.compile(r"^```\w+ (\w+) ?(.*)\n((?:.*\n)*?)```\n\n?", re.MULTILINE)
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

    def __str__(self):
        return f"{self.file.relative_to(FOLDER).with_suffix('').as_posix()}: {self.title}" if self.file else self.title


def all_cases():
    return [_read(file, section) for file in sorted(FOLDER.rglob("*.md")) for section in _sections(file)[1:]]


def _sections(file):
    return re.split(r"(?m)^(?=## )", file.read_text(encoding="utf-8"))


def _read(file, section):
    case = Case(section.splitlines()[0].removeprefix("## "), file=file)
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
    sections = []
    for section in _sections(case.file):
        if section.startswith(f"## {case.title}\n"):
            given = _BLOCK.sub(lambda block: "" if block[1] in ("findings", "after") else block[0], section)
            section = "\n".join([given.rstrip() + "\n", *blocks, ""])
        sections.append(section)
    case.file.write_text("".join(sections).rstrip() + "\n", encoding="utf-8")
