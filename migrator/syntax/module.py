"""A parsed file, with its nodes looked up by name."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from migrator.syntax.parse import FlatTree, build
from migrator.syntax.scopes import Variable, bound_name, variables_named
from migrator.syntax.tree import FUNCTIONS, Node

if TYPE_CHECKING:
    from migrator.model.results import Place
    from migrator.syntax.source import Source


class Module:
    def __init__(self, source: Source, facts: FlatTree) -> None:
        self.source, self.path = source, source.path
        rows, self.comments = facts
        self.nodes = build(rows, self)
        self.root = self.nodes[0]
        self.attributes: dict[str, list[Node]] = defaultdict(list)
        self.imports: list[Node] = []  # each ImportAlias and ImportStar
        self.names: dict[str, list[Node]] = defaultdict(list)
        self.classes: list[Node] = []
        self.exits: dict[Node | None, list[Node]] = defaultdict(list)  # each function's returns and yields
        self._variables: dict[str, dict[Node, Variable]] = {}
        imported_until = 0
        for node in self.nodes:
            kind = node.kind
            if kind in ("Import", "ImportFrom"):
                imported_until = node.end
            elif kind in ("ImportAlias", "ImportStar"):
                self.imports.append(node)
                if kind == "ImportAlias":
                    self.names[bound_name(node)].append(node)
            elif node.start < imported_until:
                continue
            elif kind in ("Name", "Param", "FunctionDef", "ClassDef"):
                self.names[node.text].append(node)
                if kind == "ClassDef":
                    self.classes.append(node)
            elif kind in ("Return", "Yield"):
                self.exits[node.enclosing(*FUNCTIONS)].append(node)
            elif kind == "Attribute":
                self.attributes[node.text].append(node)

    def __repr__(self) -> str:
        return f"<Module {self.path.name}>"

    def _variables_named(self, name: str) -> dict[Node, Variable]:
        if name not in self._variables:
            self._variables[name] = variables_named(name, self.names.get(name, []))
        return self._variables[name]

    def variable(self, mention: Node) -> Variable:
        """The variable that a name, parameter, definition or import reads or binds."""
        return self._variables_named(bound_name(mention) if mention.kind == "ImportAlias" else mention.text)[mention]

    def member(self, scope: Node, name: str) -> Variable | None:
        """The variable of this name that the module itself, or one of its classes or functions, holds."""
        return next((found for found in self._variables_named(name).values() if found.scope is scope), None)

    def global_variable(self, name: str) -> Variable:
        """It has neither definitions nor reads if the file has no such global."""
        return self.member(self.root, name) or Variable(name, self.root)


def place_of(node: Node) -> Place:
    """A compound statement is placed by its first line."""
    text = node.module.source.text
    end = node.end
    if node.is_statement and node.get("body"):
        end = min((at for at in (text.find(mark, node.start, end) for mark in "\r\n") if at >= 0), default=end)
    return node.module.source.place(node.start, end)


def variable_of(mention: Node) -> Variable:
    return mention.module.variable(mention)
