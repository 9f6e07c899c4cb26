"""A parsed file, with its nodes looked up by name. Each lookup unfolds the definitions that may hold an answer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from migrator.syntax.lazy_tree import LazyTree, Parser, by_start
from migrator.syntax.parse import flat_tree
from migrator.syntax.scopes import Namesakes, Variable, bound_name
from migrator.syntax.tree import FUNCTIONS, Node

if TYPE_CHECKING:
    from migrator.model.results import Place
    from migrator.syntax.source import Source


class Index:
    """The nodes with each word, in source order."""

    __iter__ = None  # it does not know its words

    def __init__(self, so_far: dict[str, list[Node]], unfold: Callable[[str], None]) -> None:
        self._so_far, self._unfold = so_far, unfold
        self._whole: dict[str, list[Node]] = {}

    def __getitem__(self, word: str) -> list[Node]:
        if word not in self._whole:
            self._unfold(word)
            self._whole[word] = sorted(self._so_far.get(word, ()), key=by_start)
        return self._whole[word]


class Module:
    def __init__(self, source: Source, parse: Parser = flat_tree, *, may_fold: bool = False) -> None:
        self.source, self.path = source, source.path
        self._names: dict[str, list[Node]] = defaultdict(list)
        self._attributes: dict[str, list[Node]] = defaultdict(list)
        self._imports: list[Node] = []
        self._classes: list[Node] = []
        self._exits: dict[Node | None, list[Node]] = defaultdict(list)
        self._namesakes: dict[str, Namesakes] = {}
        self.tree = LazyTree(self, parse, self._index, may_fold=may_fold)
        self.root = self.tree.root
        self.names = Index(self._names, self.tree.unfold_name)
        self.attributes = Index(self._attributes, self.tree.unfold_attribute)

    def __repr__(self) -> str:
        return f"<Module {self.path.name}>"

    def _index(self, nodes: list[Node]) -> None:
        imported_until = 0
        for node in nodes:
            kind = node.kind
            if kind in ("Import", "ImportFrom"):
                imported_until = node.end
            elif kind in ("ImportAlias", "ImportStar"):
                self._imports.append(node)
                if kind == "ImportAlias":
                    self._names[bound_name(node)].append(node)
            elif node.start < imported_until:
                continue
            elif kind in ("Name", "Param", "FunctionDef", "ClassDef"):
                self._names[node.text].append(node)
                if kind == "ClassDef":
                    self._classes.append(node)
            elif kind in ("Return", "Yield"):
                self._exits[node.enclosing(*FUNCTIONS)].append(node)
            elif kind == "Attribute":
                self._attributes[node.text].append(node)

    @cached_property
    def nodes(self) -> list[Node]:
        """All of them, which parses the whole file. A search of many files uses `nodes_near`."""
        self.tree.unfold_all()
        return self.tree.nodes_so_far()

    def nodes_near(self, pattern: str) -> list[Node]:
        """Some nodes to look through: at least those of each simple statement or header whose source has a match."""
        self.tree.unfold_matches(pattern)
        return self.tree.nodes_so_far()

    @cached_property
    def comments(self) -> list[tuple[int, int]]:
        self.tree.unfold_all()
        return sorted(self.tree.comments)

    @cached_property
    def imports(self) -> list[Node]:
        """Each ImportAlias and ImportStar."""
        self.tree.unfold_imports("")
        return sorted(self._imports, key=by_start)

    def imports_with(self, word: str) -> list[Node]:
        """Those of the statements that mention a word."""
        self.tree.unfold_imports(word)
        statements = {alias.parent for alias in self._imports}
        found = {statement for statement in statements if statement.mentions(word)}
        return sorted((alias for alias in self._imports if alias.parent in found), key=by_start)

    @cached_property
    def stars(self) -> list[Node]:
        """Each ImportStar. Python allows none in a definition."""
        return [node for node in self._imports if node.kind == "ImportStar"]

    @cached_property
    def classes(self) -> list[Node]:
        self.tree.unfold_name("class")
        return sorted(self._classes, key=by_start)

    def exits(self, function: Node) -> list[Node]:
        """Its returns and yields."""
        return self._exits.get(function, []) if function.children else []

    def _resolved(self, name: str) -> Namesakes:
        if name not in self._namesakes:
            self.tree.unfold_global(name)
            self._namesakes[name] = Namesakes(name)
        self._namesakes[name].resolve(self._names.get(name, []))
        return self._namesakes[name]

    def resolve_all(self, name: str, scope: Node) -> None:
        """Gives a scope's variable the reads in the definitions that are still folded. A function has none."""
        if scope.is_a("Module", "ClassDef"):
            self.tree.unfold_name(name, scope)
            self._resolved(name)

    def variable(self, mention: Node) -> Variable:
        """The variable that a name, parameter, definition or import reads or binds."""
        name = bound_name(mention) if mention.kind == "ImportAlias" else mention.text
        known = self._namesakes.get(name)
        return (known and known.by_mention.get(mention)) or self._resolved(name).by_mention[mention]

    def member(self, scope: Node, name: str) -> Variable | None:
        """The variable of this name that the module itself, or one of its classes or functions, defines or declares."""
        variable = self._resolved(name).by_scope.get(scope) if scope.children else None
        return variable if variable and (variable.definitions or variable.annotations) else None

    def global_variable(self, name: str) -> Variable:
        """It has no definitions if the file has no such global."""
        return self._resolved(name).in_scope(self.root)


def place_of(node: Node) -> Place:
    """A compound statement is placed by its first line."""
    text = node.module.source.text
    end = node.end
    if node.is_statement and node.get("body"):
        end = min((at for at in (text.find(mark, node.start, end) for mark in "\r\n") if at >= 0), default=end)
    return node.module.source.place(node.start, end)


def variable_of(mention: Node) -> Variable:
    return mention.module.variable(mention)
