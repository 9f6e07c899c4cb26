"""Which definitions may have users that we cannot see, and whether the visible ones are worth a search."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.syntax.scopes import scope_of
from migrator.syntax.tree import Node
from migrator.trace.solver import query
from migrator.trace.values import Instance

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

UNFETCHED = "by files outside the sparse checkout, which git has not fetched"


def is_left_alone(tracer: Tracer, definition: Node) -> bool:
    """Whether to spare the search for a definition's users, which could find evidence but never rule any out."""
    home = definition.module.path
    if not tracer.workspace.layout.is_large_library(home) or not is_public(tracer, definition):
        return False
    known_as = scope_of(definition).text if definition.text == "__init__" else definition.text
    return not _first_telltale_with(tracer, known_as, home)


@query
def _first_telltale_with(tracer: Tracer, word: str, home: Path) -> Iterator[Path]:
    others = (path for path in _telltale_files(tracer, home) if path != home)
    return islice((path for path in others if word in tracer.workspace.code(path)), 1)


def is_field_left_alone(tracer: Tracer, owner: Instance, name: str) -> bool:
    return not name.startswith("_") and is_left_alone(tracer, owner.cls)


@query
def _telltale_files(tracer: Tracer, near: Path) -> Iterator[Path]:
    workspace = tracer.workspace
    for word in tracer.telltales:
        yield from (path for path in workspace.holding(word, near) if word in workspace.code(path))
    if tracer.telltales:
        yield from filter(workspace.layout.is_test, workspace.holding("ompletion", near))


def may_have_unfetched_users(tracer: Tracer, definition: Node) -> bool:
    """Whether a definition can be imported by files that a partial clone lacks."""
    scope = scope_of(definition)
    if scope.kind == "ClassDef":
        return may_have_unfetched_users(tracer, scope)
    return scope.kind == "Module" and tracer.workspace.project.has_unseen_code


def is_public(tracer: Tracer, definition: Node, name: str | None = None) -> bool:
    """Whether the users of a published package may use a definition."""
    name = name or definition.text
    if name.startswith("_") and not name.endswith("__"):
        return False
    scope = scope_of(definition)
    if scope.kind == "ClassDef":
        return is_public(tracer, scope)
    return scope.kind == "Module" and tracer.workspace.layout.is_published(definition.module.path)
