"""What a rule can say. A hook that yields nothing has not claimed its subject, and what nobody claims is held."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from migrator.calls.entries import Entry
from migrator.edit.model import Edit
from migrator.model.options import Option
from migrator.rule.facts import Fact
from migrator.spec.results import Shape
from migrator.syntax.module import Module
from migrator.syntax.tree import Node
from migrator.trace.values import Value


class Rewrite(Struct, frozen=True):
    """Edits. With a message they are also a finding. `floor` is the lowest SDK that runs the new code."""

    node: Node
    message: str
    edits: Sequence[Edit]
    remedy: str = ""
    floor: str = ""
    resizes: bool = False  # one element of a list becomes several
    # Edits that drop a side effect hold the call, unless they are meant to, as when an import or a fake is taken out.
    answers_for_effects: bool = False
    note: str = ""  # for the summary: what is left for the user to do


class Keep(Struct, frozen=True):
    """The subject is right as it is."""


class Hold(Struct, frozen=True):
    """Why something cannot be done. About Responses code it is a finding that has no repair."""

    node: Node
    reason: str
    way_forward: str = ""
    can_bridge: bool = False
    is_warning: bool = False  # the user has said that this call stays on Chat, or Responses code may work after all
    rule: str = "chat-call"  # the name of the rule that says so, which a hook need not fill in
    option: Option | None = None  # the consent, other than the bridge, that lifts this hold


class Opaque(Hold, frozen=True):
    """A value being reshaped cannot be rewritten where it is built, though an adapter may convert it."""


class HoldError(Exception):
    """Carries a `Hold` out of nested functions."""

    def __init__(self, node: Node, reason: str) -> None:
        super().__init__(reason)
        self.hold = Hold(node, reason)


class Follow(Struct, frozen=True):
    """`node` gives a value of this shape or, with `each`, a list of them: every use of it must be claimed."""

    node: Node
    shape: Shape
    each: bool = False
    same_as: Node | None = None  # the expression that the node shrinks to
    value: Value | None = None  # how the tracer knows it, if not by `node`
    can_convert: bool = False  # if a use is unclaimed, the hook is asked again with `read.stays_chat` set
    is_dumped: bool = False  # it was made a dict, so it and all that is inside it are read by key


class Converts(Struct, frozen=True):
    """From this node on, the value has its Chat shape again."""

    node: Node


class Reshape(Struct, frozen=True):
    """Rewrite a keyword's value where it is built or, failing that, convert it at the call with `adapter`."""

    entry: Entry
    shape: Shape
    adapter: str
    options: tuple[str, ...] = ()
    each: bool = False


class Prepare(Struct, frozen=True):
    """A value being converted must pass through this adapter first."""

    adapter: str


class Suffices(Struct, frozen=True):
    """This smaller adapter does all that a value being converted needs."""

    adapter: str


class Inspect(Struct, frozen=True):
    """A value being reshaped holds another, or with `each` a list of them."""

    node: Node
    shape: Shape
    each: bool = False


class HasShape(Fact, frozen=True):
    """The value changes from Chat's form of this shape to that of Responses."""

    value: Value
    shape: Shape


class Provides(Struct, frozen=True):
    fact: Fact


class Requires(Struct, frozen=True):
    """Unless a migrating call provides the fact, the plan gives up on the subject and asks the hook again."""

    fact: Fact
    node: Node
    why: str
    way_forward: str = "Free that first."


class ChatReads(Struct, frozen=True):
    """Where a Response is read as Chat's result. The plan rewrites these reads as if the call had just been moved."""

    starts: list[Follow]
    holds: list[Hold]
    facts: set[Fact]  # true of the code as it stands
    resent_in: set[Module]  # the files that may send a reply to Responses again


class Repair(Rewrite, frozen=True, kw_only=True):
    """An error in Responses code, and its edits if it has any. `remedy` must also do as advice to a person.

    Where the edits cannot be made, `conversion` passes the value through a generated function at the call.
    Repairs that share an edit are made together or not at all.
    """

    obstacle: Hold | None = None
    conversion: Edit | None = None
    reads: ChatReads | None = None  # in place of edits


Step = Rewrite | Keep | Hold | Follow | Converts | Reshape | Prepare | Suffices | Inspect | Provides | Requires
Steps = Iterator[Step]
