"""`migrate fix`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from migrator.cli import batches
from migrator.cli.options import PathsCommand, fix_options, run_options
from migrator.cli.run import Run
from migrator.model.results import Change, Failure
from migrator.report import text
from migrator.report.diff import print_diff
from migrator.report.model import Report
from migrator.write import write_changes


@click.command(cls=PathsCommand)
@run_options
@click.option("--diff", is_flag=True, help="Print the changes as a patch and write nothing.")
@fix_options
def fix(diff: bool, **options: Any) -> None:
    """Rewrite Chat Completions calls for the Responses API.

    PATHS are files and folders, by default the current folder. A call that cannot be shown to keep its
    behaviour is left alone and reported, with the way forward.
    """
    is_split = batches.is_full(options["paths"])
    options["flags"] = {"advice": False, **options["flags"]}  # it is for `check` to tell the way, and that takes time
    joined = batches.with_earlier_batches(options.pop("paths"), options["flags"])
    run = Run(click.get_current_context().with_resource(joined), **options)
    run.deal_with_interrupted_fix(repair=not (diff or run.stdin_filename))
    baselines = run.load_baselines()
    analysis = run.analyse(rewrite=True)
    changes = sorted(analysis.changes, key=lambda change: change.path)

    failures = []
    if diff:
        print_diff(changes)
    elif run.stdin_filename:
        failures = _print_fixed(run.stdin_filename, run.unsaved[run.stdin_filename], changes)
    else:
        failures = write_changes(changes, run.project.root)

    report = Report.of(analysis, run.project)
    if failures:
        report.failures += failures
        report.notes = ["Nothing was migrated, as the changes of a run apply together."]
    else:
        report.apply(changes, written=not diff)
    baselines.filter(report)
    if report.held_calls() and not run.settings.advice:
        report.notes.append(
            "`migrate check`, with the same options, shows the way forward for the calls that are held."
        )
    if is_split and report.findings and not report.failures and run.output_format == "text":
        exit_code = run.exit_code(report)
        if changes:
            text.print_report(replace(report, findings=[]), statistics=run.statistics, err=diff)
        text.print_notice(batches.NOTE)
        click.get_current_context().exit(exit_code)
    run.finish(report, stdout_is_taken=diff or bool(run.stdin_filename))


def _print_fixed(path: Path, original: bytes, changes: list[Change]) -> list[Failure]:
    """An editor replaces its buffer with what is printed, so the code is printed even if nothing changes."""
    message = "The fix needs this file too, which standard input cannot carry. Run `migrate fix` on the saved files."
    failures = [Failure(change.path, message) for change in changes if change.path != path]
    click.echo(changes[0].after if changes and not failures else original, nl=False)
    return failures
