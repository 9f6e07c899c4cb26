"""Keeps each changed file as acceptable to ruff, under the project's own settings, as it was before.

Nothing is written yet, so ruff works in a temporary likeness of the project, on all the files at once.
"""

from __future__ import annotations

import shutil
import subprocess
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from ruff import find_ruff_bin  # type: ignore[import-untyped]

from migrator.edit.proof import flaw_in
from migrator.model.results import Change
from migrator.spec.adapters import MODULE_HEADER, generated_spans
from migrator.syntax.module import Module
from migrator.syntax.parse import recent_flat_tree
from migrator.syntax.source import SourceError, load_source
from migrator.syntax.source.text import first_newline, split_lines
from migrator.syntax.stack import deeply

_SETTINGS = ("pyproject.toml", "ruff.toml", ".ruff.toml")
_NOQA = "# ruff: noqa: "
_MOST_ROUNDS = 3  # one fix may call for another


class _Position(msgspec.Struct):
    row: int
    column: int


class _Edit(msgspec.Struct):
    content: str
    location: _Position
    end_location: _Position


class _Fix(msgspec.Struct):
    applicability: str
    edits: list[_Edit]


class _Complaint(msgspec.Struct):
    filename: str
    code: str | None
    location: _Position
    fix: _Fix | None


def tidied(changes: list[Change], root: Path) -> list[Change]:
    sources = [one for one in changes if one.path.suffix in (".py", ".ipynb") and not one.after.startswith(BOM_UTF8)]
    with TemporaryDirectory() as scratch:
        copies = _mirrored(sources, root, Path(scratch).resolve())
        _tidy(copies, _in_mirror(root, Path(scratch).resolve()))
        results = {change: copy.read_bytes() for copy, change in copies.items()}
    return deeply(lambda: [_proven(change, results.get(change, change.after)) for change in changes])


def _tidy(copies: dict[Path, Change], root: Path) -> None:
    old = {copy: change.before for copy, change in copies.items() if change.before is not None}
    for copy, change in copies.items():
        copy.write_bytes(old.get(copy, change.after))
    known = {(one.filename, one.code) for one in _check(old, root)}
    _ruff(["format"], old, root)
    formatted = [copy for copy in copies if copy not in old or copy.read_bytes() == old[copy]]
    for copy, change in copies.items():
        copy.write_bytes(change.after)

    for rounds_left in reversed(range(_MOST_ROUNDS + 1)):
        _ruff(["format"], formatted, root)
        new = defaultdict(list)
        for complaint in _check(copies, root):
            # A notebook is only formatted, since ruff counts its lines by cell.
            if (complaint.filename, complaint.code) not in known and complaint.filename.endswith(".py"):
                new[Path(complaint.filename)].append(complaint)
        mended = [copy for copy in new if rounds_left and _apply_fixes(copy, new[copy])]
        if not mended:
            break
    for copy, complaints in new.items():
        _exempt_generated_code(copy, complaints)


def _proven(change: Change, data: bytes) -> Change:
    if data == change.after:
        return change
    source = load_source(change.path, change.after)
    try:
        data = source.encode(load_source(change.path, data).text)  # a notebook keeps the layout of its JSON
    except SourceError:
        return change
    is_flawed = flaw_in(Module(source, recent_flat_tree), data)
    return change if is_flawed else change._replace(after=data)


def _in_mirror(path: Path, mirror: Path) -> Path:
    return mirror / path.relative_to(path.anchor)


def _mirrored(changes: list[Change], root: Path, mirror: Path) -> dict[Path, Change]:
    """The place for each file, among links to its neighbours. Ruff knows the project's own modules by those."""
    changed = {change.path for change in changes}
    folders = {folder for path in changed for folder in path.parents}
    for folder in sorted(folders):
        _in_mirror(folder, mirror).mkdir(exist_ok=True)
        entries = folder.glob("*") if folder.is_relative_to(root) else (folder / name for name in _SETTINGS)
        for entry in set(entries) - folders - changed:
            _link(entry, _in_mirror(entry, mirror))
    return {_in_mirror(change.path, mirror): change for change in changes}


def _link(entry: Path, place: Path) -> None:
    try:
        place.symlink_to(entry)
    except OSError:  # Windows may not allow it
        if entry.is_dir():
            place.mkdir()
        elif entry.suffix in (".py", ".toml") and entry.is_file():
            shutil.copyfile(entry, place)


def _ruff(command: list[str], files: Collection[Path], root: Path) -> bytes:
    """What it prints, which is nothing if it cannot read the project's settings."""
    if not files:
        return b""
    with TemporaryDirectory() as scratch:
        listed = Path(scratch, "files")  # they may be too many for a command line
        listed.write_bytes(b"\n".join(map(bytes, files)))
        arguments = [find_ruff_bin(), *command, "--no-cache", f"@{listed}"]
        return subprocess.run(arguments, cwd=root, capture_output=True, check=False).stdout


def _check(files: Collection[Path], root: Path) -> list[_Complaint]:
    report = _ruff(["check", "--extend-select=I001", "--no-fix", "--no-fix-only", "--output-format=json"], files, root)
    return msgspec.json.decode(report or b"[]", type=list[_Complaint])


def _apply_fixes(file: Path, complaints: list[_Complaint]) -> bool:
    """Those that ruff calls safe, as far as they do not overlap. Whether there were any."""
    text = file.read_bytes().decode(errors="surrogateescape")
    starts = _line_starts(text)
    # An unused import that the rewrite left in the user's code is there for another file.
    wanted = (one for one in complaints if one.code != "F401" or MODULE_HEADER in text)
    taken: set[tuple[int, int, str]] = set()
    for fix in (one.fix for one in wanted if one.fix and one.fix.applicability == "safe"):
        edits = {(_offset(e.location, starts), _offset(e.end_location, starts), e.content) for e in fix.edits} - taken
        if all(end < other[0] or other[1] < start for start, end, _ in edits for other in taken):
            taken |= edits
    for start, end, content in sorted(taken, reverse=True):
        text = text[:start] + content + text[end:]
    file.write_bytes(text.encode(errors="surrogateescape"))
    return bool(taken)


def _line_starts(text: str) -> list[int]:
    return [0, *accumulate(map(len, split_lines(text)))]


def _offset(position: _Position, line_starts: list[int]) -> int:
    return line_starts[position.row - 1] + position.column - 1


def _exempt_generated_code(file: Path, complaints: list[_Complaint]) -> None:
    """No one text suits every style rule. Pyflakes' rules are about faults, so those stay on."""
    text = file.read_bytes().decode(errors="surrogateescape")
    starts, newline = _line_starts(text), first_newline(text)
    style = [one for one in complaints if one.code and not one.code.removeprefix("F").isdigit()]
    for start, end in reversed(generated_spans(text)):
        codes = ", ".join(sorted({str(one.code) for one in style if start <= _offset(one.location, starts) < end}))
        if codes and MODULE_HEADER in text:
            rest = f", {text.removeprefix(_NOQA)}" if text.startswith(_NOQA) else newline + text
            text = _NOQA + codes + rest
        elif codes:
            block = newline.join([f"# ruff: disable[{codes}]", text[start:end], f"# ruff: enable[{codes}]"])
            text = text[:start] + block + text[end:]
    file.write_bytes(text.encode(errors="surrogateescape"))
