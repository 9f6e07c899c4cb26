"""Import statements: which ones a file has, and how new ones are sorted and written, as by isort."""

import re
import sys
from collections.abc import Collection, Iterable
from enum import IntEnum
from itertools import groupby

from migrator.project.imports import Import
from migrator.syntax.module import Module
from migrator.syntax.tree import Node

_WIDTH = 88
DEFERRED_ANNOTATIONS = Import("__future__", "annotations")
Section = IntEnum("Section", "FUTURE STANDARD THIRD_PARTY FIRST_PARTY RELATIVE")


def is_import(statement: Node) -> bool:
    return statement.is_a("Import", "ImportFrom")


def imports_of(statements: Iterable[Node]) -> list[Import]:
    return [Import.of(alias) for node in filter(is_import, statements) for alias in node.all("names")]


def top_imports(module: Module) -> list[Import]:
    return imports_of(module.root.children)


def is_type_checking(statement: Node) -> bool:
    return statement.kind == "If" and bool(re.search(r"\bTYPE_CHECKING_*$", statement["test"].dotted))


def is_docstring(statement: Node) -> bool:
    return statement.kind == "Expr" and statement["value"].is_a("SimpleString", "ConcatenatedString")


def section(found: Import, local: Collection[str] = ()) -> Section:
    """`local` names the project's own top-level modules."""
    if found.level:
        return Section.RELATIVE
    if found.package in sys.stdlib_module_names:
        return Section.FUTURE if found.package == "__future__" else Section.STANDARD
    return Section.FIRST_PARTY if found.package in local else Section.THIRD_PARTY


def order(found: Import, local: Collection[str] = ()) -> tuple[Section, bool, int, str]:
    return section(found, local), bool(found.name), -found.level, found.module.lstrip(".").lower()


def member_order(found: Import) -> tuple[int, str]:
    """Constants, classes, then functions."""
    name = found.name
    return 0 if name.isupper() and len(name) > 1 else 1 if name[:1].isupper() else 2, name.lower()


def clause(found: Import) -> str:
    return (found.name or found.module) + (f" as {found.alias}" if found.alias else "")


def written(members: list[Import], margin: str = "", step: str = "    ") -> str:
    """One statement for names of one module, without the margin of its first line."""
    if not members[0].name:
        return f"import {clause(members[0])}"
    start, clauses = f"from {members[0].module} import ", list(map(clause, members))
    if len(margin + (line := start + ", ".join(clauses))) <= _WIDTH:
        return line
    listed = "".join(f"{margin}{step}{one},\n" for one in clauses)
    return f"{start}(\n{listed}{margin})"


def import_block(imports: Iterable[Import], margin: str = "") -> str:
    """Sorted statements, with an empty line between sections."""
    ordered = sorted(imports, key=lambda found: (order(found), member_order(found)))
    sections = (
        "\n".join(margin + written(list(members), margin) for _, members in groupby(alike, order))
        for _, alike in groupby(ordered, section)
    )
    return "\n\n".join(sections)
