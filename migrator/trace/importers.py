"""Which other files may read a module's names. Their text says so, and only then are they parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.project.imports import Import, imported_names, read_imports, without_imports
from migrator.project.layout import NEVER_LOCAL
from migrator.project.search import NEARBY
from migrator.project.workspace import MOST_FILES
from migrator.syntax.contexts import builtin_call
from migrator.syntax.module import Module
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.solver import query
from migrator.trace.values import Unknown

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_BARE_NAME = re.compile(r"""(?:[(,=:\[]|\breturn)\s*+(?:\w++\.)*?(\w++)(?=\s*[,)\]}]|[ \t]*[\r\n])""")
_LOOKS_ONLY = ("reload", "setattr", "object", "multiple", "hasattr", "print")


def _import_name(path: Path) -> str:
    return path.parent.name if path.name == "__init__.py" else path.stem


@lru_cache(maxsize=4096)
def _imported_words(code: str) -> set[str]:
    """The names and stars in its imports."""
    return {word for found in read_imports(code) for word in (*found.dotted.split("."), found.bound)}


def _stems(tracer: Tracer, path: Path) -> list[str]:
    """The names under which a file can be imported."""
    stems = dict.fromkeys(map(_import_name, tracer.workspace.layout.spellings(path)))
    return [stem for stem in stems if path.suffix == ".py" and stem.isidentifier()]


@query
def _exporters(tracer: Tracer, path: Path) -> Iterator[Path]:
    """A file, and those that a `*` hands its names on to."""
    yield path
    workspace = tracer.workspace
    for stem in _stems(tracer, path):
        for other in workspace.matching(stem, rf"{stem}[\s\\]+import[\s\\]*\*", path, NEARBY):
            if any(f".{found.dotted}".endswith(f".{stem}.*") for found in workspace.imports(other)):
                yield from _exporters(tracer, other)


@query
def importers(tracer: Tracer, path: Path, word: str, folder: Path | None = None) -> Iterator[Path]:
    """The files that may see a module's names, and have a word in their code. Any has the empty word."""
    workspace = tracer.workspace

    def holding(sign: str, near: Path) -> Iterator[Path]:
        found = [other for other in workspace.holding(sign, near) if not folder or other.is_relative_to(folder)]
        with_word = set(workspace.holding(word, near) if word and found else found)
        return (other for other in found if other in with_word and word in workspace.code(other))

    for home in _exporters(tracer, path):
        for stem in _stems(tracer, home):
            for other in holding(stem, home):
                code = workspace.code(other)
                if stem in _imported_words(code) or "import_module" in code or "__import__" in code:
                    yield other
        if home.name == "__init__.py":
            inside = (other for other in holding("from .", home) if other.is_relative_to(home.parent))
            yield from (one for one in inside if any(not found.module.strip(".") for found in workspace.imports(one)))


def may_run_together(tracer: Tracer, one: Path, other: Path) -> bool:
    """Whether some file is or imports both of these, at any remove."""
    dependents = []
    for start in (one, other):
        files = [start]
        for path in files:
            if len(files) > MOST_FILES:
                return True
            packages = (folder / "__init__.py" for folder in path.parents[:1])
            found = (*importers(tracer, path, ""), *(file for file in packages if file in (one, other)))
            files += [file for file in dict.fromkeys(found) if file not in files]
        dependents.append(set(files))
    return not dependents[0].isdisjoint(dependents[1])


def foreign_readers(tracer: Tracer, module: Module, name: str) -> list[Node] | None:
    """The nodes of other files that may read a module's global; None if we cannot look at them all."""
    paths = [path for path in importers(tracer, module.path, name) if _may_read(tracer.workspace.code(path), name)]
    if len(paths) <= MOST_FILES:
        paths += _indirect_readers(tracer, module, name)
    others = tracer.readable(list(dict.fromkeys(paths)))
    if others is None:
        return None
    found = []
    for other in others:
        aliases = other.imports_with(name)
        found += [alias for alias in aliases if alias.kind == "ImportAlias" and alias["name"].dotted == name]
        found += other.attributes[name]
        if other.stars:
            found += other.global_variable(name).reads
    return found


def _indirect_readers(tracer: Tracer, module: Module, name: str) -> Iterator[Path]:
    """The files that may get at a module through another one, as in `bot.llm.ask`, or be handed it as a value."""
    workspace = tracer.workspace
    if any(not builtin_call(mention, "getattr") for mention in mentions_as_a_value(tracer, module)):
        found = workspace.matching(f".{name}", rf"\.{name}\b(?<!\bself\.{name})", module.path)
    else:
        words = (f"{spelling}.{name}" for spelling in _spellings(tracer, module))
        found = [
            path for word in words for path in workspace.holding(word, module.path) if word in workspace.code(path)
        ]
    return (path for path in found if path != module.path)


@query
def _spellings(tracer: Tracer, module: Module) -> Iterator[str]:
    """A module's own name, and those that imports give it."""
    workspace, stem = tracer.workspace, _import_name(module.path)
    yield stem
    if stem.isidentifier():
        for path in workspace.matching(stem, rf"{stem}[\s\\]+as\b", module.path, NEARBY):
            yield from (found.alias for found in workspace.imports(path) if found.alias and _last_name(found) == stem)


def _last_name(found: Import) -> str:
    return found.dotted.rpartition(".")[2]


@query
def mentions_as_a_value(tracer: Tracer, module: Module) -> Iterator[Node]:
    """Where an importer seems to pass the module itself on, or to open its `__dict__`."""
    workspace = tracer.workspace
    for name in filter(str.isidentifier, _spellings(tracer, module)):
        ending = rf"{name}(?<!\w{name})(?<!import {name})(?:\s*[,)\]}}]|[ \t]*[\r\n]|\.__dict__)"
        codes = ((path, workspace.code(path)) for path in workspace.matching(name, ending, module.path, NEARBY))
        paths = (path for path, code in codes if name in imported_names(code) and name in _bare_names(code))
        for other in tracer.modules(paths):
            yield from filter(_is_passed_on, (*other.names[name], *other.attributes[name]))


def _is_passed_on(node: Node) -> bool:
    parent = node.parent
    if not node.is_a("Name", "Attribute") or is_target(node):
        return False
    if parent.is_in("Call", "args"):
        return parent.parent["func"].text not in _LOOKS_ONLY
    return parent.text == "__dict__" if parent.kind == "Attribute" else node.role != "func"


@lru_cache(maxsize=4096)
def _bare_names(code: str) -> set[str]:
    return {*_BARE_NAME.findall(without_imports(code)), *re.findall(r"\b(\w++)\.__dict__", code)}


def may_be_read_unseen(tracer: Tracer, module: Module, name: str, readers: list[Node]) -> bool:
    """Whether an import that we cannot place may read a global, as after a change to `sys.path`."""
    stem = _import_name(module.path)
    outside = (found for reader in readers for found in tracer.outside_names(reader))
    if any(f".{one}".endswith(f".{stem}.{name}") and one.partition(".")[0] not in NEVER_LOCAL for one in outside):
        return True
    # A namesake of the module that lacks the name cannot be what is meant.
    aliases = (node for node in readers if any(origin.text == stem for origin in node.parent.all("module")))
    return any(isinstance(feed, Unknown) for alias in aliases for feed in tracer.feeds(alias))


def _may_read(code: str, name: str) -> bool:
    is_imported = not _imported_words(code).isdisjoint((name, "*"))
    return is_imported or (f".{name}" in code and bool(re.search(rf"\.{name}\b", code)))
