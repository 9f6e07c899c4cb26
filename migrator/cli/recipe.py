"""The command and the settings with which to follow the advice."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from migrator.cli.config import ADDITIVE, KEYS, as_in_toml, read_table
from migrator.model.options import Option
from migrator.project.root import display
from migrator.report.model import Recipe, Report

_MOST_PATHS = 5
_ABOUT_THE_RUN = ("advice", "cache", "strict")
_FROM_THE_WORKING_DIRECTORY = ("exclude", "per-file-ignores", "baseline")


def recipe_for(report: Report, paths: Sequence[Path], flags: Mapping[str, Any]) -> Recipe | None:
    options = [step.option for step in report.advice()]
    if not options:
        return None
    flags = _with({key: as_in_toml(key, flag) for key, flag in flags.items() if key not in _ABOUT_THE_RUN}, options)
    names = [display(path) for path in paths] if len(paths) <= _MOST_PATHS else ["PATHS"]
    command = shlex.join(["migrate", "fix", *_arguments(flags), *(name for name in names if name != ".")])

    project = report.project
    kept = {key: flags[key] for key in flags if key in KEYS and key not in _FROM_THE_WORKING_DIRECTORY}
    files = {project.settings.of(call.place.path).file for call in report.held_calls() if call.bridged_way}
    tables = {}
    for file in sorted(files, key=str):
        own = (file and read_table(file, Path.read_bytes)) or {}
        tables[file or project.root / "pyproject.toml"] = list(_table(_merged(own, kept)))
    return Recipe(command, tables)


def _with(flags: Mapping[str, Any], options: list[Option]) -> dict[str, Any]:
    merged = dict(flags)
    for option in options:
        merged = _merged(merged, {option.key: option.dropped or True})
    return merged


def _merged(table: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    added = {key: list(dict.fromkeys([*table.get(key, []), *flags[key]])) for key in flags if key in ADDITIVE}
    return {**table, **flags, **added}


def _arguments(flags: Mapping[str, Any]) -> Iterator[str]:
    for key, value in flags.items():
        if isinstance(value, bool):
            yield f"--{key}" if value else f"--no-{key}"
        elif isinstance(value, dict):
            for pattern, rules in value.items():
                yield from (f"--{key}", f"{pattern}:{','.join(rules)}")
        else:
            yield from (f"--{key}", ",".join(value) if isinstance(value, list) else str(value))


def _table(table: Mapping[str, Any]) -> Iterator[str]:
    yield "[tool.migrate]"
    yield from (f"{key} = {_toml(value)}" for key, value in table.items())


def _toml(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(rules)}" for key, rules in value.items()) + "}"
    text = value.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in text) + '"'
