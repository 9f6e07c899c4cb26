"""Runs the form of `migrate verify` that the options ask for. Each form is imported only if it runs."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from migrator.cli.progress import progress_bar
from migrator.cli.run import Run
from migrator.project.root import display
from migrator.report.terminal import count, printable
from migrator.verify.evidence import Evidence, RequestPair, Verdict
from migrator.verify.migration import Migration
from migrator.verify.scenarios import SCENARIO_NAMES, SCENARIOS


@dataclass
class Job:
    paths: tuple[Path, ...]
    command: list[str]
    flags: Mapping[str, Any]
    against: str | None
    samples: Path | None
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
        self._run = Run(self.paths, self.flags, "text", statistics=False, no_baseline=True, stdin_filename=None)
        if self.samples:
            return self._of_samples(self.samples, scenarios)
        migration = self._migration()
        if not (migration.calls or self.record):
            return migration.without_evidence("command" if self.command else "sites")
        evidence = self._of_command(migration, scenarios) if self.command else self._of_sites(migration, scenarios)
        if lost := ",".join(evidence.lost_settings):
            evidence.notes.append(f"If you meant to lose what Responses lacks, pass `--drop {lost}`, as for `fix`.")
        return evidence

    def _check_usage(self) -> None:
        rules = (
            (
                self.command and (self.samples or self.live),
                "A COMMAND goes with neither --samples nor --live. --record turns its requests into samples.",
            ),
            (self.samples and self.against, "--samples does not go with --against."),
            (
                not self.command and (self.record or self.input_file),
                "--record and --input need a command: `-- COMMAND`.",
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

    def _migration(self) -> Migration:
        run = self._run
        run.deal_with_interrupted_fix(repair=False)
        if self.against:
            return Migration.since(run.project, self.against, run.drop)
        return Migration.planned(run.project, run.analyse(rewrite=True), run.drop)

    def _of_sites(self, migration: Migration, scenarios: tuple[str, ...]) -> Evidence:
        from migrator.verify.sites.verification import verify_sites

        with progress_bar() as progress:
            evidence, requests = verify_sites(migration, scenarios, progress)
        return self._of_endpoint(evidence, requests) if self.live else evidence

    def _of_samples(self, path: Path, scenarios: tuple[str, ...]) -> Evidence:
        from migrator.verify.samples.file import read_samples
        from migrator.verify.samples.replay import verify_samples

        with progress_bar() as progress:
            evidence, requests = verify_samples(read_samples(path), self._run.drop, scenarios, progress)
        return self._of_endpoint(evidence, requests) if self.live else evidence

    def _of_command(self, migration: Migration, scenarios: tuple[str, ...]) -> Evidence:
        from migrator.verify.runs.stage import Command
        from migrator.verify.runs.verification import verify_command
        from migrator.verify.samples.file import write_samples

        command = Command(self.command, self.input_file.read_bytes() if self.input_file else b"", self.timeout)
        with progress_bar() as progress:
            evidence, captured = verify_command(migration, command, scenarios, progress)
        if self.record and captured:
            recorded = f"Recorded {count(write_samples(self.record, captured), 'sample')} in `{display(self.record)}`."
            evidence.notes.append(recorded)
            if not migration.calls:
                evidence.obstacle = None
                evidence.notes.append(migration.why_nothing_moved)
        return evidence

    def _of_endpoint(self, offline: Evidence, requests: list[RequestPair]) -> Evidence:
        from migrator.verify.samples.live import address_of, configured_client, verify_live

        # Reasoning that the loopback server made up means nothing to a real one.
        pairs = [
            pair for pair in requests if pair.new.api == "responses" and not any("id" in it for it in pair.new.items)
        ]
        if not pairs:
            offline.obstacle = offline.obstacle or "There is no sample to send."
            return offline
        with configured_client() as client:
            click.echo(f"Sending {count(2 * len(pairs), 'request')} to {printable(address_of(client))}.", err=True)
            if sys.stdin.isatty() and not self.yes and not click.confirm("Go on?", err=True):
                click.get_current_context().exit(2)
            with progress_bar() as progress:
                evidence = verify_live(client, pairs, model=self.model, concurrency=self.concurrency, progress=progress)
        sent = {id(row) for row, _, _ in pairs}
        for row in offline.calls:
            if id(row) not in sent and row.verdict == Verdict.SAME:
                row.skipped, row.verdicts = Verdict.NOT_SAMPLED, {}
                row.remark("Not sent: the sample builds on a reply of the loopback server.")
        evidence.calls += [row for row in offline.calls if row.verdict != Verdict.SAME]
        evidence.notes, evidence.failures = offline.notes, offline.failures
        return evidence
