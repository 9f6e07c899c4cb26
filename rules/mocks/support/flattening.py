"""Reads a fake, however it is spelled, down to the values at its leaves."""

from __future__ import annotations

from collections.abc import Collection

from msgspec import Struct, field

from migrator.rule import HoldError
from migrator.rule.edit import Edit, Part, Removal, Span
from migrator.rule.syntax import NOT_CONSTANT, Node, frame_of, is_target, variable_of
from migrator.rule.trace import Invocation, Tracer, changes_list

from .flow import values
from .objects import UNREADABLE, Material, Path, assignment, chain_from, holders, material_of, only_sets_up


class Leaf(Struct, frozen=True):
    """A value in a fake: how to write it where the fake is, and the expressions that it comes from."""

    parts: tuple[Part, ...]
    sources: tuple[Node, ...]
    is_computed: bool = False  # it is read at run time from any one of the sources
    may_be_missing: bool = False

    @property
    def literal(self) -> Node | None:
        return None if self.is_computed else self.sources[0]

    @property
    def constant(self) -> object:
        return self.literal.constant if self.literal else NOT_CONSTANT


class _Bound(Struct, frozen=True):
    node: Node
    arguments: dict[Node, _Bound] = field(default_factory=dict)  # by parameter, inside a function that we read through


class Flattening:
    """Gathers leaves by path. `branches` are the paths that hold further objects."""

    def __init__(self, tracer: Tracer, branches: Collection[Path], at: Node) -> None:
        self.tracer, self.branches, self.at = tracer, branches, at
        self.leaves: dict[Path, Leaf] = {}
        self.scaffolding: list[Node] = []  # statements that only served to build the branches
        self.inlined: list[Node] = []  # mentions of the classes and functions that were read through

    def add(self, path: Path, node: Node, arguments: dict[Node, _Bound] | None = None) -> None:
        arguments = arguments or {}
        if any(isinstance(step, int) and step for step in path) or (len(path) > 1 and path[:-1] not in self.branches):
            raise HoldError(node, UNREADABLE)
        if path not in self.branches:
            self.leaves[path] = self._leaf(_Bound(node, arguments))
        elif node.is_a("List", "Tuple"):
            if len(node.children) > 1:
                raise HoldError(node, "This fake has several choices, and Responses gives one answer.")
            if not node.children:
                self.leaves[path] = self._leaf(_Bound(node))
            for element in node.children:
                self.add((*path, 0), element, arguments)
        elif node.kind == "Dict" or material_of(self.tracer, node):
            for name, holder in holders(self.tracer, node).items():
                self.add((*path, *name.split(".")), holder["value"], arguments)
        elif node.kind == "Name" and node.constant is NOT_CONSTANT:
            self._named(path, node, arguments)
        elif node.kind == "Call" and node["func"].kind == "Name":
            self._through(path, node["func"], node, arguments)
        else:
            raise HoldError(node, UNREADABLE)

    def _named(self, path: Path, name: Node, arguments: dict[Node, _Bound]) -> None:
        variable = variable_of(name)
        first = variable.definitions[0] if len(variable.definitions) == 1 else name
        stores = [chain_from(read) for read in variable.reads if read is not name]
        is_local = first.is_in("Assign", "target") and first.parent in name.statement.siblings
        if bound := arguments.get(first):
            self.add(path, bound.node, bound.arguments)
        elif first.kind == "ClassDef":
            self._through(path, name, None, arguments)
        elif is_local and all(is_target(end) and end.parent in first.parent.siblings for end, _ in stores):
            for target, steps in [(first, ()), *stores]:
                if not only_sets_up(self.tracer, name.statement, target.parent):
                    raise HoldError(target, "The test changes a part of its fake after the fake may have been used.")
                self.add((*path, *steps), assignment(target).get("value") or target, arguments)
                if not any(variable_of(mention).definitions[0].contains(target) for mention in self.inlined):
                    self.scaffolding.append(target.parent)
        elif not arguments and not any(is_target(end) for end, _ in stores):
            self._read_from(path, name)
        else:
            raise HoldError(name, UNREADABLE)

    def _read_from(self, path: Path, name: Node) -> None:
        """An object that is built elsewhere stays as it is, and its fields are read from it."""
        each = []
        for made in values(self.tracer, name):
            material = material_of(self.tracer, made)
            if not isinstance(made, Node) or not material or any(branch[:-1] == path for branch in self.branches):
                raise HoldError(name, UNREADABLE)
            each.append(holders(self.tracer, made))
            is_set_later = any(
                is_target(chain_from(use.node)[0]) for use in self.tracer.uses(made) if use.node.role == "value"
            )
            if is_set_later or (material is Material.REAL and "tool_calls" in each[-1]):
                raise HoldError(made, UNREADABLE)
        for key in dict.fromkeys(key for fields in each for key in fields):
            sources = tuple(fields[key]["value"] for fields in each if key in fields)
            code = f"{name.text}.{key}" if len(sources) == len(each) else f'getattr({name.text}, "{key}", None)'
            self.leaves[*path, key] = Leaf((code,), sources, is_computed=True, may_be_missing=len(sources) < len(each))

    def _through(self, path: Path, name: Node, call: Node | None, outer: dict[Node, _Bound]) -> None:
        """Read a small class or function of the test's own as if it were written out here."""
        definitions = variable_of(name).definitions
        if len(definitions) != 1 or not definitions[0].is_a("ClassDef", "FunctionDef") or name in self.inlined:
            raise HoldError(name, UNREADABLE)
        self.inlined.append(name)
        definition = definitions[0]
        body = _statements(definition)
        if definition.kind == "FunctionDef":
            if not call or not body or body[-1].kind != "Return" or any(node.kind != "Assign" for node in body[:-1]):
                raise HoldError(name, UNREADABLE)
            self.add(path, body[-1]["value"], _bind(call, definition, outer))
        else:
            self.add_record(path, definition, call, outer)

    def add_record(self, path: Path, cls: Node, call: Node | None, outer: dict[Node, _Bound]) -> None:
        positional = iter(call.positional if call else ())
        for statement in _statements(cls):
            if statement.kind == "Assign":
                key = statement["target"].text
                is_field = call is not None and statement.get("annotation") is not None
                given = (next(positional, None) or call.keyword(key)) if call and is_field else None
                if value := given or statement.get("value"):
                    self.add((*path, key), value, outer if given else {})
            elif statement.kind == "ClassDef":
                self.add_record((*path, statement.text), statement, None, {})
            elif statement.text == "__init__" and call:
                arguments = _bind(call, statement, outer)
                for store in _statements(statement):
                    target = store.get("target") or store
                    if target.kind != "Attribute" or target["value"].text != statement["params"].text:
                        raise HoldError(store, UNREADABLE)
                    self.add((*path, target.text), assignment(target).get("value") or target, arguments)
            else:
                raise HoldError(statement, UNREADABLE)

    def _leaf(self, bound: _Bound) -> Leaf:
        node = bound.node
        parts: list[Part] = []
        cursor = node.lo
        for name in (inner for inner in node.walk() if inner.kind == "Name"):
            variable = variable_of(name)
            if given := next(filter(None, map(bound.arguments.get, variable.definitions)), None):
                inner = self._leaf(given)
                if name is node:
                    return inner
                parts += [Span(cursor, name.start), *tight(inner)]
                cursor = name.end
            elif not (self.at.contains(name) or self._means_the_same(name, node)):
                raise HoldError(name, UNREADABLE)
        return Leaf((*parts, Span(cursor, node.hi)), (node,))

    def _means_the_same(self, name: Node, leaf: Node) -> bool:
        """Whether a name that the leaf reads has the same value at the place that the leaf moves to."""
        variable = variable_of(name)
        changes = [*variable.definitions, *filter(changes_list, variable.reads)]
        start, end = (leaf.end, self.at.start) if leaf.start < self.at.start else (self.at.end, leaf.start)
        is_changed = frame_of(leaf) is frame_of(self.at) and any(start <= node.start < end for node in changes)
        return not is_changed and all(self._is_visible(found, leaf) for found in variable.definitions)

    def _is_visible(self, definition: Node, leaf: Node) -> bool:
        frame = frame_of(definition)
        is_late = frame is frame_of(self.at) and definition.start > self.at.start
        return leaf.contains(definition) or (frame.contains(self.at) and not is_late)


