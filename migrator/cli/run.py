"""The steps that `check` and `fix` share."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from migrator.cli.config import load_settings
from migrator.cli.errors import ToolError
from migrator.cli.progress import progress_bar
from migrator.discover.project import Project
from migrator.discover.root import absolute, display, root_of
from migrator.index.cache import Cache
from migrator.index.store import FactStore
from migrator.report import text
from migrator.report.baseline import DEFAULT_NAME, Baseline
from migrator.report.model import Report
from migrator.results import Analysis
from migrator.source import SourceError

_SETTINGS_TABLE = re.compile(rb"^[ \t]*\[tool\.migrate[\].]", re.MULTILINE)


@dataclass
class Run:
    paths: Sequence[Path]
    flags: Mapping[str, Any]
    output_format: str
    statistics: bool
    no_baseline: bool
    stdin_filename: Path | None

    def __post_init__(self) -> None:
        if self.statistics and self.output_format not in ("text", "json"):
            raise click.UsageError(f"--statistics does not go with --output-format {self.output_format}.")
        self.unsaved: dict[Path, bytes] = {}
        if self.stdin_filename or Path("-") in self.paths:
            if set(self.paths) - {Path("-")}:
                raise click.UsageError("Give either paths or standard input, not both.")
            if sys.stdin is None:
                raise ToolError("Standard input is closed.")
            self.stdin_filename = absolute(self.stdin_filename or Path("stdin.py"))
            self.unsaved = {self.stdin_filename: sys.stdin.buffer.read()}
            self.paths = [self.stdin_filename]
        self.settings = load_settings(self.paths, self.flags)
        self.store = FactStore(Cache(root_of(self.paths)) if self.settings.cache else None)
        click.get_current_context().call_on_close(self.store.close)
        self.store.warm_up()
        self.project = Project.find(self.paths, self.settings, self.unsaved)

    @property
    def baseline_path(self) -> Path:
        folder = self.settings.file.parent if self.settings.file else self.project.root
        return self.settings.baseline or folder / DEFAULT_NAME

    def load_baseline(self, *, may_be_missing: bool = False) -> Baseline:
        path = self.baseline_path
        if self.no_baseline or ((may_be_missing or not self.settings.baseline) and not path.exists()):
            return Baseline(path)
        try:
            return Baseline.load(path)
        except SourceError as error:
            raise ToolError(f"{display(path)}: {error.failure.message}") from error

    def deal_with_interrupted_fix(self, *, repair: bool) -> None:
        if not self.project.journals:
            return
        from migrator.write.recovery import is_abandoned, recover

        for journal in filter(is_abandoned, self.project.journals):
            if not repair:
                raise ToolError(
                    f"An earlier `migrate fix` was interrupted and may have left a flow half migrated"
                    f" (see {display(journal)}). Run `migrate fix` to repair it."
                )
            try:
                text.print_notice(recover(journal))
            except SourceError as error:
                raise ToolError(f"{display(error.failure.path)}: {error.failure.message}") from error
        self.project = Project.find(self.paths, self.settings, self.unsaved)

    def analyse(self, *, rewrite: bool) -> Analysis:
        from migrator.engine import analyse

        with progress_bar() as self.project.progress:
            analysis = analyse(self.project, self.settings, self.store, rewrite=rewrite)
        analysis.failures = list(dict.fromkeys([*self.project.failures, *analysis.failures]))
        analysis.notes += [*self.project.notes, *self._unread_settings()]
        return analysis

    def _unread_settings(self) -> list[str]:
        notes = []
        for file in self.project.manifests:
            if file.name != "pyproject.toml" or file == self.settings.file or "config" in self.flags:
                continue
            if self.settings.file and self.settings.file.is_relative_to(file.parent):
                continue
            try:
                has_settings = _SETTINGS_TABLE.search(self.project.read(file))
            except SourceError:
                continue
            if has_settings and any(path.is_relative_to(file.parent) for path in self.project.selected):
                notes.append(
                    f"The settings in {display(file)} were not used. They apply to a run on that folder alone."
                )
        return notes

    def finish(self, report: Report, *, stdout_is_taken: bool = False) -> NoReturn:
        text.print_failures(report)
        if self.output_format == "text":
            text.print_report(report, statistics=self.statistics, err=stdout_is_taken)
        else:
            from migrator.report.machine import FORMATS

            click.echo(FORMATS[self.output_format](report), err=stdout_is_taken)
        click.get_current_context().exit(report.exit_code(strict=self.settings.strict))
