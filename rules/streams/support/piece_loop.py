"""Rewrites a loop that reads only each chunk's text as a loop over that text, whatever it does with it."""

from migrator.rule.edit import Edit, Removal, owns_lines, replace, settle, unwrap
from migrator.rule.syntax import Node, assigned_name, builtin_call, variable_of
from migrator.rule.trace import ITEM, Tracer

from .chunk_loop import IntricateError, renamed_target, require
from .chunks import ChunkReads, Piece


def over_pieces(reads: ChunkReads) -> list[Edit]:
    require(reads.is_understood and reads.texts and set(reads.leaves.values()) == {Piece.TEXT})
    loop = reads.loop
    steps = [alias for alias in reads.aliases if not any(map(alias.contains, reads.texts))]
    require(all(map(_can_go, steps)))
    edits: list[Edit] = [Removal(step) for step in steps]
    for test, truth in reads.guards.items():
        edits += _or_give_up(settle(test, truth))
    for inner in reads.choice_loops:
        require(not inner.get("orelse") and not any(node.is_a("Break", "Continue") for node in inner.walk()))
        body = unwrap(inner, inner.all("body"))
        edits += _or_give_up([body] if body else None)
    if name := _name_of_the_text(reads):
        return [*edits, replace(loop["target"], name.text), Removal(name.parent)]
    piece = renamed_target(loop, "piece")
    return [*edits, replace(loop["target"], piece), *(replace(text, piece) for text in reads.texts)]


def are_counted(tracer: Tracer, reads: ChunkReads) -> bool:
    """Pieces of commentary would add to the count."""
    if any(node.kind == "AugAssign" and node["value"].kind == "Integer" for node in reads.loop.walk()):
        return True
    uses = (use for text in reads.texts for use in tracer.uses(text))
    return any(use.within == (ITEM,) and builtin_call(use.node, "len") for use in uses)


def _or_give_up(edits: list[Edit] | None) -> list[Edit]:
    if edits is None:
        raise IntricateError
    return edits


def _can_go(alias: Node) -> bool:
    """Whether a name for a part of the chunk is read only in the turn that sets it."""
    name, later = alias["target"], alias.siblings[alias.siblings.index(alias) + 1 :]
    reads = variable_of(name).reached_by(name)
    return owns_lines(alias) and all(any(statement.contains(read) for statement in later) for read in reads)


def _name_of_the_text(reads: ChunkReads) -> Node | None:
    """The name that the loop gives to the text before it does anything else."""
    name, body = assigned_name(reads.texts[0]), reads.loop.all("body")
    is_first = name is not None and len(body) > 1 and name.parent is body[0] and name.parent in reads.aliases
    return name if is_first and len(reads.texts) == 1 and owns_lines(body[0]) else None
