"""What hooks are shown."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, field

from migrator.calls.entries import Entries, Entry, dict_entries, literals
from migrator.calls.request import Request, Requests, Trait
from migrator.edit.build import pairs_of, rename, replace
from migrator.edit.lines import owns_lines
from migrator.edit.model import Edit, Part, Removal, Splice
from migrator.evidence.values import shown_values
from migrator.rule.steps import Rewrite
from migrator.spec.results import Shape
from migrator.syntax.contexts import Field
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import Box, Value


class Keyword(Struct, frozen=True):
    """One keyword of a request, written in the call or in a dict that is unpacked into it."""

    request: Request
    entry: Entry

    @property
    def key(self) -> str:
        return self.entry.key

    @property
    def value(self) -> Node:
        return self.entry.value

    @property
    def node(self) -> Node:
        return self.entry.holder

    @property
    def literals(self) -> list[Any]:
        return literals(self.request.tracer, self.value)

    @property
    def is_never_set(self) -> bool:
        """Whether every entry for this key is None. One that overrides another entry cannot just be removed."""
        return all(value is None for value in self.request.literals(self.key))

    @property
    def varies(self) -> bool:
        """Whether some runs may give another value, or none, so that only the bridge can tell each time."""
        is_computed = len(shown_values(self.request.tracer, self.value)) > 1
        return is_computed or len(self.request.literals(self.key)) > 1 or not self.request.always_sets(self.key)

    def renamed(self, key: str) -> Edit:
        return rename(self.entry.name, key)

    def removed(self) -> Edit:
        holder = self.node
        if holder.kind == "DictElement" or (holder.kind == "Arg" and holder.text):
            return Removal(holder)
        return Removal(holder.statement) if owns_lines(holder.statement) else replace(holder.statement, "pass")

    def removal(self, message: str, remedy: str = "remove it") -> Rewrite:
        return Rewrite(self.node, message, [self.removed()], remedy)


class WhichCallError(Exception):
    """What a rule says of a value depends on the call that sends it."""


class Built(Struct, frozen=True):
    """A value that goes into a request, where it is made."""

    requests: Requests
    sender: Request | None
    value: Value
    given: Node  # the expression that hands it to its list or keyword
    seen: Entries | None  # if it is a dict

    @property
    def request(self) -> Request:
        """Ask for it last. What a rule says without it is worked out once, for all calls that send the value."""
        if self.sender is None:
            raise WhichCallError
        return self.sender

    @property
    def entries(self) -> Entries | None:
        """The items, if it is a dict whose keys are all known."""
        return self.seen if self.seen and not self.seen.gaps else None

    @property
    def tracer(self) -> Tracer:
        return self.requests.tracer

    @property
    def node(self) -> Node:
        if isinstance(self.value, Box):
            return self.value.node
        return self.value if isinstance(self.value, Node) else self.given

    @property
    def items(self) -> dict[str, Entry] | None:
        """The items, if it is a dict that is written out and that nothing adds to, and so can be edited."""
        return plain_items(self.node, self.entries) if self.entries else None

    def items_in(self, display: Node) -> dict[str, Entry] | None:
        """The same for a dict that is written inside this value."""
        return plain_items(display, dict_entries(self.tracer, self.tracer.origins(display), display))

    def constants(self, key: str) -> set[Any]:
        named = self.seen.named(key) if self.seen else []
        return {found for entry in named for found in self.tracer.constants(entry.value)}


def plain_items(display: Node, entries: Entries) -> dict[str, Entry] | None:
    items = {entry.key: entry for entry in entries.found}
    is_display = display.kind == "Dict" or (bool(items) and Box(display, "dict") in entries.boxes)
    is_whole = [entry.holder for entry in entries.found] == pairs_of(display) and not entries.gaps
    return items if is_display and is_whole and len(items) == len(entries.found) else None


class Converted(Struct, frozen=True):
    """A keyword's value that an adapter is to convert at the call."""

    request: Request
    given: Node
    seen: list[Entries]  # the dicts that we see go into it
    unseen: list[Value]  # what else does
    items: list[Entries | None]  # its own items, without their parts; None for any that is no dict in full view


class Read(Struct, frozen=True):
    """An expression that has a piece of a call's result, and the field that is read from it, if any."""

    request: Request
    base: Node
    shape: Shape
    traits: Trait  # of every call whose result may be here
    field: Field | None = None
    stays_chat: bool = False  # the plan gave up on rewriting what happens to this value further on

    @property
    def tracer(self) -> Tracer:
        return self.request.tracer

    @property
    def node(self) -> Node:
        return self.field.node if self.field else self.base

    @property
    def name(self) -> str:
        return self.field.name if self.field else ""

    def becomes(self, *parts: Part) -> Edit:
        return replace(self.node, *parts)

    def renamed(self, name: str) -> list[Edit]:
        """Read another attribute instead, in the same spelling where that still works."""
        assert self.field
        if self.field.spelling in ("key", "get"):
            return [self.becomes(self.base, f".{name}")]
        return [rename(self.field.key or self.node, name)] if name != self.name else []


class ClaimedReads(Struct):
    """Everything that was claimed of one call's result, for rules that tidy several reads at once."""

    request: Request
    reads: list[Read] = field(default_factory=list)
    same_as: dict[Node, Node] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)  # keywords that stay in their dict, but are not sent

    def is_gone(self, node: Node) -> bool:
        """Whether an edit drops the node from the code."""
        around = (edit for edit in self.edits if isinstance(edit, Splice) and edit.anchor.module is node.module)
        return any(edit.drops(node) for edit in around)

    def shrunk(self, node: Node) -> Node:
        """What is left of `response.choices[0].message`."""
        while node in self.same_as:
            node = self.same_as[node]
        return node
