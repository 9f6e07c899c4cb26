"""Options that several commands share.

@click.command()
@fix_options
def command(paths, flags):
    project = Project.find(paths, partial(load_settings, flags=flags))
"""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from migrator.cli.config import KEYS
from migrator.model.settings import DROPPABLE

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


class PathsCommand(click.Command):
    """Takes a file such as `-x.py` for a path. A hook cannot write `--`, as the user's own options come after its."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = {
            "-",
            "--",
            *(name for option in self.get_params(ctx) for name in (*option.opts, *option.secondary_opts)),
        }

        def is_file(word: str) -> bool:
            return word.startswith("-") and word.partition("=")[0] not in known and os.path.lexists(word)

        return super().parse_args(ctx, [os.path.join(os.curdir, word) if is_file(word) else word for word in args])


def _switch(name: str, text: str) -> Decorator:
    return click.option(f"--{name}/--no-{name}", default=None, help=text)


def _list(name: str, metavar: str, text: str, complete: Any = None) -> Decorator:
    return click.option(f"--{name}", multiple=True, metavar=metavar, help=text, shell_complete=complete)


def _complete_drop(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    done = incomplete[: incomplete.rfind(",") + 1]
    return [done + name for name in DROPPABLE if (done + name).startswith(incomplete)]


def complete_rule(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from migrator.rule.registry import all_rules

    return [word for rule in all_rules() for word in (rule.code, rule.name) if word.startswith(incomplete)]


def _apply(command: Command, *decorators: Decorator) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def fix_options(command: Command) -> Command:
    """Adds the options that decide what `fix` writes. The command gets them as one argument, `flags`."""

    @wraps(command)
    def with_flags(*arguments: Any, **options: Any) -> None:
        flags = {key: options.pop(key.replace("-", "_"), None) for key in (*KEYS, "config")}
        command(*arguments, flags={key: value for key, value in flags.items() if value not in (None, ())}, **options)

    return _apply(
        with_flags,
        _switch("adapters", "Allow small generated functions where plain code cannot do. On by default."),
        _switch("bridge", "Send calls that cannot be traced through a generated function that keeps the Chat shapes."),
        _list("drop", "NAMES", f"Consent to lose these Chat-only settings: {', '.join(DROPPABLE)}.", _complete_drop),
        _switch("assume-responses", "Take it that endpoints of unknown origin serve the Responses API."),
        _switch("upgrade-sdk", "Raise the openai requirement past a major version or an upper bound."),
        _switch("upgrade-azure", "Move Azure clients with an old or unknown API version to the v1 endpoint."),
        _switch("raise-caps", "Consent to lift token caps under 16, which Responses refuses, to 16."),
        _switch("break-tests", "Consent to move a call whose mock cannot move. The tests to repair are listed."),
        _list("responses-hosts", "HOSTS", "Hosts that serve the Responses API."),
        _list("chat-hosts", "HOSTS", "Hosts that serve only Chat Completions."),
        _list("select", "RULES", "Only these rules: codes, their beginnings, or names.", complete_rule),
        _list("ignore", "RULES", "Not these rules.", complete_rule),
        _list("per-file-ignores", "PATTERN:RULES", "Not these rules in matching files."),
        _list("exclude", "PATTERNS", "Neither report on nor edit these paths (.gitignore syntax)."),
        _switch("cache", "Reuse work from earlier runs. On by default."),
        click.option(
            "--config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="Read [tool.migrate] from this file instead of the nearest pyproject.toml.",
        ),
    )


def run_options(command: Command) -> Command:
    """The paths and the report's options, for `check` and `fix`."""
    return _apply(
        command,
        click.argument(
            "paths", nargs=-1, type=click.Path(exists=True, readable=False, allow_dash=True, path_type=Path)
        ),
        click.option(
            "--output-format",
            type=click.Choice(["text", "json", "github", "sarif"], case_sensitive=False),
            default="text",
            show_default=True,
        ),
        click.option("--statistics", is_flag=True, help="Count findings by rule instead of listing them."),
        _switch("advice", "Work out all blockers of held calls, and the options that free them. On for `check`."),
        _switch("strict", "Fail on warnings too."),
        click.option("--baseline", metavar="FILE", help="Leave out the findings that this file records."),
        click.option("--no-baseline", is_flag=True, help="Report the findings of the baseline too."),
        click.option(
            "--stdin-filename",
            type=click.Path(dir_okay=False, readable=False, path_type=Path),
            help="Read standard input as if it were this file.",
        ),
    )
