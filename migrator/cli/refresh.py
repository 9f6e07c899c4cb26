"""`migrate refresh`."""

from pathlib import Path

import click

from migrator.calls.sdk import SDK
from migrator.cli.errors import ToolError
from migrator.cli.run import Run
from migrator.engine.adapters.faults import refreshed
from migrator.engine.adapters.install import Installer
from migrator.engine.tidy import tidied
from migrator.model.results import Change
from migrator.project.root import display
from migrator.project.workspace import Workspace
from migrator.report.diff import print_diff
from migrator.spec.adapters import SIGN
from migrator.trace.tracer import Tracer
from migrator.write import write_changes


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--diff", is_flag=True, help="Print the changes as a patch and write nothing.")
def refresh(paths: tuple[Path, ...], diff: bool) -> None:
    """Correct the generated functions that an earlier version got wrong.

    These are the ones that `check` reports as RM902. The code that calls them stays as it is, and so do your edits.
    """
    run = Run(paths, {"cache": False}, "text", statistics=False, no_baseline=True, stdin_filename=None)
    run.deal_with_interrupted_fix(repair=not diff)
    workspace = Workspace(run.project)
    installer = Installer(Tracer(workspace, SDK, []))
    changes, left = [], []
    generated = workspace.selected_showing([SIGN])
    for module in workspace.modules(generated):
        source = module.source
        text, kept = refreshed(module, installer)
        left += [f"`{copy.local_name}` in {display(module.path)}" for copy in kept]
        if text != source.text:
            changes.append(Change(module.path, source.data, source.encode(text)))
    changes = tidied(changes, run.project.root)
    failures = [workspace.failures[path] for path in generated if path in workspace.failures]
    if failures := failures or ([] if diff else write_changes(changes, run.project.root)):
        raise ToolError(f"{display(failures[0].path)}: {failures[0].message}")
    if diff:
        print_diff(changes)
    for change in changes:
        click.echo(f"{'Would refresh' if diff else 'Refreshed'} {display(change.path)}.", err=diff)
    for name in left:
        click.echo(f"Left {name}: you edited it or a function that it uses. Undo that, refresh, and redo it.", err=diff)
    if not (changes or left):
        click.echo("No generated function needs a refresh.", err=diff)
    click.get_current_context().exit(1 if left else 0)
