"""The terms of a trace.

A value is usually the node that makes it: a literal, a definition, or an expression that we cannot see into,
such as a call to a library. The classes here are the values that need more than a node.
"""

from __future__ import annotations

from enum import Enum, auto
from pathlib import Path
from typing import Any, Final, Literal

from msgspec import Struct

from migrator.syntax.tree import NOT_CONSTANT, Node


class _Symbol(Enum):
    __hash__ = object.__hash__  # traces hash these by the million, and Enum's own is written in Python


class Wild(_Symbol):
    ITEM = auto()  # some element of a sequence
    ANY = auto()  # under a key or an index that is known only at run time
    SAME = auto()  # in a copy: whichever slot it was in


Slot = Wild | int | str
Slots = tuple[Slot, ...]
ITEM: Final = Wild.ITEM
ANY: Final = Wild.ANY
SAME: Final = Wild.SAME


def overlap(one: Slot, other: Slot) -> bool:
    if ANY in (one, other) or one == other:
        return True
    return ITEM in (one, other) and not isinstance(one, str) and not isinstance(other, str)


class Box(Struct, frozen=True):
    """A container that the project builds.

    `other` is an iterable that is no list or tuple. A `row` is one of the tuples that `zip` and its kin yield.
    """

    node: Node
    kind: Literal["list", "dict", "other", "row"]


class Instance(Struct, frozen=True):
    cls: Node
    exact: bool  # `self` may be an instance of a subclass


class Package(Struct, frozen=True):
    """A module or package of the project, by its path without a suffix."""

    path: Path


class Outside(Struct, frozen=True):
    """A name from another distribution, or a builtin: `json.dumps`, `len`."""

    name: str


class Element(Struct, frozen=True):
    """An element of an iterable that we cannot see into."""

    of: Node


class Cause(_Symbol):
    """Why a trace stops, where some code acts on the difference."""

    OTHER = auto()
    UNUSED = auto()  # only code outside the project could go on from here
    DECORATOR = auto()  # the value is handed to a function whose decorator we cannot read


class Unknown(Struct, frozen=True):
    node: Node
    why: str
    cause: Cause = Cause.OTHER


Value = Node | Box | Instance | Package | Outside | Element | Unknown
NONE: Final = Outside("None")
TOO_WIDE: Final = "it is tied to more code than we follow"


def too_wide(subject: Node | Box, *_: object) -> Unknown:
    return Unknown(subject.node if isinstance(subject, Box) else subject, TOO_WIDE)


def constant(value: Value) -> Any:
    if isinstance(value, Node):
        return value.constant
    return None if value == NONE else NOT_CONSTANT


def is_inert(value: Value) -> bool:
    """Whether a value is a constant, text or a caught error: what code gives in place of a result that it lacks."""
    if isinstance(value, Unknown):
        return value.node.parent.kind == "ExceptHandler"
    if not isinstance(value, Node):
        return value == NONE
    is_text = value.is_a("FormattedString", "ConcatenatedString") or (
        value.kind == "Call" and value["func"].dotted == "str"
    )
    is_joined = value.kind == "BinaryOperation" and any(map(is_inert, value.children))
    return is_text or is_joined or value.constant is not NOT_CONSTANT


def node_of(value: Value) -> Node | None:
    if isinstance(value, Box | Unknown):
        return value.node
    if isinstance(value, Element):
        return value.of
    if isinstance(value, Instance):
        return value.cls
    return value if isinstance(value, Node) else None


def position(node: Node) -> tuple[Path, int, int]:
    """A sort key, so that results never depend on the order of a set."""
    return node.module.path, node.start, -node.end


class Edge(Struct, frozen=True):
    """What `source` holds at `take` arrives at `put`. With neither, the value just moves."""

    source: Node
    take: Slots = ()
    put: Slots = ()


Feed = Edge | Value


class How(_Symbol):
    MOVED = auto()  # it flows on as it is
    OPENED = auto()  # something is taken out of it
    USED = auto()  # the code around it decides what happens
    SHOWN = auto()  # code that we cannot see may read it
    LOST = auto()  # code that we cannot see may read or change it


class Use(Struct, frozen=True):
    """A place that a value reaches: `node` evaluates to it or, with `within`, to a container that holds it."""

    node: Node
    within: Slots
    how: How
    why: str = ""
    cause: Cause = Cause.OTHER

    @property
    def escapes(self) -> bool:
        """Whether code that we cannot see may get the value."""
        return self.how in (How.LOST, How.SHOWN)
