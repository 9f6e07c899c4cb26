"""The keys of a call or a dict, wherever and however they are set."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

from msgspec import Struct, field

from migrator.spec.mapping import CAPS
from migrator.syntax.guards import are_alternatives
from migrator.syntax.module import variable_of
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import ANY, ITEM, SAME, Box, Edge, Feed, Outside, Unknown, Value, constant, node_of
from migrator.trace.writes import method_call

_NOT_GIVEN = ("NOT_GIVEN", "NotGiven", "omit", "Omit")


class Entry(Struct, frozen=True):
    key: str
    value: Node
    holder: Node  # the Arg, the DictElement, or the Subscript that is assigned to
    box: Box | None = None  # None for a keyword written in the call itself

    @property
    def name(self) -> Node:
        """The node that spells the key."""
        if self.holder.kind == "Arg":
            return self.holder if self.holder.text else self.holder.parent.positional[0]  # or `setdefault`
        return self.holder["key" if self.holder.kind == "DictElement" else "slice"]

    @property
    def is_computed(self) -> bool:
        """Whether the key is picked at run time, so that no edit can rename it where it stands."""
        return self.name.kind != "Arg" and self.name.string is None

    def may_meet(self, other: Entry) -> bool:
        """Whether one request may have both entries, as far as the branches around them tell."""
        return other.holder is not self.holder and not are_alternatives(self.holder, other.holder)


class Entries(Struct):
    found: list[Entry] = field(default_factory=list)
    gaps: list[Unknown] = field(default_factory=list)  # where there may be more
    boxes: list[Box] = field(default_factory=list)

    def named(self, *keys: str) -> list[Entry]:
        return [entry for entry in self.found if entry.key in keys]

    @property
    def keys(self) -> set[str]:
        return {entry.key for entry in self.found}


def call_entries(tracer: Tracer, call: Node, *, skipped: int = 0) -> Entries:
    entries = Entries()
    for argument in call.all("args")[skipped:]:
        if argument.text:
            entries.found.append(Entry(argument.text, argument["value"], argument))
        elif argument.mark == "**":
            splat = argument["value"]
            _gather(tracer, tracer.origins(splat), splat, entries, frozenset(), _other_callers(tracer, splat))
        else:
            entries.gaps.append(Unknown(argument, "it is a positional argument"))
    return entries


def with_either_cap(tracer: Tracer, entries: Entries) -> Entries:
    """Much code picks the name of Chat's token cap by the model. Such a key is an entry for each name, and no gap."""
    caps, closed = [], []
    for box in entries.boxes if entries.gaps else ():
        for edge in tracer.edges_into(box):
            if isinstance(edge, Edge) and edge.put == (ANY,) and edge.source.parent.is_a("DictElement", "Assign"):
                keys = set(tracer.constants(_entry("", edge.source, box).name))
                if keys.issubset(CAPS):
                    caps += [_entry(key, edge.source, box) for key in sorted(keys)]
                    closed.append(edge.source.parent)
    return Entries(entries.found + caps, [gap for gap in entries.gaps if gap.node not in closed], entries.boxes)


def dict_entries(tracer: Tracer, values: list[Value], where: Node) -> Entries:
    entries = Entries()
    _gather(tracer, values, where, entries, frozenset())
    return entries


def _gather(
    tracer: Tracer,
    values: list[Value],
    where: Node,
    entries: Entries,
    taken: frozenset[str],
    skipped: Set[Feed] = frozenset(),
) -> None:
    for value in values:
        if not (isinstance(value, Box) and value.kind == "dict"):
            if not is_absent(value):
                entries.gaps.append(as_unknown(value, where))
            continue
        if value in entries.boxes:
            continue
        entries.boxes.append(value)
        named = (
            {node.text for node in value.node.siblings if "*" not in node.mark} if value.node.kind == "Param" else ()
        )
        for edge in tracer.edges_into(value):
            if edge in skipped:
                continue
            if isinstance(edge, Unknown):
                entries.gaps.append(edge)
            elif edge.put == (SAME,):
                _gather(tracer, tracer.origins(edge.source), edge.source, entries, taken.union(named), skipped)
            elif not isinstance(key := edge.put[0], str):
                entries.gaps.append(Unknown(edge.source.parent, "its key is known only at run time"))
            elif key not in taken:
                entries.found.append(_entry(key, edge.source, value))


