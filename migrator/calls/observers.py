"""Who else would notice an edit to a value that goes into a request."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.calls.request import Request, Requests
from migrator.syntax.contexts import builtin_call, comparison_of, field_read, is_tested, passed_to
from migrator.syntax.kinds import Kind
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.values import How, Unknown, Use
from migrator.trace.writes import method_call, writes_through

Observers = tuple[Request | Unknown, ...]
_COPIERS = {"list", "tuple", "dict", "copy", "deepcopy", "extend", "update"}
_SPLICES: tuple[Kind, ...] = ("StarredElement", "StarredDictElement", "BinaryOperation", "AugAssign")


def is_harmless(use: Use) -> bool:
    """Whether a use cannot tell a value's old shape from its new one."""
    node = use.node
    if use.how is not How.USED:
        return use.how is How.MOVED or (use.how is How.OPENED and bool(use.within))
    if (asked := builtin_call(node, "type")) and asked.parent.kind == "Expr":
        node = asked
    if node.parent.kind == "Expr":  # a notebook shows the value of a cell's last expression
        return not node.module.source.is_notebook or (node is use.node and node.is_a("Call", "Await"))
    if checked := builtin_call(node, "isinstance"):
        kinds = [part for part in checked.positional[-1].walk() if part.is_a("Name", "Attribute")]
        return all(kind.text in ("str", "list", "tuple", "Exception", "BaseException") for kind in kinds)
    if is_tested(node):
        return True
    called = method_call(node)
    is_managed = bool(called and called[0] in ("clear", "keys")) or (node.role == "value" and is_target(node.parent))
    compared = comparison_of(node)
    is_searched = compared is not None and compared.operator in ("In", "NotIn")
    return bool(use.within) and bool(
        is_managed or writes_through(node) or builtin_call(node, "len") or (is_searched and len(use.within) > 1)
    )


def _is_copied(node: Node) -> bool:
    parent = node.parent
    if parent.kind == "Arg":
        return parent.mark == "**" or parent.parent["func"].text in _COPIERS
    return parent.kind in _SPLICES or (parent.kind == "Attribute" and parent.text == "copy")


def _counts_items(use: Use) -> bool:
    """Whether a use of a list depends on how many items it has, or on where they are."""
    node, called = use.node, method_call(use.node)
    if use.how is How.OPENED:
        return not _is_copied(node)
    if called and called[0] == "insert":
        return bool(called[1].positional[0].constant != 0)
    if node.is_in("Subscript", "value"):
        return node.parent["slice"].constant != 0 or node.parent.parent.kind == "Del"
    return bool(builtin_call(node, "len")) or node.calls("deque")


def _minds_emptiness(node: Node) -> bool:
    if node.is_in("BooleanOperation", "left") and node.parent["right"].kind == "Dict":
        return bool(node.parent["right"].children)  # `or {}` gives the same either way
    return is_tested(node) or node.is_in("BooleanOperation", "left")


def _touches_only_other_keys(node: Node, key: str) -> bool:
    """Whether the code around a dict reads, sets or tests one key, and not this one."""
    if (found := field_read(node)) and found.spelling != "attribute":
        return found.name != key
    if (called := method_call(node)) and called[0] in ("pop", "setdefault") and called[1].positional:
        return called[1].positional[0].string not in (None, key)
    compared = comparison_of(node)
    return compared is not None and node.role == "comparator" and compared.other.string not in (None, key)


def observers(requests: Requests, made: Node, *, key: str = "", resizes: bool = False, sent_as: str = "") -> Observers:
    """The calls that receive a value, and each other place that would notice it change.

    With `key`, only that key of the dict changes. With `resizes`, the value turns into any number of list items, or
    the key goes.
    With `sent_as`, the change suits only that keyword of a call.
    """
    return requests.once(_observers, made, key, resizes, sent_as)


def _observers(requests: Requests, made: Node, key: str, resizes: bool, sent_as: str) -> Iterator[Request | Unknown]:
    for use in requests.tracer.uses(made, (key,) if key else ()):
        node = use.node
        if use.how is How.USED and node.parent.is_in("Call", "args") and (request := requests.at(node.parent.parent)):
            keyword = node.parent.text or next(iter(use.within), "")
            is_other = sent_as and isinstance(keyword, str) and keyword != sent_as
            yield Unknown(node, f"it is also sent as `{keyword}`") if is_other else request
        elif use.escapes:
            yield Unknown(node, use.why)
        elif resizes and not key and len(use.within) == 1 and _counts_items(use):
            yield Unknown(node.parent, "the list is also counted, indexed or sliced")
        elif resizes and key and len(use.within) == 1 and _minds_emptiness(node):
            yield Unknown(node.parent, "the dict is tested here")
        elif key and not use.within:
            if node.parent.kind != "Expr" or node.kind != "Call" or node["func"].text != "setdefault":
                yield Unknown(node, f"`{key}` is read back here")
        elif key and len(use.within) == 1 and use.how is not How.MOVED:
            if not _is_fine_for_key(use, key):
                yield Unknown(node.parent, "the dict is also used here")
        elif not is_harmless(use):
            yield Unknown(node.parent.parent if node.parent.kind == "Arg" else node.parent, "it is also used here")


def _is_fine_for_key(use: Use, key: str) -> bool:
    node = use.node
    is_written = bool(writes_through(node)) and node.parent.kind != "AugAssign"
    lists_keys = node.parent.kind == "StarredElement" or passed_to(node, "list", "tuple", "extend")
    return (
        is_written
        or is_tested(node)
        or _touches_only_other_keys(node, key)
        or (use.how is How.OPENED and _is_copied(node) and not lists_keys)
    )
