"""LibCST's tree as plain data with offsets, which is quick to walk, and can be cached and sent between processes."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Final

from migrator.syntax.kinds import Kind, Role

if TYPE_CHECKING:
    from migrator.syntax.module import Module

NOT_CONSTANT: Final = object()
FUNCTIONS: Final[tuple[Kind, ...]] = ("FunctionDef", "Lambda")
COMPREHENSIONS: Final[tuple[Kind, ...]] = ("ListComp", "SetComp", "GeneratorExp", "DictComp", "StarredDictComp")
STATEMENT_ROLES: Final[tuple[Role, ...]] = ("body", "orelse", "finalbody")
_TEMPLATES: Final[tuple[Kind, ...]] = ("FormattedString", "TemplatedString")
_WORDS: Final = {"None": None, "True": True, "False": False}


class Node:
    """A LibCST node without its whitespace. `kind` is its class there, and `role` the field that holds it.

    `start` and `end` leave out the node's own parentheses; `lo` and `hi` take them in.
    `text` is a name, a keyword, a literal's source or an operator's class. `mark` is a star, `async` or `elif`.
    """

    __slots__ = ("children", "end", "hi", "kind", "lo", "mark", "module", "parent", "role", "start", "text")

    kind: Kind
    role: Role
    text: str
    mark: str
    start: int
    end: int
    lo: int
    hi: int
    children: list[Node]
    parent: Node  # the module is its own parent
    module: Module

    def __getitem__(self, role: Role) -> Node:
        for child in self.children:
            if child.role == role:
                return child
        raise KeyError(f"{self.kind} has no {role}")

    def __repr__(self) -> str:
        return f"<{self.kind} {self.text} at {self.start}>"

    def get(self, role: Role) -> Node | None:
        for child in self.children:
            if child.role == role:
                return child
        return None

    def all(self, role: Role) -> list[Node]:
        return [child for child in self.children if child.role == role]

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in source order."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.children))

    def ancestors(self) -> Iterator[Node]:
        node = self
        while node.parent is not node:
            node = node.parent
            yield node

    def enclosing(self, *kinds: Kind) -> Node | None:
        return next((node for node in self.ancestors() if node.kind in kinds), None)

    def contains(self, other: Node) -> bool:
        return self.module is other.module and self.lo <= other.start and other.end <= self.hi

    def is_a(self, *kinds: Kind) -> bool:
        """Like `kind in (...)`, in which the type checker would pass a misspelt kind."""
        return self.kind in kinds

    def calls(self, *names: str) -> bool:
        """Whether this is a call to a function or method with one of these names."""
        return self.kind == "Call" and self["func"].text in names

    def has_role(self, *roles: Role) -> bool:
        return self.role in roles

    def is_in(self, kind: Kind, role: Role) -> bool:
        """Whether this node is the given field of a node of the given kind."""
        return self.role == role and self.parent.kind == kind

    def is_same_as(self, other: Node) -> bool:
        """Whether two pieces of code differ only in layout, quotes and parentheses."""
        pairs = [(self, other)]
        for one, two in pairs:
            left, right = one.constant, two.constant
            if left is not NOT_CONSTANT or right is not NOT_CONSTANT:
                if type(left) is not type(right) or left != right:
                    return False
            elif one._outline() == two._outline():
                pairs += zip(one.children, two.children, strict=True)
            else:
                return False
        return True

    def _outline(self) -> tuple[object, ...]:
        is_template = self.kind in _TEMPLATES
        text = self.text.rstrip("'\"").lower() if is_template else self.text
        pieces = self.pieces if is_template or self.kind == "FormattedStringExpression" else []
        return self.kind, text, self.mark, [child.role for child in self.children], pieces

    @property
    def pieces(self) -> list[str]:
        """The text before, between and after the holes of an f-string or of a format specification, as written."""
        if self.kind in _TEMPLATES:
            quotes = len(self.text) - len(self.text.rstrip("'\""))
            start, end, holes = self.start + len(self.text), self.end - quotes, self.children
        else:
            start, end, holes = self["expression"].hi, self.end - 1, self.all("format_spec")
        cuts = [start, *(at for hole in holes for at in (hole.start, hole.end)), end]
        return [self.module.source.text[lo:hi] for lo, hi in zip(cuts[::2], cuts[1::2], strict=True)]

    def is_attribute_of(self, base: Node, *names: str) -> bool:
        """Whether this is `base.first.second`, for those names. With none, whether it is the same as `base`."""
        node = self
        for name in reversed(names):
            if node.kind != "Attribute" or node.text != name:
                return False
            node = node["value"]
        return node.is_same_as(base)

    def is_empty(self, *kinds: Kind) -> bool:
        """Whether this is a display of one of these kinds with nothing in it, such as `[]` for a List."""
        return self.kind in kinds and not self.children

    def ends_with(self, *names: str) -> bool:
        """Whether this is a chain of attributes whose last names are these, whatever it starts from."""
        node: Node | None = self
        for name in reversed(names):
            if node is None or not node.is_a("Attribute", "Name") or node.text != name:
                return False
            node = node.get("value")
        return True

    @property
    def strings(self) -> list[str]:
        """The text of every string literal in this node, and the fixed pieces of every f-string."""
        found = []
        for node in self.walk():
            if node.kind in _TEMPLATES:
                found += node.pieces
            elif node.kind == "SimpleString" and (text := node.string) is not None:
                found.append(text)
        return found

    def mentions(self, *names: str) -> bool:
        """Whether a variable, attribute or keyword in this node has one of these names."""
        return any(node.text in names and node.is_a("Name", "Attribute", "Arg") for node in self.walk())

    @property
    def is_statement(self) -> bool:
        return self.role in STATEMENT_ROLES and not self.parent.is_a("Lambda", "IfExp")

    @property
    def statement(self) -> Node:
        return self if self.is_statement else next((node for node in self.ancestors() if node.is_statement), self)

    @property
    def siblings(self) -> list[Node]:
        """The nodes of the same field, this one too: a statement's block, or a call's arguments."""
        return self.parent.all(self.role)

    @property
    def code(self) -> str:
        return self.module.source.text[self.start : self.end]

    @property
    def constant(self) -> Any:
        """The value of a literal number, string, None or bool; else NOT_CONSTANT."""
        if self.kind == "Name":
            return _WORDS.get(self.text, NOT_CONSTANT)
        if self.kind == "SimpleString" and self.text[0] in "'\"" and "\\" not in self.text:
            return self.text[3:-3] if self.text[:3] in ('"""', "'''") else self.text[1:-1]
        if self.is_a("SimpleString", "Integer", "Float"):
            with warnings.catch_warnings(action="ignore"):
                try:
                    return ast.literal_eval(self.text)
                except (SyntaxError, ValueError):
                    return NOT_CONSTANT
        if self.kind == "ConcatenatedString":
            left, right = (child.constant for child in self.children)
            return left + right if isinstance(left, str) and isinstance(right, str) else NOT_CONSTANT
        if self.kind == "UnaryOperation" and self.text == "Minus":
            number = self["expression"].constant
            return -number if isinstance(number, int | float) else NOT_CONSTANT
        return NOT_CONSTANT

    @property
    def string(self) -> str | None:
        value = self.constant
        return value if isinstance(value, str) else None

    @property
    def dotted(self) -> str:
        """`a.b.c` for a chain of attributes on a name; else empty."""
        if self.kind == "Attribute":
            base = self["value"].dotted
            return base and f"{base}.{self.text}"
        return self.text if self.kind == "Name" else ""

    @property
    def positional(self) -> list[Node]:
        """A call's positional arguments, up to the first `*`."""
        values = []
        for argument in self.all("args"):
            if argument.mark == "*":
                break
            if not argument.mark and not argument.text:
                values.append(argument["value"])
        return values

    def keyword(self, name: str) -> Node | None:
        """The value that a call gives for a keyword."""
        return next((arg["value"] for arg in self.children if arg.kind == "Arg" and arg.text == name), None)
