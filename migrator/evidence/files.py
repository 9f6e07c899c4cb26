"""What the project's text files state for an environment variable, or under some keys."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from migrator.evidence.formats import Keys, Stated, TextFile, real_name
from migrator.evidence.services import is_another_containers, speaks_for
from migrator.project.root import display
from migrator.syntax.module import Module
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer

HOLE = "\0"  # stands for text that is known only at run time
_REFERENCE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_DEFAULT = re.compile(r"\$\{\w+:?[-=]([^{}]*)\}")
_COMPUTED = re.compile(r"\$?\{\{.*?\}\}|\$\{.*?\}|\$\(.*?\)|\$\w+|%\w+%")
_SETTINGS = re.compile(r"conf|setting|secrets|params")


class Shown(NamedTuple):
    """A value that the project shows. NOT_CONSTANT stands for any that it does not."""

    value: Any
    node: Node  # where the code spells it, or else reads it
    path: Path | None = None  # the text file that states it
    line: int = 0

    @property
    def source(self) -> str:
        """For a reason. It names the line and never quotes it, since the line may hold a secret."""
        return f" (from {display(self.path)}:{self.line})" if self.path else ""

    def named(self, what: str) -> str:
        """The value itself, unless it comes from a text file."""
        return f"{what}{self.source}" if self.path else f"`{str(self.value).replace(HOLE, '...')}`"


class Lookup(NamedTuple):
    """A place in some data. None stands for a key that is known only at run time."""

    keys: tuple[str | None, ...] = ()
    files: frozenset[str] = frozenset()  # the names of those that are loaded; if empty, any settings file

    def then(self, *keys: str | None) -> Lookup:
        return self._replace(keys=(*self.keys, *keys))

    def is_at(self, keys: Keys) -> bool:
        """The first of the keys numbers the file's documents."""
        own = keys[-len(self.keys) :]
        if len(own) < len(self.keys) or (self.files and len(keys) > len(self.keys) + 1):
            return False
        return all(key is None or key.lower() == str(other).lower() for key, other in zip(self.keys, own, strict=True))

    def may_be_in(self, path: Path) -> bool:
        if self.files:
            return any(real_name(path) == name or fnmatch(path.name, name) for name in self.files)
        return bool(_SETTINGS.search(f"{path.parent.name}/{path.name}".lower()))


_parsed = lru_cache(maxsize=64)(TextFile)


def files_holding(tracer: Tracer, word: str, near: Module, lookup: Lookup | None = None) -> Iterator[TextFile]:
    for path, data in tracer.workspace.project.texts_holding(word).items():
        if (lookup is None or lookup.may_be_in(path)) and speaks_for(tracer, path, near):
            yield _parsed(path, data)


def stated_for(tracer: Tracer, name: str, reader: Node, followed: tuple[str, ...] = ()) -> Iterator[Shown]:
    """The values of an environment variable, or of an option such as `--top-p`."""
    for file in files_holding(tracer, name, reader.module):
        for stated in file.variable(name):
            if not is_another_containers(tracer, file, stated.keys, reader.module):
                yield from _expanded(tracer, file, stated, reader, (*followed, name))


def stated_at(tracer: Tracer, lookup: Lookup, reader: Node) -> Iterator[Shown]:
    word = lookup.keys[-1] if lookup.keys else None
    if not word:
        return
    for file in files_holding(tracer, word, reader.module, lookup):
        for keys, value in (file.items or {}).items():
            if lookup.is_at(keys):
                yield from _expanded(tracer, file, file.stated(keys, value, str(keys[-1])), reader, ())


def _expanded(
    tracer: Tracer, file: TextFile, stated: Stated, reader: Node, followed: tuple[str, ...]
) -> Iterator[Shown]:
    """A value that is empty, or only passes on one that nothing states, shows nothing."""
    reference = _REFERENCE.fullmatch(stated.value)
    if reference and (name := reference[1] or reference[2]) not in followed and len(followed) < 3:
        yield from stated_for(tracer, name, reader, followed)
    value = _COMPUTED.sub(HOLE, _DEFAULT.sub(r"\1", stated.value)).strip()
    if value.strip(HOLE):
        yield Shown(value, reader, file.path, stated.line)
