"""`migrate verify`."""

from pathlib import Path
from typing import Any

import click

from migrator.cli.errors import ToolError
from migrator.cli.options import fix_options

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SAMPLES = click.Path(exists=True, path_type=Path)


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
@click.option("--alone", is_flag=True, help="Run COMMAND on code that was always on Responses.")
@click.option("--samples", type=_SAMPLES, help="Replay the Chat requests of a JSON Lines file or of VCR cassettes.")
@click.option("--replies", type=_SAMPLES, multiple=True, help="Answer with the replies of such a file or folder.")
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
@click.option(
    "--concurrency",
    type=click.IntRange(1, 64),
    default=4,
    show_default=True,
    help="The most runs of COMMAND, or requests of --live, at a time.",
)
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
    from migrator.cli.verify_job import Job
    from migrator.verify.evidence import VerifyError
    from migrator.verify.render import as_json, as_markdown

    try:
        evidence = Job(**options).run()
    except VerifyError as error:
        raise ToolError(str(error)) from error
    click.echo(as_json(evidence) if output_format == "json" else as_markdown(evidence))
    click.get_current_context().exit(evidence.exit_code)
