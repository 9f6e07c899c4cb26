"""Reads TOML, and says what a pyproject.toml declares."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from migrator.syntax.source.text import SourceError, load_text


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    import tomllib  # late: most hooks never need it

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SourceError(path, f"The file is not valid TOML: {error}.") from error


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of a document that is no table or list, with the keys that lead to it, joined by slashes."""
    if isinstance(value, list):
        for item in value:
            yield from leaves(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, f"{key}/{name}" if key else name)
    else:
        yield key, value


class Pyproject:
    def __init__(self, path: Path, data: bytes) -> None:
        self.tables = parse_toml(path, load_text(path, data).text)

    def _values(self, keys: str) -> list[Any]:
        return [value for key, value in leaves(self.tables) if re.fullmatch(keys, key)]

    @property
    def is_built(self) -> bool:
        return "build-system" in self.tables and False not in self._values(r"tool/[^/]+/package(-mode)?")

    @property
    def line_length(self) -> int | None:
        return next((value for value in self._values(r".*/(max[-_])?line[-_]length") if type(value) is int), None)

    def ships_single_modules(self, stems: set[str]) -> bool:
        """Whether the build lists its modules, or takes one of these as the module of the project's name."""
        names = {str(name).replace("-", "_") for name in self._values(r"(project|tool/.*)/name")}
        return bool(self._values(r".*/py[-_]modules") or ("build-system" in self.tables and names & stems))
