"""One step of data flow: what arrives at each kind of node. Both directions of a trace are built on this."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.syntax.module import variable_of
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace import calls, classes, imports, objects, session
from migrator.trace.functions import results
from migrator.trace.solver import bounded
from migrator.trace.values import ANY, ITEM, SAME, Box, Edge, Feed, Instance, Outside, Slot, Unknown, too_wide
from migrator.trace.writes import giver, slot_of

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer


@bounded(too_wide)
def feeds(tracer: Tracer, node: Node) -> Iterator[Feed]:
    if is_target(node) and not node.is_in("AugAssign", "target"):
        yield from _assigned(tracer, node)
        return
    match node.kind:
        case "Attribute" | "Subscript" | "Call" if kept := session.key_of(node):
            yield from session.read(tracer, node, kept)
        case "Name" if node.text == "list" and _is_factory(node):
            yield Box(node, "list")  # it stands for the lists that it will make
        case "Name" if node.constant is NOT_CONSTANT:
            yield from _name(tracer, node)
        case "Attribute" | "Call" if source := classes.asked_for_its_class(node):
            for value in tracer.partial_origins(source):
                yield from classes.classes_of(tracer, value) if isinstance(value, Instance) else [node]
        case "Attribute":
            yield from objects.attribute(tracer, node, node["value"], node.text)
        case "Call":
            yield from calls.result(tracer, node)
        case "Param":
            yield from calls.parameter(tracer, node)
        case "ImportAlias":
            yield from imports.imported(tracer, node)
        case "Subscript":
            yield from _subscript(tracer, node)
        case "Await":
            yield Edge(node["expression"])
        case "NamedExpr":
            yield Edge(node["value"])
        case "IfExp":
            yield from (Edge(node["body"]), Edge(node["orelse"]))
        case "BooleanOperation":
            # `a and b` gives `a` only when that is empty, and then it carries nothing.
            yield from (Edge(node["left"]), Edge(node["right"])) if node.text == "Or" else (Edge(node["right"]), node)
        case "BinaryOperation" if node.text in ("Add", "BitOr"):
            yield from _joined(tracer, node)
        case "AugAssign":
            yield Edge(node["target"])
            if any(not isinstance(value, Box) for value in tracer.partial_origins(node["target"])):
                yield node
        case "List" | "Tuple" | "Set":
            yield from _sequence(node)
        case "Dict":
            yield Box(node, "dict")
            for element in node.children:
                key = element.get("key")
                yield Edge(element["value"], (), (_key(key),)) if key else Edge(element["value"], (SAME,), (SAME,))
        case "ListComp" | "SetComp" | "GeneratorExp" if node["elt"].kind != "StarredElement":
            yield from (Box(node, "list" if node.kind == "ListComp" else "other"), Edge(node["elt"], (), (ITEM,)))
        case "DictComp":
            yield from (Box(node, "dict"), Edge(node["value"], (), (ANY,)))
        case _:
            yield node


def _is_factory(node: Node) -> bool:
    call = node.parent.parent
    return node.parent.is_in("Call", "args") and call["func"].text == "defaultdict" and call.positional == [node]


def _key(key: Node) -> Slot:
    slot = slot_of(key)
    return slot if isinstance(slot, str) else ANY


def _assigned(tracer: Tracer, target: Node) -> Iterator[Feed]:
    parent = target.parent
    match parent.kind:
        case "Assign" | "NamedExpr":
            yield from (Edge(value) for value in parent.all("value"))
        case "For" | "CompFor":
            yield Edge(parent["iter"], (ITEM,))
        case "WithItem":
            yield from _entered(tracer, parent["item"], target)
        case "Tuple" | "List" if target.kind == "StarredElement":
            yield from (Box(target, "list"), Edge(parent, (ITEM,), (ITEM,)))
        case "Tuple" | "List":
            fixed = all(element.kind != "StarredElement" for element in parent.children)
            yield Edge(parent, (parent.children.index(target) if fixed else ITEM,))
        case "StarredElement":
            yield Edge(parent)
        case "Del":
            pass
        case _:
            yield Unknown(target, "it is bound by a pattern or a handler")


def _entered(tracer: Tracer, manager: Node, target: Node) -> Iterator[Feed]:
    yield Edge(manager)  # true of clients, streams and files; anything else from outside is opaque anyway
    for value in tracer.partial_origins(manager):
        if isinstance(value, Instance):
            for name in ("__enter__", "__aenter__"):
                for method in (node for node in classes.lookup(tracer, value.cls, name) if node.kind == "FunctionDef"):
                    given = (feed for feed in results(method, target) if isinstance(feed, Edge))
                    yield from (edge for edge in given if edge.source.dotted != "self")


def _name(tracer: Tracer, name: Node) -> Iterator[Feed]:
    variable = variable_of(name)
    yield from (Edge(giver(definition)) for definition in variable.reaching(name))
    if variable.scope.kind == "Module":
        starred = list(imports.starred(tracer, name.module, name.text))
        yield from starred
        if variable.definitions:
            yield from imports.stored_from_outside(tracer, name.module, name.text)
        elif not starred:
            yield Outside(name.text)


def _subscript(tracer: Tracer, node: Node) -> Iterator[Feed]:
    base, index = node["value"], node["slice"]
    if index.kind != "Slice":
        yield Edge(base, (slot_of(index),))
        return
    yield Edge(base, (ITEM,), (ITEM,))
    for value in tracer.partial_origins(base):
        yield Box(node, "list") if isinstance(value, Box) else node


def _joined(tracer: Tracer, node: Node) -> Iterator[Feed]:
    sides = node["left"], node["right"]
    if any(side.is_a("SimpleString", "FormattedString", "ConcatenatedString", "Integer") for side in sides):
        yield node
        return
    boxed = [[isinstance(value, Box) for value in tracer.partial_origins(side)] for side in sides]
    if any(map(any, boxed)):
        slot = ITEM if node.text == "Add" else SAME
        yield Box(node, "list" if node.text == "Add" else "dict")
        if any(isinstance(value, Box) and value.kind == "other" for value in tracer.partial_origins(sides[0])):
            yield Box(node, "other")  # the sum of two deques
        yield from (Edge(side, (slot,), (slot,)) for side in sides)
    if not any(map(all, boxed)):
        yield node


def _sequence(node: Node) -> Iterator[Feed]:
    yield Box(node, "other" if node.kind == "Set" else "list")
    fixed = node.kind == "Tuple" and all(element.kind != "StarredElement" for element in node.children)
    for index, element in enumerate(node.children):
        if element.kind == "StarredElement":
            yield Edge(element["value"], (ITEM,), (ITEM,))
        else:
            yield Edge(element, (), (index if fixed else ITEM,))
