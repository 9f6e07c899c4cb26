"""The command line."""

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from migrator.cli.errors import ToolError
from migrator.project.root import display
from migrator.syntax.source import SourceError

_COMMANDS = ("check", "fix", "refresh", "verify", "explain")  # each in the module of its name


class _Commands(click.Group):
    """Imports a command only when it runs, and keeps exit code 1 for findings."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except SourceError as error:
            raise ToolError(f"{display(error.failure.path)}: {error.failure.message}") from error
        except Exception as error:
            if os.environ.get("MIGRATE_DEBUG"):
                raise
            if isinstance(error, OSError):
                raise ToolError(str(error)) from error
            raise ToolError(f"This is a bug in migrate: {error!r}. MIGRATE_DEBUG=1 shows where.") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="responses-migrator", prog_name="migrate")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Move Python code from OpenAI's Chat Completions API to the Responses API.

    Exit 0: no error remains. 1: errors remain. 2: the tool could not do its job.
    """
    if os.environ.get("NO_COLOR"):
        ctx.color = False
    elif os.environ.get("FORCE_COLOR"):
        ctx.color = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