def tight(leaf: Leaf) -> tuple[Part, ...]:
    """The leaf as an operand."""
    first = leaf.sources[0]
    is_loose = first.is_a("IfExp", "BooleanOperation", "BinaryOperation", "Lambda", "Comparison")
    return ("(", *leaf.parts, ")") if is_loose and first.lo == first.start and not leaf.is_computed else leaf.parts


def _statements(definition: Node) -> list[Node]:
    """Its body, without `pass` and docstrings."""
    body = (node for node in definition.all("body") if node.kind != "Pass")
    return [node for node in body if not (node.kind == "Expr" and node["value"].kind.endswith("String"))]


def _bind(call: Node, function: Node, outer: dict[Node, _Bound]) -> dict[Node, _Bound]:
    is_bound = function.text == "__init__"
    arguments = {}
    for parameter in function.all("params")[is_bound:]:
        edges, surely = Invocation(call, function, is_bound=is_bound).arguments(parameter)
        if surely or (not edges and parameter.get("default")):
            arguments[parameter] = _Bound(edges[0].source, outer) if surely else _Bound(parameter["default"])
    return arguments


def leftovers(tracer: Tracer, flattened: list[Flattening]) -> list[Edit]:
    """Removals of the scaffolding, and of the definitions that nothing mentions once they are read through."""
    inlined = [name for flat in flattened for name in flat.inlined]
    unused = list(dict.fromkeys(variable_of(name).definitions[0] for name in inlined))
    every = list(unused)

    def is_dropped(read: Node) -> bool:
        around = [definition for definition in every if definition.contains(read)]
        return any(definition in unused for definition in around) if around else read in inlined

    def is_needed(definition: Node) -> bool:
        return not tracer.is_read_only_by(definition, list(filter(is_dropped, variable_of(definition).reads)))

    while needed := list(filter(is_needed, unused)):
        unused = [definition for definition in unused if definition not in needed]
    scaffolding = [statement for flat in flattened for statement in flat.scaffolding]
    return [Removal(statement) for statement in (*scaffolding, *unused)]
