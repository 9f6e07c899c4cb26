"""Import statements as values: what a file has, and how a new one is written and sorted."""

import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby

from migrator.syntax.kinds import Kind
from migrator.syntax.tree import Node

IMPORTS: tuple[Kind, ...] = ("Import", "ImportFrom")
WIDTH = 88
_FUTURE, _STANDARD, _THIRD_PARTY, _FIRST_PARTY, _RELATIVE = range(5)


@dataclass(frozen=True)
class Import:
    """`from module import name as alias` or, without a name, `import module as alias`."""

    module: str
    name: str | None = None
    alias: str | None = None

    @classmethod
    def of(cls, node: Node) -> "Import":
        """What an ImportAlias or ImportStar imports."""
        if node.kind == "ImportStar":
            return cls(module_of(node.parent), "*")
        name, alias = node["name"].dotted, next((found.text for found in node.all("asname")), None)
        return cls(name, None, alias) if node.parent.kind == "Import" else cls(module_of(node.parent), name, alias)

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.package

    @property
    def clause(self) -> str:
        return (self.name or self.module) + (f" as {self.alias}" if self.alias else "")

    def called(self, name: str) -> "Import":
        return Import(self.module, self.name, None if name == (self.name or self.module) else name)

    def section(self, local: Collection[str] = ()) -> int:
        """isort's section. `local` names the project's own top-level modules."""
        if not self.package:
            return _RELATIVE
        if self.package in sys.stdlib_module_names:
            return _FUTURE if self.package == "__future__" else _STANDARD
        return _FIRST_PARTY if self.package in local else _THIRD_PARTY

    def order(self, local: Collection[str] = ()) -> tuple[int, bool, int, str]:
        module = self.module.lstrip(".")
        return self.section(local), self.name is not None, len(module) - len(self.module), module.lower()

    def member_order(self) -> tuple[int, str]:
        """Constants, classes, then functions."""
        name = self.name or ""
        return 0 if name.isupper() and len(name) > 1 else 1 if name[:1].isupper() else 2, name.lower()


def module_of(statement: Node) -> str:
    return statement.text + "".join(name.dotted for name in statement.all("module"))


def imports_of(statements: Iterable[Node]) -> list[Import]:
    return [Import.of(alias) for node in statements if node.kind in IMPORTS for alias in node.all("names")]


def is_type_checking(statement: Node) -> bool:
    return statement.kind == "If" and bool(re.search(r"\bTYPE_CHECKING_*$", statement["test"].dotted))


def from_statement(members: Collection[Import], lead: str = "", indent: str = "    ", newline: str = "\n") -> str:
    """One statement for names of one module, without the `lead` of its first line."""
    first = next(iter(members))
    if first.name is None:
        return f"import {first.clause}"
    clauses = [member.clause for member in members]
    line = f"from {first.module} import {', '.join(clauses)}"
    if len(lead + line) <= WIDTH:
        return line
    listed = "".join(f"{lead}{indent}{clause},{newline}" for clause in clauses)
    return f"from {first.module} import ({newline}{listed}{lead})"


def import_block(imports: Iterable[Import], lead: str = "") -> str:
    """Sorted statements, with an empty line between sections."""
    ordered = sorted(imports, key=lambda found: (found.order(), found.member_order()))
    sections = (
        "\n".join(lead + from_statement(list(members), lead) for _, members in groupby(section, Import.order))
        for _, section in groupby(ordered, Import.section)
    )
    return "\n\n".join(sections)
