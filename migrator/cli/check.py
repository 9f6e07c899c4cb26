"""`migrate check`."""

from typing import Any

import click

from migrator.cli.options import PathsCommand, fix_options, run_options
from migrator.cli.run import Run
from migrator.model.results import Change
from migrator.project.root import common_folder, display
from migrator.report.model import Report
from migrator.report.terminal import count


@click.command(cls=PathsCommand)
@run_options
@click.option("--write-baseline", is_flag=True, help="Record today's findings, so that only new ones fail.")
@fix_options
def check(write_baseline: bool, **options: Any) -> None:
    """Report Chat Completions use and mistakes in Responses code.

    PATHS are files and folders, by default the current folder. Nothing is changed. With the options of
    `migrate fix`, the report says what that would do.
    """
    if write_baseline and options["no_baseline"]:
        raise click.UsageError("--write-baseline does not go with --no-baseline.")
    run = Run(**options)
    run.deal_with_interrupted_fix(repair=False)
    baselines = run.load_baselines(may_be_missing=write_baseline)
    # Most runs with a baseline show no held call, so they need no advice.
    postpones_advice = write_baseline or not baselines.is_empty
    report = Report.of(run.analyse(rewrite=False, may_advise=not postpones_advice), run.project)
    if write_baseline and report.failures:
        report.notes.append("The baseline was not written, as it would lack the files that could not be checked.")
    elif write_baseline:
        from migrator.write import write_changes

        recorded = baselines.record(report, run.settings)
        changes = [Change(baseline.path, baseline.saved, baseline.encode()) for baseline, _ in recorded]
        report.failures += write_changes(changes, common_folder([change.path for change in changes]))
        if not report.failures:
            report.notes += [f"Recorded {count(size, 'finding')} in {display(each.path)}." for each, size in recorded]
    baselines.filter(report)
    if postpones_advice and not write_baseline and run.settings.advice and report.held_calls():
        report = Report.of(run.analyse(rewrite=False), run.project)
        baselines.filter(report)
    run.finish(report)
