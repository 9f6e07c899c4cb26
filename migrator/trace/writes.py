"""Changes to a container after it is made."""

from __future__ import annotations

from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.values import ANY, ITEM, SAME, Edge, Slot

# What follows a target in the source, alone or in a tuple. It only picks the files to parse.
ASSIGNED = r"(?:\s*(?:[+|]?=(?!=)|:[^=\r\n]+=)|(?:, *[\w.*]+)*,?\)? = )"


def giver(target: Node) -> Node:
    """The node that has a target's new value."""
    return target.parent if target.is_in("AugAssign", "target") else target


def slot_of(index: Node) -> Slot:
    key = index.constant
    if isinstance(key, int):
        return key if key >= 0 else ITEM
    return key if isinstance(key, str) else ANY


def method_call(receiver: Node) -> tuple[str, Node] | None:
    """The name and the call, if a method is called on this expression."""
    attribute = receiver.parent
    if attribute.kind == "Attribute" and attribute.is_in("Call", "func"):
        return attribute.text, attribute.parent
    return None


def keyword_edges(call: Node) -> list[Edge]:
    """What `dict(...)` and `update(...)` put in."""
    return [
        Edge(argument["value"], (), (argument.text,)) if argument.text else Edge(argument["value"], (SAME,), (SAME,))
        for argument in call.all("args")
    ]


def writes_through(receiver: Node) -> list[Edge]:
    """What the code around an expression puts into it, supposing that it is a list or a dict."""
    parent = receiver.parent
    if receiver.is_in("AugAssign", "target"):
        slot = {"AddAssign": ITEM, "BitOrAssign": SAME}.get(parent.text)
        return [Edge(parent["value"], (slot,), (slot,))] if slot else []
    if receiver.is_in("Subscript", "value") and is_target(parent) and parent.parent.kind != "Del":
        if parent["slice"].kind == "Slice":
            return [Edge(parent, (ITEM,), (ITEM,))]
        index = slot_of(parent["slice"])
        return [Edge(giver(parent), (), (ITEM if isinstance(index, int) else index,))]
    if not (called := method_call(receiver)):
        return []
    name, call = called
    match name, call.positional:
        case ("append" | "appendleft" | "add", [item]) | ("insert", [_, item]):
            return [Edge(item, (), (ITEM,))]
        case "extend" | "extendleft", [items]:
            return [Edge(items, (ITEM,), (ITEM,))]
        case "setdefault", [key, default]:
            return [Edge(default, (), (slot_of(key),))]
        case "update", _:
            return keyword_edges(call)
    return []


def changes_list(receiver: Node) -> bool:
    """Whether the code around an expression changes it, supposing that it is a list."""
    called = method_call(receiver)
    is_reordered = bool(called and called[0] in ("pop", "remove", "clear", "sort", "reverse"))
    return is_reordered or bool(writes_through(receiver))


def receiver_of(source: Node) -> Node | None:
    """The expression that the code around this one may put it into."""
    target = source["target"] if source.kind == "AugAssign" else source
    if target.kind == "Subscript" and is_target(target) and target.parent.kind != "Del":
        return target["value"]
    if source.is_in("AugAssign", "value"):
        return source.parent["target"]
    if source.parent.is_in("Call", "args") and (method := source.parent.parent["func"]).kind == "Attribute":
        return method["value"]
    return None
