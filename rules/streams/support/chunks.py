"""What a loop over a Chat stream reads from each chunk. It must all be in the loop, so no tracer is asked."""

from __future__ import annotations

from enum import Enum, auto

from msgspec import Struct, field

from migrator.rule.spec import CHAT, Shape
from migrator.rule.syntax import Node, assigned_name, emptiness_test, field_read, known_tests, variable_of


class Piece(Enum):
    """What a chunk carries that an event carries too."""

    TEXT = auto()
    REFUSAL = auto()
    FINISH = auto()
    USAGE = auto()


_LEAD_TO_PIECES = (Shape.CHOICES, Shape.DELTA)
_PIECES = {
    (Shape.COMPLETION, "usage"): Piece.USAGE,
    (Shape.CHOICE, "finish_reason"): Piece.FINISH,
    (Shape.DELTA, "content"): Piece.TEXT,
    (Shape.DELTA, "refusal"): Piece.REFUSAL,
}


class ChunkReads(Struct):
    """Each use of the loop's variable, followed through fields and local names to its end."""

    loop: Node
    is_dict_like: bool
    leaves: dict[Node, Piece] = field(default_factory=dict)
    texts: list[Node] = field(default_factory=list)  # each `delta.content` itself
    padded: set[Node] = field(default_factory=set)  # leaves that give "" for None: `text or ""`
    guards: dict[Node, bool] = field(default_factory=dict)  # tests that a chunk with a choice decides, and how
    first_choices: list[Node] = field(default_factory=list)  # each `choices[0]`
    aliases: list[Node] = field(default_factory=list)  # statements that only name a piece
    choice_loops: list[Node] = field(default_factory=list)
    names: set[Node] = field(default_factory=set)  # reads of a name for a leaf
    is_understood: bool = True

    @classmethod
    def of(cls, loop: Node, *, is_dict_like: bool) -> ChunkReads:
        reads = cls(loop, is_dict_like)
        reads._follow_name(loop["target"], Shape.COMPLETION)
        return reads

    def within(self, node: Node) -> list[Node]:
        return [leaf for leaf in self.leaves if node.contains(leaf)]

    def unguarded_choices(self) -> list[Node]:
        """The reads that raise `IndexError` on the chunk that has only usage."""
        guards = [*self.guards, *(leaf for leaf, piece in self.leaves.items() if piece is Piece.USAGE)]
        return [
            choice
            for choice in self.first_choices
            if not any(
                test.contains(guard) or guard.contains(test) for test, _ in known_tests(choice) for guard in guards
            )
        ]

    def _local_reads(self, target: Node) -> list[Node] | None:
        if target.kind != "Name":
            return None
        variable, whole = variable_of(target), self.loop if self.loop.kind == "For" else self.loop.parent
        reads = variable.reached_by(target)
        is_local = all(whole.contains(read) and variable.reaching(read) == [target] for read in reads)
        return reads if is_local and not variable.annotations else None

    def _follow_name(self, target: Node, shape: Shape) -> None:
        reads = self._local_reads(target)
        self.is_understood &= reads is not None
        for read in reads or ():
            self._follow(read, shape)

    def _follow(self, node: Node, shape: Shape) -> None:
        found = field_read(node)
        if found and found.spelling in ("key", "get") and not self.is_dict_like:
            found = None
        name = found.name if found else ""
        piece, inner = _PIECES.get((shape, name)), CHAT[shape].get(name)
        if found and found.spelling == "hasattr" and (piece or inner in _LEAD_TO_PIECES):
            self.guards[found.node] = True
        elif found and piece:
            default = found.default.constant if found.default else None
            self.is_understood &= default in (None, "")
            if piece is Piece.TEXT:
                self.texts.append(found.node)
            self._leaf(found.node, piece, is_padded=default == "" and found.spelling == "get")
        elif found and inner in _LEAD_TO_PIECES:
            self._follow(found.node, inner)
        elif shape is Shape.CHOICES and node.is_in("Subscript", "value") and node.parent["slice"].constant == 0:
            self.first_choices.append(node.parent)
            self._follow(node.parent, Shape.CHOICE)
        elif shape is Shape.CHOICES and node.is_in("For", "iter"):
            self.choice_loops.append(node.parent)
            self._follow_name(node.parent["target"], Shape.CHOICE)
        elif test := emptiness_test(node):
            self.guards[test[0]] = not test[1]
        elif alias := assigned_name(node):
            self.aliases.append(alias.parent)
            self._follow_name(alias, shape)
        else:
            self.is_understood = False

    def _leaf(self, node: Node, piece: Piece, *, is_padded: bool) -> None:
        if node.is_in("BooleanOperation", "left") and node.parent.text == "Or" and node.parent["right"].string == "":
            node, is_padded = node.parent, True
        elif _is_text_or_nothing(node.parent):
            if node.role == "test":
                return
            node, is_padded = node.parent, True
        alias = assigned_name(node)
        if node.is_in("NamedExpr", "value"):
            node, alias = node.parent, node.parent["target"]
        leaves = list(self._local_reads(alias) or ()) if alias and piece is not Piece.USAGE else []
        self.names.update(leaves)
        if leaves and node.kind != "NamedExpr":
            self.aliases.append(node.parent)
        else:
            self.is_understood &= bool(leaves) or node.kind != "NamedExpr"
            leaves.append(node)
        self.leaves |= dict.fromkeys(leaves, piece)
        if is_padded:
            self.padded.update(leaves)


def _is_text_or_nothing(node: Node) -> bool:
    """`text if text else ""`"""
    return node.kind == "IfExp" and node["body"].is_same_as(node["test"]) and node["orelse"].string == ""
