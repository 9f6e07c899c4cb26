"""What one plan can promise another. A family of rules may add facts of its own."""

from __future__ import annotations

from collections.abc import Hashable

from msgspec import Struct

from migrator.calls.request import Request
from migrator.syntax.tree import Node


class Fact(Struct, frozen=True):
    """Two facts are the same if their classes and their fields are."""


class Moves(Fact, frozen=True):
    """The call becomes a Responses call."""

    call: Request | Node


class InHistory(Fact, frozen=True):
    """The list that this element goes into takes Responses' items."""

    element: Node


class Replayed(Fact, frozen=True):
    """The element becomes the `output` items of a reply to this account."""

    element: Node
    account: Hashable
