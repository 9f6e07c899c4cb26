"""Whether a type checker reads a file, which would then pay for code that only a type checker needs."""

import re
from collections.abc import Iterator
from pathlib import Path

from migrator.evidence.formats import TextFile
from migrator.evidence.services import speaks_for
from migrator.project.requirements.pins import is_lock
from migrator.syntax.module import Module
from migrator.trace.solver import query
from migrator.trace.tracer import Tracer

_OWN_FILES = ("mypy.ini", ".mypy.ini", "pyrightconfig.json", "pyrefly.toml", "ty.toml")
_SIGNS = ("mypy", "pyright", "pyrefly", "tool.ty", "ty check")  # to find the files worth parsing
_COMMAND = re.compile(r"\b(?:d?mypy|(?:based)?pyright|pyrefly)\b(?!-extensions|-boto3)|\bty check\b")
_TY = re.compile(r"ty\s*(?:[<>=~!;].*)?")  # so short a name counts only as a whole table or requirement


def is_type_checked(tracer: Tracer, module: Module) -> bool:
    return any(speaks_for(tracer, path, module) for path in _files_naming_a_checker(tracer))


@query
def _files_naming_a_checker(tracer: Tracer) -> Iterator[Path]:
    project = tracer.workspace.project
    yield from (path for path in project.texts_holding("") if path.name in _OWN_FILES)
    for path, data in project.manifests_matching(r"mypy|pyright|pyrefly|\bty\b").items():
        if not is_lock(path) and _names_a_checker(path, data):
            yield path
    texts = {path: data for sign in _SIGNS for path, data in project.texts_holding(sign).items()}
    for path, data in texts.items():
        is_setting = path.suffix not in (".json", ".jsonl") and not path.name.lower().startswith("readme")
        if is_setting and _names_a_checker(path, data):
            yield path


def _names_a_checker(path: Path, data: bytes) -> bool:
    """In a key or a value of a settings file, or on a line of a script or a list of requirements."""
    file = TextFile(path, data)
    stated = [file.text] if file.items is None else _keys_and_values(file.documents())
    lines = (line.partition("#")[0].strip() for text in stated for line in text.splitlines())
    return any(_COMMAND.search(line) or _TY.fullmatch(line) for line in lines)


def _keys_and_values(data: object) -> list[str]:
    """An empty table's name too."""
    if isinstance(data, dict):
        data = [*data, *data.values()]
    return [text for item in data for text in _keys_and_values(item)] if isinstance(data, list) else [str(data)]
