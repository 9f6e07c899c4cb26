"""The two versions of a project that are compared."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from packaging.version import Version

from migrator.model.results import Analysis, Failure, Outcome, Place
from migrator.project.files import Project
from migrator.project.requirements.requirements import Requirements
from migrator.project.root import display
from migrator.project.walk import SOURCE_SUFFIXES
from migrator.report.terminal import count
from migrator.syntax.source import Source, SourceError, load_source
from migrator.write.files import contents

from .evidence import Evidence, Line, VerifyError
from .sites.calls import moved_calls

Side = Literal["original", "migrated"]


@dataclass
class Migration:
    project: Project
    # Each side's version of the files that differ. None stands for a file that the side lacks.
    files: dict[Side, dict[Path, bytes | None]]
    calls: list[Place]  # the migrated calls, in the original
    drop: frozenset[str] = frozenset()
    revision: str | None = None  # without one, the migrated side is what `fix` would write
    notes: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    _sources: dict[tuple[Side, Path], Source | None] = field(default_factory=dict)

    @classmethod
    def planned(cls, project: Project, analysis: Analysis, drop: frozenset[str]) -> "Migration":
        calls = [finding for finding in analysis.findings if finding.is_call]
        moved = sorted({finding.place for finding in calls if finding.outcome != Outcome.HELD})
        held = sum(finding.outcome == Outcome.HELD for finding in calls)
        files: dict[Side, dict[Path, bytes | None]] = {
            "original": {change.path: change.before for change in analysis.changes},
            "migrated": {change.path: change.after for change in analysis.changes},
        }
        notes = [f"`fix` holds {count(held, 'call')} on Chat Completions. `migrate check` says why."] if held else []
        return cls(project, files, moved, drop, None, notes, analysis.failures)

    @classmethod
    def since(cls, project: Project, revision: str, drop: frozenset[str]) -> "Migration":
        original = _files_at(project.root, revision)
        migration = cls(
            project, {"original": original, "migrated": {p: contents(p) for p in original}}, [], drop, revision
        )
        migration.notes.append(f"Calls are named by their lines in `{revision}`.")
        for path in sorted(original):
            if (path.suffix.lower() in SOURCE_SUFFIXES or path in project.selected) and project.covers(path):
                migration.calls += moved_calls(migration.source("original", path), migration.source("migrated", path))
        return migration

    @classmethod
    def alone(cls, project: Project) -> "Migration":
        """Both sides are the working tree."""
        return cls(project, {"original": {}, "migrated": {}}, [])

    @property
    def has_changes(self) -> bool:
        """Whether a request may have moved. A framework that was switched by hand has no call to show for it."""
        return bool(self.calls or (self.revision and self.files["original"]))

    @property
    def why_nothing_moved(self) -> str:
        if not self.revision:
            return (
                "`fix` would migrate no call here. After a fix, name the commit before it: `--against REV`. Code that"
                " was always on Responses can be run with `--alone -- COMMAND`."
            )
        advice = " If a framework makes the calls, give a command: `-- COMMAND`." if self.has_changes else ""
        return f"No Chat Completions call has changed since `{self.revision}`.{advice}"

    def untried_floors(self, version: str | None) -> list[str]:
        """A note if the migrated project allows an older SDK than the one that ran."""
        written = {path: data for path, data in self.files["migrated"].items() if data is not None}
        requirements = Requirements(Project([self.project.root], self.project.settings.default, written))
        floors = {floor for path in written if path.suffix in SOURCE_SUFFIXES and (floor := requirements.lowest(path))}
        if not version or not floors or Version(lowest := min(floors, key=Version)) >= Version(version):
            return []
        return [
            f"This ran on openai {version}. The project allows {lowest}, which was not tried. To try it, install that"
            " version for a command and run `migrate verify -- COMMAND`."
        ]

    def without_evidence(self, form: str) -> Evidence:
        """The report where no call has moved."""
        method = "The command was not run." if form == "command" else ""
        return Evidence(form, method, [], self.notes, self.failures, self.why_nothing_moved)

    def data(self, side: Side, path: Path) -> bytes | None:
        if path in self.files[side]:
            return self.files[side][path]
        try:
            return self.project.read(path)
        except SourceError:
            return None

    def source(self, side: Side, path: Path) -> Source | None:
        if (side, path) not in self._sources:
            data = self.data(side, path)
            try:
                self._sources[side, path] = None if data is None else load_source(path, data)
            except SourceError:
                self._sources[side, path] = None
        return self._sources[side, path]

    def line(self, side: Side, path: Path, number: int, cell: int | None = None) -> Line:
        source = self.source(side, path)
        text = "".join(source.lines(cell)[number - 1 : number]) if source else ""
        return Line(display(path), number, text.strip(), cell)

    def line_at(self, side: Side, place: Place) -> Line:
        return self.line(side, place.path, place.line, place.cell)


def _files_at(root: Path, revision: str) -> dict[Path, bytes | None]:
    """The regular files that differ from the working tree, as the revision has them."""
    if not (root / ".git").exists():
        raise VerifyError(f"--against needs a git work tree, and {display(root)} is not in one.")
    commit = _git(
        root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}", asked=revision
    )
    revision = commit.decode().strip()
    untracked = _git(root, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
    names = map(os.fsdecode, untracked)
    files: dict[Path, bytes | None] = {root / name: None for name in names if name.lower().endswith(SOURCE_SUFFIXES)}
    fields = _git(root, "diff", "--raw", "-z", "--no-renames", revision, "--").split(b"\0")
    for header, name in zip(fields[::2], map(os.fsdecode, fields[1::2]), strict=False):
        old_mode, new_mode = header[1:].split()[:2]
        if old_mode.startswith(b"100"):
            files[root / name] = _git(root, "cat-file", "--filters", f"{revision}:{name}")
        elif old_mode == b"000000" and new_mode.startswith(b"100"):
            files[root / name] = None
    return files


def _git(root: Path, *arguments: str, asked: str = "") -> bytes:
    environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
    try:
        done = subprocess.run(["git", *arguments], cwd=root, env=environment, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise VerifyError("--against needs git, which is not on PATH.") from error
    if done.returncode:
        raise VerifyError(done.stderr.decode(errors="replace").strip() or f"git knows no commit `{asked}`.")
    return done.stdout
