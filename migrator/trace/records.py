"""Classes whose fields are filled by generated code: dataclasses, pydantic models and their kin."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.syntax.contexts import builtin_call
from migrator.syntax.tree import Node
from migrator.trace.values import Edge, Feed, How, Unknown

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

# Frameworks hand pydantic's on, as `llama_index.core.bridge.pydantic` does.
_SPECIFIER = re.compile(r"([\w.]+\.)?pydantic(_v1)?\.([\w.]+\.)?(Field|PrivateAttr)|dataclasses\.field")


def is_plain_dataclass(tracer: Tracer, cls: Node) -> bool:
    decorators = [node["func"] if node.kind == "Call" else node for node in cls.all("decorators")]
    return not cls.get("bases") and [tracer.outside_names(node) for node in decorators] == [["dataclasses.dataclass"]]


def describes_a_field(function: str) -> bool:
    return bool(_SPECIFIER.fullmatch(function))


def is_given(tracer: Tracer, declaration: Node) -> bool:
    """Whether the constructor takes a value for the field."""
    value = declaration.parent.get("value")
    names = tracer.outside_names(value["func"]) if value and value.kind == "Call" else []
    return not (names and all(describes_a_field(name) and name.endswith(".PrivateAttr") for name in names))


def given_to(tracer: Tracer, cls: Node, declaration: Node, *, is_closed: bool) -> Iterator[Feed]:
    """What a field gets from the constructor. Unless `is_closed`, validation or others' code may give it anything."""
    unknown = Unknown(declaration, "it is a field that is filled when the object is built")
    if not is_closed:
        yield unknown
    fields = [node["target"] for node in cls.all("body") if node.kind == "Assign" and node.get("annotation")]
    position = fields.index(declaration)
    if any(node.role == "func" and (node.text == "__class__" or node.calls("type")) for node in cls.walk()):
        yield unknown
    for use in tracer.uses(cls):
        node = use.node
        if node.is_in("Call", "func"):
            given = node.parent.keyword(declaration.text) or next(iter(node.parent.positional[position:]), None)
            if given:
                yield Edge(given)
            elif any(argument.mark for argument in node.parent.all("args")):
                yield unknown
        elif use.escapes or (node.parent.kind == "Arg" and not builtin_call(node, "isinstance")):
            yield unknown


def is_shown_whole(tracer: Tracer, cls: Node) -> bool:
    """Whether an instance may be printed or compared, which shows its fields."""
    made = tracer.calls_to(cls)
    selves = [first for method in cls.all("body") if (first := method.get("params"))]
    uses = (use for node in (*made, *selves) for use in tracer.uses(node) if use.how is not How.MOVED)
    return any(use.how is not How.USED or not use.node.parent.is_a("Attribute", "Expr") for use in uses)
