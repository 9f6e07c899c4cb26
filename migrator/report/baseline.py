"""Findings that a project has accepted for now, known by their code rather than their line."""

import json
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from migrator.model.results import Finding
from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.report.model import Report
from migrator.syntax.source.text import SourceError, load_text

DEFAULT_NAME = ".migrate-baseline.json"
FORMAT_VERSION = 1


class Entry(NamedTuple):
    path: str  # from the baseline's folder
    code: str
    head: str  # a digest of the flagged code up to its first bracket, which outlasts an edited prompt
    lines: str  # a digest of all its lines, which tells similar findings apart


@dataclass
class Baseline:
    path: Path
    saved: bytes | None = None
    entries: list[Entry] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Baseline":
        try:
            data = path.read_bytes()
            document = json.loads(load_text(path, data).text)
            if document["version"] != FORMAT_VERSION:
                found = f"The baseline has format {document['version']!r}, and this version reads {FORMAT_VERSION}."
                raise SourceError(path, f"{found} Upgrade migrate, or delete the file and write it again.")
            entries = [Entry(*(str(entry[key]) for key in Entry._fields)) for entry in document["findings"]]
        except OSError as error:
            advice = "`migrate check --write-baseline` creates it."
            raise SourceError(path, f"Cannot read the baseline: {error.strerror}. {advice}") from error
        except json.JSONDecodeError as error:
            raise SourceError(path, f"The baseline is not valid JSON: {error}.") from error
        except (KeyError, TypeError) as error:
            raise SourceError(path, "The file is not a baseline that migrate wrote.") from error
        return cls(path, data, entries)

    def encode(self) -> bytes:
        """One finding a line, sorted, so that branches merge well."""
        lines = ",".join(f"\n    {json.dumps(entry._asdict())}" for entry in sorted(self.entries))
        return f'{{\n  "version": {FORMAT_VERSION},\n  "findings": [{lines}\n  ]\n}}\n'.encode()

    def record(self, report: Report, was_checked: Callable[[Path], bool]) -> None:
        """Replaces the entries of the paths that were checked."""
        kept = [
            entry for entry in self.entries if not was_checked(Path(os.path.normpath(self.path.parent / entry.path)))
        ]
        self.entries = kept + [self._entry(finding, report) for finding in report.findings]

    def filter(self, report: Report) -> None:
        """Takes the recorded findings out of the report. Each entry excuses one."""
        if not self.entries:
            return
        exact = Counter(self.entries)
        changed = []
        for finding in report.findings:
            entry = self._entry(finding, report)
            if not _take(exact, entry):
                changed.append((finding, entry))
        similar = Counter(entry._replace(lines="") for entry in exact.elements())
        new = [finding for finding, entry in changed if not _take(similar, entry._replace(lines=""))]
        report.in_baseline, report.findings = len(report.findings) - len(new), new

    def _entry(self, finding: Finding, report: Report) -> Entry:
        place = finding.place
        lines = report.sources.lines(place)[place.line - 1 : place.end_line] or [""]
        flagged = lines[0][place.column - 1 : place.end_column - 1 if len(lines) == 1 else None]
        path = Path(os.path.relpath(place.path, self.path.parent)).as_posix()
        return Entry(path, finding.code, _digest(flagged.partition("(")[0]), _digest("".join(lines)))


class Baselines:
    """Each file's findings belong in the baseline of its own settings."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._loaded: dict[Path, Baseline] = {}

    @property
    def is_empty(self) -> bool:
        return not self._loaded

    def load(self, in_use: Iterable[Settings], *, may_be_missing: bool) -> None:
        for settings in in_use:
            for path in self._candidates(settings):
                is_required = path == settings.baseline and not may_be_missing
                if path not in self._loaded and (is_required or path.exists()):
                    self._loaded[path] = Baseline.load(path)

    def filter(self, report: Report) -> None:
        """Takes the recorded findings out of the report."""
        if not self._loaded:
            return
        groups = defaultdict(list)
        for finding in report.findings:
            candidates = self._candidates(self._project.settings.of(finding.place.path))
            groups[next((path for path in candidates if path in self._loaded), None)].append(finding)
        new = set()
        for path, findings in groups.items():
            part = replace(report, findings=findings)
            if path:
                self._loaded[path].filter(part)
            new.update(part.findings)
        remaining = [finding for finding in report.findings if finding in new]
        report.in_baseline, report.findings = len(report.findings) - len(remaining), remaining

    def record(self, report: Report, main: Settings) -> list[tuple[Baseline, int]]:
        """The baselines to write, each with the number of findings that it took."""
        groups: dict[Path, list[Finding]] = {self._path(main): []}
        for finding in report.findings:
            groups.setdefault(self._path(self._project.settings.of(finding.place.path)), []).append(finding)
        recorded = []
        for path in sorted({*groups, *self._loaded}):
            baseline, findings = self._loaded.setdefault(path, Baseline(path)), groups.get(path, [])
            old_entries = baseline.entries
            baseline.record(replace(report, findings=findings), self._project.covers)
            if path in groups or baseline.entries != old_entries:
                recorded.append((baseline, len(findings)))
        return recorded

    def _candidates(self, settings: Settings) -> list[Path]:
        """Until a table has a baseline of its own, one further out may hold its findings."""
        tree = self._project.settings
        outer = tree.in_folder(settings.file.parent)[1:] if settings.file else []
        return [self._path(each) for each in (settings, *outer)]

    def _path(self, settings: Settings) -> Path:
        return settings.baseline or (settings.file.parent if settings.file else self._project.root) / DEFAULT_NAME


def _take(unused: Counter[Entry], entry: Entry) -> bool:
    if not unused[entry]:
        return False
    unused[entry] -= 1
    return True


def _digest(code: str) -> str:
    """Leaves out what a formatter changes."""
    tokens = "".join(code.replace("'", '"').replace(",", "").split())
    return f"{zlib.crc32(tokens.encode(errors='surrogatepass')):08x}"
