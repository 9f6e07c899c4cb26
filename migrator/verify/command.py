"""`migrate verify`."""

import gc
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from migrator.cli.options import fix_options

if TYPE_CHECKING:
    from .evidence import Evidence, Progress, RequestPair
    from .migration import Migration

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _WithCommand(click.Command):
    """click takes what follows `--` for more paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        if at == len(args) - 1:
            raise click.UsageError("Give a command after `--`.", ctx)
        rest = super().parse_args(ctx, args[:at])
        ctx.params["command"] = args[at + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command(cls=_WithCommand)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--against", metavar="REV", help="Take the original from git, and the working tree as migrated.")
@click.option("--samples", type=_FILE, help="Replay the Chat requests of this JSON Lines file.")
@click.option("--record", type=click.Path(dir_okay=False, path_type=Path), help="Write COMMAND's requests as samples.")
@click.option("--scenario", multiple=True, metavar="NAMES", help="Only these scenarios, besides the ordinary reply.")
@click.option("--input", "input_file", type=_FILE, help="Give this file to COMMAND as its standard input.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=120,
    metavar="SECONDS",
    show_default=True,
    help="The time limit of one run of COMMAND.",
)
@click.option("--live", is_flag=True, help="Send the samples to the configured endpoint, on both APIs.")
@click.option("--model", help="With --live, ask this model instead of the samples' own.")
@click.option("--concurrency", type=click.IntRange(1, 64), default=4, show_default=True, help="For --live.")
@click.option("--yes", "-y", is_flag=True, help="With --live at a terminal, do not ask before sending.")
@click.option(
    "--output-format", type=click.Choice(["text", "json"], case_sensitive=False), default="text", show_default=True
)
@fix_options
def verify(output_format: str, **options: Any) -> None:
    """Show that migrated code behaves as the original did.

    Alone, it samples each call that `fix` migrates in PATHS, without running the program. With a COMMAND, it runs
    that on both versions against a loopback server. No form changes the working tree, and only --live needs a key
    or a network.

    Exit 0: no difference. 1: a difference. 2: nothing could be compared.
    """
    from .render import as_json, as_markdown

    # Importing the SDK makes many objects and frees none. Rarer collections save a fifth of the time.
    ctx, thresholds = click.get_current_context(), gc.get_threshold()
    ctx.call_on_close(lambda: gc.set_threshold(*thresholds))
    gc.set_threshold(200_000)

    evidence = _Job(**options).run()
    click.echo(as_json(evidence) if output_format == "json" else as_markdown(evidence))
    ctx.exit(evidence.exit_code)


@dataclass
class _Job:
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

    def run(self) -> "Evidence":
        from migrator.cli.progress import progress_bar
        from migrator.cli.run import Run

        self._check_usage()
        scenarios = () if self.live else self._scenarios()
        self._run = Run(self.paths, self.flags, "text", statistics=False, no_baseline=True, stdin_filename=None)
        migration = None if self.samples else self._migration()
        with progress_bar() as progress:
            if migration and self.command:
                return self._of_command(migration, scenarios, progress)
            if migration:
                from .sites.verification import verify_sites

                evidence, requests = verify_sites(migration, scenarios, progress)
            elif self.samples:
                from .samples.file import read_samples
                from .samples.replay import verify_samples

                evidence, requests = verify_samples(
                    read_samples(self.samples), self._run.settings.drop, scenarios, progress
                )
        return self._of_endpoint(evidence, requests) if self.live else evidence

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
        from .scenarios import SCENARIO_NAMES, SCENARIOS

        spellings = {name.lower().replace(" ", "-"): name for name in SCENARIO_NAMES}
        chosen = [word.strip().lower().replace(" ", "-") for words in self.scenario for word in words.split(",")]
        for word in chosen:
            if word not in spellings:
                raise click.BadParameter(f"{word!r} is not one of {', '.join(spellings)}.", param_hint="--scenario")
        return tuple(name for name in SCENARIOS if not chosen or name in map(spellings.get, chosen))

    def _migration(self) -> "Migration":
        from .migration import Migration

        run = self._run
        run.deal_with_interrupted_fix(repair=False)
        if self.against:
            return Migration.since(run.project, self.against, run.settings.drop)
        return Migration.planned(run.project, run.analyse(rewrite=True), run.settings.drop)

    def _of_command(self, migration: "Migration", scenarios: tuple[str, ...], progress: "Progress") -> "Evidence":
        from migrator.discover.root import display
        from migrator.report.terminal import count

        from .evidence import Evidence
        from .runs.stage import Command
        from .runs.verification import verify_command
        from .samples.file import write_samples

        if not (migration.calls or self.record):
            return Evidence(
                "command",
                "The command was not run.",
                [],
                migration.notes,
                migration.failures,
                migration.why_nothing_moved,
            )
        command = Command(self.command, self.input_file.read_bytes() if self.input_file else b"", self.timeout)
        evidence, captured = verify_command(migration, command, scenarios, progress)
        if self.record and captured:
            recorded = f"Recorded {count(write_samples(self.record, captured), 'sample')} in `{display(self.record)}`."
            evidence.notes.append(recorded)
            if not migration.calls:
                evidence.obstacle = None
                evidence.notes.append(migration.why_nothing_moved)
        return evidence

    def _of_endpoint(self, offline: "Evidence", requests: "list[RequestPair]") -> "Evidence":
        from migrator.cli.progress import progress_bar
        from migrator.report.terminal import count, printable

        from .evidence import Verdict
        from .samples.live import address_of, configured_client, verify_live

        # Reasoning that the loopback server made up means nothing to a real one.
        pairs = [
            pair for pair in requests if pair[2].api == "responses" and not any("id" in it for it in pair[2].items)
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
