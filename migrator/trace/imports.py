"""Names that cross modules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.project.search import NEARBY
from migrator.syntax.module import Module
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.importers import importers
from migrator.trace.solver import query
from migrator.trace.values import Edge, Feed, Outside, Package, Unknown
from migrator.trace.writes import ASSIGNED, giver

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_SETTERS = ("setattr", "patch", "object")


def imported(tracer: Tracer, alias: Node) -> Iterator[Feed]:
    name = alias["name"].dotted
    if alias.parent.kind == "Import":
        yield from modules_named(tracer, name if alias.get("asname") else name.partition(".")[0], alias.module.path)
        return
    for origin in _imported_from(tracer, alias.parent):
        yield from member(tracer, origin, name, alias)


def modules_named(tracer: Tracer, dotted: str, importer: Path) -> list[Package | Outside]:
    layout = tracer.workspace.layout
    first, *rest = dotted.split(".")
    found = [top.joinpath(*rest) for top in layout.top_level(first, importer)]
    return [*(Package(path) for path in found if layout.exists(path))] or [Outside(dotted)]


def _imported_from(tracer: Tracer, statement: Node) -> list[Package | Outside]:
    dotted = "".join(name.dotted for name in statement.all("module"))
    if not statement.text:
        return modules_named(tracer, dotted, statement.module.path)
    parents = statement.module.path.parents
    return [Package(parents[min(len(statement.text), len(parents)) - 1].joinpath(*dotted.split(".")))]


def member(tracer: Tracer, origin: Package | Outside, name: str, asker: Node) -> Iterator[Feed]:
    """What `origin.name` is."""
    if isinstance(origin, Outside):
        full = f"{origin.name}.{name}"
        yield Outside(tracer.sdk.aliases.get(full, full)) if origin.name.count(".") < 8 else asker
        return
    layout = tracer.workspace.layout
    file = layout.file(origin.path)
    found: list[Feed] = [Package(origin.path / name)] if layout.exists(origin.path / name) else []
    for module in tracer.modules([file] if file else []):
        found += [Edge(giver(node)) for node in module.global_variable(name).definitions if node is not asker]
        found += starred(tracer, module, name)
        found += stored_from_outside(tracer, module, name)
    if not file and not found and not asker.parent.text.startswith("."):
        # A folder without `__init__.py` loses to an installed package of its name.
        found.append(Outside(f"{origin.path.name}.{name}"))
    yield from found or [Unknown(asker, "we cannot read the module that defines it")]


@query
def starred(tracer: Tracer, module: Module, name: str) -> Iterator[Feed]:
    """What `from ... import *` may bind to a name."""
    for star in module.stars:
        for origin in _imported_from(tracer, star.parent):
            if isinstance(origin, Outside):
                if origin.name == tracer.sdk.package and name.endswith(tracer.sdk.client_suffix):
                    yield Outside(f"{origin.name}.{name}")
            elif file := tracer.workspace.layout.file(origin.path):
                workspace = tracer.workspace
                may_bind = name in workspace.code(file) or any(found.name == "*" for found in workspace.imports(file))
                if not may_bind:
                    continue
                for other in tracer.modules([file]):
                    yield from (Edge(giver(node)) for node in other.global_variable(name).definitions)
                    yield from starred(tracer, other, name)


@query
def stored_from_outside(tracer: Tracer, module: Module, name: str) -> Iterator[Feed]:
    """Assignments such as `settings.BASE_URL = ...` in other files."""
    if all(node.kind != "Name" for node in module.global_variable(name).definitions):
        return
    yield from _set_by_name(tracer, module, name)
    store_sign = re.compile(rf"\.{name}{ASSIGNED}")
    paths = importers(tracer, module.path, f".{name}")
    for other in tracer.modules(path for path in paths if store_sign.search(tracer.workspace.code(path))):
        for store in filter(is_target, other.attributes[name]):
            for owner in tracer.partial_origins(store["value"]):
                if isinstance(owner, Package) and tracer.workspace.layout.file(owner.path) == module.path:
                    yield Edge(giver(store))


def _set_by_name(tracer: Tracer, module: Module, name: str) -> Iterator[Feed]:
    """What `setattr` or a test's patch puts in the place of a list or a dict, such as the tools or the keywords."""
    workspace, definitions = tracer.workspace, module.global_variable(name).definitions
    values = (value for node in definitions for value in node.parent.all("value"))
    if not any(value.is_a("List", "Dict") or value.calls("list", "dict") for value in values):
        return
    signs = [(f"{name}{quote}", r"\b(?:setattr|patch)\b") for quote in "\"'"]
    for other in tracer.modules(workspace.showing(signs, module.path, NEARBY)):
        callees = (node for word in _SETTERS for node in (*other.names[word], *other.attributes[word]))
        for call in (node.parent for node in callees if node.is_in("Call", "func")):
            first, *rest = call.positional or [call]
            if rest and rest[0].string == name:
                owners = (value for value in tracer.partial_origins(first) if isinstance(value, Package))
                is_meant = any(workspace.layout.file(owner.path) == module.path for owner in owners)
            else:
                is_meant = (first.string or "").endswith(f".{name}")
            if is_meant:
                yield Unknown(call, f"`{name}` is replaced here")
