"""Runs the form of `migrate verify` that the options ask for. Each form is imported only if it runs."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from migrator.cli.progress import progress_bar
from migrator.cli.run import Run
from migrator.verify.evidence import Evidence, Progress
from migrator.verify.migration import Migration
from migrator.verify.samples.file import Sample, read_samples
from migrator.verify.scenarios import SCENARIO_NAMES, SCENARIOS


@dataclass
class Job:
    paths: tuple[Path, ...]
    command: list[str]
    flags: Mapping[str, Any]
    against: str | None
    alone: bool
    samples: Path | None
    replies: tuple[Path, ...]
    record: Path | None
    scenario: tuple[str, ...]
    input_file: Path | None
    timeout: float
    live: bool
    model: str | None
    concurrency: int
    yes: bool

    def run(self) -> Evidence:
        self._check_usage()
        scenarios = () if self.live else self._scenarios()
        flags = {**self.flags, "advice": False}
        run = Run(self.paths, flags, "text", statistics=False, no_baseline=True, stdin_filename=None)
        with progress_bar() as progress:
            if self.samples:
                from migrator.verify.samples.replay import verify_samples

                samples = [sample for sample in read_samples(self.samples) if sample.api == "chat"]
                evidence = verify_samples(samples, run.drop, scenarios, progress)
            else:
                evidence = self._of_migration(self._migration(run), scenarios, progress)
        if not self.live:
            return evidence
        from migrator.verify.samples.live import verify_live

        with progress_bar() as progress:
            return verify_live(evidence, self.model, self.concurrency, self._confirm, progress)

    def _check_usage(self) -> None:
        rules = (
            (
                self.command and (self.samples or self.live),
                "A COMMAND goes with neither --samples nor --live. --record turns its requests into samples.",
            ),
            (self.samples and (self.against or self.replies), "--samples goes with neither --against nor --replies."),
            (self.alone and (self.against or self.record), "--alone goes with neither --against nor --record."),
            (
                not self.command and (self.record or self.input_file or self.alone),
                "--record, --input and --alone need a command: `-- COMMAND`.",
            ),
            (self.model and not self.live, "--model needs --live."),
            (self.record and not self.record.parent.is_dir(), "The folder for --record does not exist."),
        )
        for is_broken, message in rules:
            if is_broken:
                raise click.UsageError(message)

    def _scenarios(self) -> tuple[str, ...]:
        spellings = {name.lower().replace(" ", "-"): name for name in SCENARIO_NAMES}
        chosen = [word.strip().lower().replace(" ", "-") for words in self.scenario for word in words.split(",")]
        for word in chosen:
            if word not in spellings:
                raise click.BadParameter(f"{word!r} is not one of {', '.join(spellings)}.", param_hint="--scenario")
        return tuple(name for name in SCENARIOS if not chosen or name in map(spellings.get, chosen))

    def _migration(self, run: Run) -> Migration:
        run.deal_with_interrupted_fix(repair=False)
        if self.alone:
            return Migration.alone(run.project)
        if self.against:
            return Migration.since(run.project, self.against, run.drop)
        return Migration.planned(run.project, run.analyse(rewrite=True), run.drop)

    def _of_migration(self, migration: Migration, scenarios: tuple[str, ...], progress: Progress) -> Evidence:
        replies = [sample for path in self.replies for sample in read_samples(path)]
        if self.command and (migration.has_changes or self.record or self.alone):
            evidence = self._of_command(migration, replies, scenarios, progress)
        elif migration.calls:
            from migrator.verify.sites.verification import verify_sites

            evidence = verify_sites(migration, replies, scenarios, progress)
        else:
            return migration.without_evidence("command" if self.command else "sites")
        if lost := ",".join(evidence.lost_settings):
            evidence.notes.append(f"If you meant to lose what Responses lacks, pass `--drop {lost}`, as for `fix`.")
        return evidence

    def _of_command(
        self, migration: Migration, replies: list[Sample], scenarios: tuple[str, ...], progress: Progress
    ) -> Evidence:
        from migrator.verify.runs.alone import Alone
        from migrator.verify.runs.process import Command
        from migrator.verify.runs.verification import Comparison

        stdin = self.input_file.read_bytes() if self.input_file else b""
        command = Command(self.command, stdin, self.timeout, self.concurrency)
        if self.alone:
            return Alone(migration, command, replies, progress).run(scenarios)
        comparison = Comparison(migration, command, replies, progress)
        evidence = comparison.run(scenarios)
        if self.record:
            comparison.record(self.record)
        return evidence

    def _confirm(self, plan: str) -> None:
        click.echo(plan, err=True)
        if sys.stdin.isatty() and not self.yes and not click.confirm("Go on?", err=True):
            click.get_current_context().exit(2)
