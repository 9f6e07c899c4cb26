"""Changes as a patch that `git apply` and `patch -p1` take."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from difflib import diff_bytes, unified_diff
from io import BytesIO

import click

from migrator.model.results import Change
from migrator.project.root import display
from migrator.report.terminal import printable

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_NEEDS_QUOTING = re.compile(rb'[\x00-\x1f"\\\x7f]')


def print_diff(changes: Iterable[Change]) -> None:
    """A pipe gets the files' own bytes. A terminal gets colour, and nothing that could drive it."""
    for change in changes:
        lines = list(_patch(change))
        if not sys.stdout.isatty():
            click.echo(b"".join(lines), nl=False)
            continue
        for number, line in enumerate(lines):
            text = printable(line.decode(errors="backslashreplace").rstrip("\r\n").expandtabs(4))
            click.secho(text, bold=number < 2, fg=None if number < 2 else _COLOURS.get(text[:1]))


def _patch(change: Change) -> Iterator[bytes]:
    name = os.fsencode(display(change.path))
    old_name = b"/dev/null" if change.before is None else _quoted(b"a/" + name)
    before, after = BytesIO(change.before or b"").readlines(), BytesIO(change.after).readlines()
    for line in diff_bytes(unified_diff, before, after, old_name, _quoted(b"b/" + name)):
        yield from [line] if line.endswith(b"\n") else [line + b"\n", b"\\ No newline at end of file\n"]


def _quoted(name: bytes) -> bytes:
    if _NEEDS_QUOTING.search(name):
        return b'"%s"' % _NEEDS_QUOTING.sub(lambda match: b"\\%03o" % match[0][0], name)
    return name + b"\t" if b" " in name else name
