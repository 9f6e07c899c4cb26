"""What the project hands to a library, which then gives it back as a field or passes it as an argument."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.syntax.tree import Node
from migrator.trace.functions import is_method
from migrator.trace.tracer import Tracer
from migrator.trace.values import ITEM, Box, Instance, Unknown, Value, node_of


def given_for(tracer: Tracer, value: Value) -> Iterator[Node]:
    """The expressions that may stand behind a value which we cannot see into."""
    node = node_of(value)
    if node and node.kind == "Param":
        yield from _arguments(tracer, node)
    elif node and node.is_a("Attribute", "Subscript"):
        name = node.text if node.kind == "Attribute" else node["slice"].string
        for call in _makers(tracer, node["value"]):
            yield from _by_name(tracer, call, name)
            yield from _tuple_field(tracer, call, name)


def _makers(tracer: Tracer, base: Node) -> Iterator[Node]:
    """The calls that build an object, such as `SimpleNamespace(...)` or `replace(...)`."""
    for owner in tracer.origins(base):
        if isinstance(owner, Instance):
            yield from tracer.calls_to(owner.cls)
        elif isinstance(owner, Node) and owner.kind == "Call":
            yield owner


def _containers(tracer: Tracer, call: Node, kind: str) -> Iterator[Box]:
    values = (value for argument in call.all("args") for value in tracer.origins(argument["value"]))
    return (value for value in values if isinstance(value, Box) and value.kind == kind)


def _by_name(tracer: Tracer, call: Node, name: str | None) -> Iterator[Node]:
    """A keyword, or an item of a dict among the arguments."""
    if name and (given := call.keyword(name)):
        yield given
    for box in _containers(tracer, call, "dict"):
        yield from (
            edge.source for edge in tracer.edges_into(box) if not isinstance(edge, Unknown) and edge.put == (name,)
        )


def _tuple_field(tracer: Tracer, call: Node, name: str | None) -> Iterator[Node]:
    for maker in tracer.origin_nodes(call["func"], "Call"):
        if maker.calls("namedtuple"):
            fields = " ".join(maker.strings[1:]).replace(",", " ").split()
            yield from (given for field, given in zip(fields, call.positional, strict=False) if field == name)


def _arguments(tracer: Tracer, parameter: Node) -> Iterator[Node]:
    """What goes with the function to `partial`, `Thread`, `starmap`, a scheduler and the like."""
    function = parameter.parent
    position = parameter.siblings.index(parameter) - is_method(function)
    for caller in tracer.callers(function):
        if not (isinstance(caller, Unknown) and caller.node.parent.is_in("Call", "args")):
            continue
        call = caller.node.parent.parent
        yield from _by_name(tracer, call, parameter.text)
        if caller.node in call.positional:
            yield from call.positional[call.positional.index(caller.node) + 1 :][position : position + 1]
        for box in _containers(tracer, call, "list"):
            rows = (row.node for row in tracer.contents(box, ITEM) if isinstance(row, Box))
            for row in (box.node, *rows):
                if row.is_a("Tuple", "List"):
                    yield from row.children[position : position + 1]
