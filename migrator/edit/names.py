"""Which names a file takes up, and where it first needs them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from migrator.project.imports import Import
from migrator.syntax.contexts import in_annotation
from migrator.syntax.module import Module
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node


def bindings(module: Module, name: str) -> list[Node]:
    """In any scope."""
    return [node for node in module.names[name] if node.kind != "Name" or is_target(node)]


def uses(module: Module, name: str) -> list[Node]:
    """As a Name, or inside a string that stands for a type or an export."""
    return [node for node in module.names[name] if node.kind == "Name"] + _in_strings(module).get(name, [])


def is_mentioned(module: Module, name: str) -> bool:
    return bool(module.names[name]) or name in _in_strings(module)


def all_import(nodes: list[Node], wanted: Import) -> bool:
    return all(node.kind == "ImportAlias" and Import.of(node) == wanted for node in nodes)


def free_name(name: str, is_free: Callable[[str], bool]) -> str:
    while not is_free(name):
        name += "_"
    return name


def first_statement(block: Node, nodes: Iterable[Node]) -> int:
    """Where the first statement of a block starts that holds one of the nodes; else the end of the block."""
    first = min((node.start for node in nodes if block.contains(node)), default=block.hi)
    return next((statement.lo for statement in block.all("body") if statement.hi > first), block.hi)


def outermost_function(node: Node) -> Node | None:
    """The one in whose body a node is."""
    bodies = [above for above in (node, *node.ancestors()) if above.is_in("FunctionDef", "body")]
    return bodies[-1].parent if bodies else None


@lru_cache(maxsize=4)
def _in_strings(module: Module) -> dict[str, list[Node]]:
    found = defaultdict(list)
    for node in module.nodes:
        if node.kind == "SimpleString" and _holds_names(node):
            for word in re.findall(r"(?<![\w.])\w+", node.text):
                found[word].append(node)
    return found


def _holds_names(node: Node) -> bool:
    while node.parent.is_a("Tuple", "List") or (node.parent.kind == "BinaryOperation" and node.parent.text == "BitOr"):
        node = node.parent
    parent = node.parent
    if parent.is_in("Call", "args"):
        return parent.parent["func"].dotted.endswith(("cast", "TypeVar"))
    if parent.is_a("Assign", "AugAssign") and node.role == "value":
        annotations = (annotation.dotted for annotation in parent.all("annotation"))
        return parent["target"].text == "__all__" or any(name.endswith("TypeAlias") for name in annotations)
    if node.role == "slice":  # `List["Name"]`, where `row["Name"]` is a key
        name = parent["value"].text
        is_generic = name.istitle() or name in ("list", "dict", "tuple", "type")
        return name != "Literal" and (is_generic or in_annotation(node))
    return node.has_role("annotation", "returns")
