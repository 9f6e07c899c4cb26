"""The items, parts and tools that reach a Responses call, where each is built."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from migrator.rule import Built, Hold, Inspect, Repair, Rewrite, Shape, Steps, ask_first
from migrator.rule.calls import Entries, Entry, Request, dict_entries
from migrator.rule.edit import Edit, pass_through
from migrator.rule.syntax import Node, comparison_of, is_generated
from migrator.rule.trace import ITEM, SAME, Box, Edge, Element, Tracer, Value, writes_through

from .ownership import arrives_unchanged, is_examined_anywhere, other_user


class Sent(Built, frozen=True, dict=True):
    """A value that reaches a Responses call."""

    keyword: Entry  # the call's, under which the value is sent
    owner: Sent | None = None  # the dict that holds it
    is_presumed: bool = False  # it goes into a list that we cannot trace, and that is spelled like the one sent

    @cached_property
    def known(self) -> Entries:
        return self.seen or Entries()

    def only(self, key: str) -> Any:
        """The one constant that a key has; else None."""
        values = self.constants(key)
        return values.pop() if len(values) == 1 else None

    def under(self, key: str, *, each: bool = False) -> list[Sent]:
        """What the dict has under a key or, with `each`, in the list there."""
        finder = elements if each else values
        return [one for entry in self.known.named(key) for one in finder(self.request, entry.value, self.keyword, self)]

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, Node) and self.value.is_a("SimpleString", "FormattedString", "ConcatenatedString")

    @property
    def string(self) -> str | None:
        """The text of a literal, unless code compares it on the way, and so may send something else in its place."""
        if self.node is not self.value or self.node.string is None:
            return None
        uses = (use.node for use in self.tracer.uses(self.node) if not use.within)
        return None if any(comparison_of(use) or use.is_in("Match", "subject") for use in uses) else self.node.string

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, Box) and self.value.kind != "dict"

    def elements(self) -> list[Sent]:
        """What the expression that gives this list may hold."""
        return list(elements(self.request, self.given, self.keyword, self.owner))

    @cached_property
    def is_sure(self) -> bool:
        """Whether the server gets it as it is written."""
        if self.is_presumed or (self.owner and self.owner.is_presumed):
            return True
        # An element of a list that we cannot see into is known by that list alone.
        within = () if self.value in self.tracer.origins(self.given) else (ITEM,)
        is_intact = arrives_unchanged(self.request, self.node, within)
        # What a copy was made from may have been converted on the way, key by key.
        is_intact = is_intact and not any(is_examined_anywhere(self.request, box.node) for box in self.known.boxes[1:])
        return is_intact and (self.owner is None or self.owner.is_sure)

    def migrated(self, shape: Shape) -> tuple[list[Edit], Hold | None]:
        """What the migration would make of this value."""
        steps = [step for _, step in ask_first(("build", shape), self)]
        for floor in (step.floor for step in steps if isinstance(step, Rewrite) and step.floor):
            if not self.request.allows_sdk(floor):
                return [], Hold(self.node, f"This needs openai {floor}")
        return edits_among(steps)

    def repair(
        self,
        message: str,
        remedy: str,
        edits: Sequence[Edit] = (),
        obstacle: Hold | None = None,
        *,
        at: Node | None = None,
        adapter: str = "",
    ) -> Steps:
        """The error, if it is sure. `adapter` is the generated function that would convert this value."""
        if self.is_sure:
            obstacle = obstacle or (other_user(self.request, self.node) if edits else None)
            yield Repair(
                at or self.node, message, edits, remedy, obstacle=obstacle, conversion=self._conversion(adapter)
            )

    def _conversion(self, adapter: str) -> Edit | None:
        # In a dict of keywords the copy could go stale, and text is no list of messages.
        is_container = all(isinstance(value, Box) for value in self.tracer.origins(self.keyword.value))
        return pass_through(adapter, self.keyword.value) if adapter and is_container and not self.keyword.box else None


def edits_among(steps: Iterable[object]) -> tuple[list[Edit], Hold | None]:
    """What a migration rule would write, and the first thing that it says is in the way."""
    edits: list[Edit] = []
    for step in steps:
        if isinstance(step, Rewrite):
            edits += step.edits
        elif isinstance(step, Hold):
            return [], Hold(step.node, f"{step.reason} {step.way_forward}".strip())
        elif isinstance(step, Inspect):
            return [], Hold(step.node, "Its parts must change too")
    return edits, None


def values(request: Request, node: Node, keyword: Entry, owner: Sent | None = None) -> Iterator[Sent]:
    found = request.tracer.origins(node)
    # An adapter returns some of what it is given as it is, and the tracer cannot tell which.
    if not any(isinstance(value, Box) and is_generated(value.node) for value in found):
        for value in found:
            yield from _sent(request, value, node, keyword, owner)


def elements(request: Request, node: Node, keyword: Entry, owner: Sent | None = None) -> Iterator[Sent]:
    for source, value in _spliced(request, node):
        if not isinstance(value, Box):
            yield from _sent(request, Element(value), source, keyword, owner) if isinstance(value, Node) else ()
        elif owner is None or owner.is_presumed or source is not node or arrives_unchanged(request, value.node):
            for edge in request.tracer.edges_into(value):
                if isinstance(edge, Edge) and not edge.take and len(edge.put) == 1:
                    yield from values(request, edge.source, keyword, owner)


def presumed_elements(request: Request, keyword: Entry) -> Iterator[Sent]:
    """What goes into a list that is loaded, or is on an object of some framework, as `st.session_state.messages` is."""
    node, tracer = keyword.value, request.tracer
    if lists(request, node):
        return
    twins = [twin for twin in node.module.attributes[node.text] if node.dotted and twin.dotted == node.dotted]
    twins += [use.node for made in loaded_lists(keyword, tracer) for use in tracer.uses(made) if not use.within]
    for twin in dict.fromkeys(twins):
        edges = (
            [Edge(twin, (ITEM,))]
            if twin.is_in("Assign", "target") and twin.kind == "Attribute"
            else writes_through(twin)
        )
        for edge in edges:
            found = (elements if edge.take else values)(request, edge.source, keyword)
            yield from (replace(sent, is_presumed=True) for sent in found)


def loaded_lists(keyword: Entry, tracer: Tracer) -> list[Node]:
    return [made for made in tracer.origin_nodes(keyword.value, "Call") if made.calls("load", "loads")]


def lists(request: Request, node: Node) -> list[Box]:
    """The lists that an expression may be, and those whose elements go into them."""
    return list(dict.fromkeys(value for _, value in _spliced(request, node) if isinstance(value, Box)))


def _spliced(request: Request, node: Node) -> Iterator[tuple[Node, Value]]:
    tracer, sources, seen = request.tracer, [node], set()
    for source in sources:
        for value in tracer.origins(source):
            if value in seen or (isinstance(value, Box) and (value.kind == "dict" or is_generated(value.node))):
                continue
            seen.add(value)
            yield source, value
            edges = tracer.edges_into(value) if isinstance(value, Box) else []
            sources += [edge.source for edge in edges if isinstance(edge, Edge) and edge.take in ((ITEM,), (SAME,))]


def _sent(request: Request, value: Value, given: Node, keyword: Entry, owner: Sent | None) -> Iterator[Sent]:
    is_dict = isinstance(value, Box) and value.kind == "dict"
    seen = dict_entries(request.tracer, [value], given) if is_dict else None
    sent = Sent(request.requests, request, value, given, seen, keyword, owner)
    if not is_generated(sent.node):
        yield sent
