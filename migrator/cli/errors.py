"""How a command gives up."""

from collections.abc import Iterable

import click

from migrator.report.terminal import printable


class ToolError(click.ClickException):
    """The tool could not do its job."""

    exit_code = 2

    def format_message(self) -> str:
        return printable(self.message)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to follow "unknown ...", with its leading space, or nothing."""
    from difflib import get_close_matches

    spellings = {each.lower(): each for each in known}
    matches = get_close_matches(word.lower(), spellings, n=1)
    return f" Did you mean `{spellings[matches[0]]}`?" if matches else ""
