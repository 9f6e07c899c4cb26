"""The steps that `check` and `fix` share."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import click

from migrator.cli.config import load_settings
from migrator.cli.errors import ToolError
from migrator.cli.progress import progress_bar
from migrator.cli.recipe import recipe_for
from migrator.model.results import Analysis
from migrator.project.cache import Cache
from migrator.project.files import Project
from migrator.project.root import absolute, common_folder, display
from migrator.report import text
from migrator.report.baseline import Baselines
from migrator.report.model import Report

_UNSEEN_NOTE = "Git lacks some files outside the sparse checkout, so the mocks and settings in them went unseen."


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
        if self.output_format in ("github", "sarif"):  # they have little room for it
            self.flags = {"advice": False, **self.flags}
        self.unsaved: dict[Path, bytes] = {}
        if self.stdin_filename or Path("-") in self.paths:
            if set(self.paths) - {Path("-")}:
                raise click.UsageError("Give either paths or standard input, not both.")
            if sys.stdin is None:
                raise ToolError("Standard input is closed.")
            self.stdin_filename = absolute(self.stdin_filename or Path("stdin.py"))
            self.unsaved = {self.stdin_filename: sys.stdin.buffer.read()}
            self.paths = [self.stdin_filename]
        self.project = self._find_project()
        tree = self.project.settings
        self.settings = tree.in_folder(common_folder(self.paths))[0]  # of the folder that holds all the paths
        self.settings_in_use = [self.settings]
        if len(tree.all) > 1:
            self.settings_in_use = list({self.settings, *map(tree.of, self.project.selected)})
        may_cache = all(settings.cache for settings in self.settings_in_use)
        self.cache = Cache(self.project.root) if may_cache else None

    def _find_project(self) -> Project:
        return Project.find(self.paths, partial(load_settings, flags=self.flags), self.unsaved)

    @property
    def drop(self) -> frozenset[str]:
        """The settings that any of the selected files may lose."""
        return frozenset().union(*(settings.losses for settings in self.settings_in_use))

    def load_baselines(self, *, may_be_missing: bool = False) -> Baselines:
        baselines = Baselines(self.project)
        if not self.no_baseline:
            baselines.load(self.settings_in_use, may_be_missing=may_be_missing)
        return baselines

    def deal_with_interrupted_fix(self, *, repair: bool) -> None:
        if not self.project.journals:
            return
        from migrator.write.recovery import is_abandoned, recover, require_own

        for journal in filter(is_abandoned, self.project.journals):
            if not repair:
                require_own(journal)
                raise ToolError(
                    f"An earlier `migrate fix` was interrupted and may have left a flow half migrated"
                    f" (see {display(journal)}). Run `migrate fix` to repair it."
                )
            text.print_notice(recover(journal))
        self.project = self._find_project()

    def analyse(self, *, rewrite: bool, may_advise: bool = True) -> Analysis:
        from migrator.engine.analysis import analyse

        own = self.project.settings
        if not may_advise:
            self.project.settings = own.changed(lambda settings: settings._replace(advice=False))
        with progress_bar() as self.project.progress:
            analysis = analyse(self.project, self.cache, rewrite=rewrite)
        self.project.settings = own
        analysis.failures = list(dict.fromkeys([*self.project.failures, *analysis.failures]))
        analysis.notes += self.project.notes
        if analysis.findings and self.project.has_unseen_code:
            analysis.notes.append(_UNSEEN_NOTE)
        return analysis

    def finish(self, report: Report, *, stdout_is_taken: bool = False) -> NoReturn:
        report.recipe = recipe_for(report, self.paths, self.flags)
        text.print_failures(report)
        if self.output_format == "text":
            text.print_report(report, statistics=self.statistics, err=stdout_is_taken)
        else:
            from migrator.report.machine import FORMATS

            click.echo(FORMATS[self.output_format](report), err=stdout_is_taken)
        if self.output_format == "github" and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
            _add_to_job_summary(path, report)
        click.get_current_context().exit(self.exit_code(report))

    def exit_code(self, report: Report) -> int:
        strict = any(self.project.settings.of(finding.place.path).strict for finding in report.findings)
        return report.exit_code(strict=strict)


def _add_to_job_summary(path: str, report: Report) -> None:
    from migrator.report.machine import job_summary

    try:
        with open(path, "a", encoding="utf-8") as summary:
            summary.write(job_summary(report))
    except OSError as error:  # a container may have the variable and lack the file
        text.print_notice(f"The job summary was not written: {error}")
