"""The terms in which rules say what to change.

An edit replaces a range of text with parts. A part may quote another range, and edits within that range
still apply there, so rules can nest their edits without knowing of one another.
"""

from __future__ import annotations

from enum import IntEnum, auto

from msgspec import Struct

from migrator.syntax.tree import Node


class Span(Struct, frozen=True):
    """The user's own text. `reindent` changes one indentation into another on each line that it begins."""

    start: int
    end: int
    reindent: tuple[str, str] | None = None


class AtLineEnd(Struct, frozen=True):
    """A comment that goes after whatever else ends up on its line."""

    comment: Span


class Verbatim(Struct, frozen=True):
    """Text whose quotes must stay as they are. In a plain `str` part, `"` becomes the file's own quote."""

    text: str


class Adapter(Struct, frozen=True):
    """The local name of one of the functions in `migrator.runtime`."""

    name: str


class Imported(Struct, frozen=True):
    """The local name of something that the file must import."""

    module: str
    name: str


# A node stands for its text with its parentheses.
Part = str | Node | Span | AtLineEnd | Verbatim | Adapter | Imported


class Layer(IntEnum):
    """What a splice is for. Of those on one range, each wraps the ones that come before it here."""

    REPLACE = auto()  # puts other code in its place; a range can have only one
    CONVERT = auto()  # turns a value into its other shape, as by an adapter
    ENCLOSE = auto()  # puts the converted value in a dict, a keyword or a further call
    DUMP = auto()  # makes plain dicts of a result
    LINES_ABOVE = auto()
    LINES_BELOW = auto()
    NEST = auto()  # puts statements under an `if` or a `with`
    RELIST = auto()  # writes a list of arguments or items with its removals and additions
    REARRANGE = auto()  # moves or realigns code that is otherwise finished
    CAST = auto()  # hides the finished value's type
    LOOP = auto()  # rebuilds a loop around its rewritten body
    RESCUE = auto()  # keeps a comment whose place is gone


class Splice(Struct, frozen=True):
    anchor: Node
    start: int
    end: int
    parts: tuple[Part, ...]
    layer: Layer = Layer.REPLACE
    order: int = 0  # within a layer, a higher order wraps the lower ones

    def drops(self, node: Node) -> bool:
        quoted = [
            (p.lo, p.hi) if isinstance(p, Node) else (p.start, p.end) for p in self.parts if isinstance(p, Node | Span)
        ]
        is_inside = self.start <= node.start and node.end <= self.end
        return is_inside and not any(start <= node.start and node.end <= end for start, end in quoted)


class Removal(Struct, frozen=True):
    """Takes a statement, an argument or an element out, with its line or its comma."""

    anchor: Node


class Addition(Struct, frozen=True):
    """Adds a last argument or element to a call or a display."""

    anchor: Node
    parts: tuple[Part, ...]


class Decision(Struct, frozen=True):
    """A test that now always has this answer, and goes with the code that it made dead."""

    anchor: Node
    truth: bool


Edit = Splice | Removal | Addition | Decision


def parts_of(edit: Edit) -> tuple[Part, ...]:
    return edit.parts if isinstance(edit, Splice | Addition) else ()