def _other_callers(tracer: Tracer, splat: Node) -> set[Feed]:
    """In `**with_defaults(...)`, the keywords that other calls give that function, which cannot get here."""
    call = _only_value(splat)
    functions = tracer.origins(call["func"]) if call.kind == "Call" else []
    found: set[Feed] = set()
    for function in (one for one in functions if isinstance(one, Node) and one.kind == "FunctionDef"):
        keywords = next((node for node in function.all("params") if node.mark == "**"), None)
        if keywords and _is_not_kept(tracer, keywords, call):
            for feed in tracer.feeds(keywords):
                is_own = isinstance(feed, Edge) and (call.contains(feed.source) or function.contains(feed.source))
                if not is_own:
                    found.add(feed)
    return found


def _only_value(splat: Node) -> Node:
    """The expression itself or, for a name that is set once and gets no other dict's items, what it is set to."""
    if splat.kind != "Name":
        return splat
    variable = variable_of(splat)
    is_set_once = [node.parent.kind for node in variable.definitions] == ["Assign"] and variable.scope.kind != "Module"
    is_plain = all(read.parent.mark == "**" or read.is_in("Subscript", "value") for read in variable.reads)
    return (variable.definitions[0].parent.get("value") if is_set_once and is_plain else None) or splat


def _is_not_kept(tracer: Tracer, keywords: Node, call: Node) -> bool:
    """Whether what one call gives in `**keywords` has no way to come out of this other one."""
    function = keywords.parent
    for use in tracer.uses(keywords, (ANY,)):
        node = use.node
        if not use.within or node is call:
            continue
        is_local = node.kind == "Name" and variable_of(node).scope is function
        is_built = node.is_a("Param", "Dict", "BinaryOperation") or node.calls("dict", "copy", "deepcopy")
        if call.contains(node) or (function.contains(node) and not (is_local or is_built)):
            return False
    return True


def _entry(key: str, source: Node, box: Box) -> Entry:
    if source.kind == "AugAssign":
        return Entry(key, source, source["target"], box)
    if source.role == "target" or not source.parent.is_a("Arg", "DictElement"):
        is_plain = source.parent.kind == "Assign" and len(source.siblings) == 1
        return Entry(key, source.parent["value"] if is_plain else source, source, box)
    return Entry(key, source, source.parent, box)


def may_lose(tracer: Tracer, box: Box, key: str) -> bool:
    """Whether code may take a key out of a dict."""
    for node in (use.node for use in tracer.uses(box.node) if not use.within):
        called = method_call(node)
        if node.is_in("Subscript", "value") and node.parent.parent.kind == "Del":
            taken = node.parent.all("slice")
        elif called and called[0] in ("pop", "popitem", "clear"):
            taken = called[1].positional[:1]
        else:
            continue
        if all(name.string in (None, key) for name in taken):
            return True
    return False


def as_unknown(value: Value, where: Node) -> Unknown:
    if isinstance(value, Unknown):
        return value
    return Unknown(node_of(value) or where, "it comes from code or data that we cannot read")


def is_absent(value: Value) -> bool:
    """Whether a value is None, or one of the SDK's ways to leave a keyword out."""
    return constant(value) is None or (isinstance(value, Outside) and value.name.endswith(_NOT_GIVEN))


def may_be_set(tracer: Tracer, node: Node) -> bool:
    return not all(map(is_absent, tracer.origins(node)))


def literal(tracer: Tracer, value: Value) -> Any:
    """A constant, an empty dict or a list of constants as Python data; else NOT_CONSTANT."""
    if not isinstance(value, Box):
        return None if is_absent(value) else constant(value)
    edges = tracer.edges_into(value)
    if not edges:
        return {} if value.kind == "dict" else []
    items = [edge.source.constant if isinstance(edge, Edge) and edge.put == (ITEM,) else NOT_CONSTANT for edge in edges]
    return NOT_CONSTANT if NOT_CONSTANT in items else items


def literals(tracer: Tracer, node: Node) -> list[Any]:
    return [literal(tracer, value) for value in tracer.origins(node)]
