"""Replaces the keywords and assignments that fill a fake with those that fill its counterpart."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from migrator.rule.edit import (
    Edit,
    Part,
    Removal,
    add_pair,
    indent_step,
    indentation,
    insert_after,
    is_multiline,
    replace,
)
from migrator.rule.syntax import Node
from migrator.rule.trace import Tracer

from .fields import Field, joined
from .objects import Path, only_sets_up

_ORDER = (
    "output_text", "output_parsed", "output", "status", "incomplete_details", "tool_choice",
    "type", "call_id", "name", "arguments", "parsed_arguments", "delta", "response",
)  # fmt: skip


class Write(Struct, frozen=True):
    """A keyword of a fake's constructor, or an assignment to it."""

    holder: Node  # the Arg or the Assign
    root: Node | None  # the fake, as the assignment names it; None in a constructor or a class body
    path: Path

    @property
    def owner(self) -> str:
        """Writes with the same owner in one block are to the same fake."""
        if self.holder.kind == "Assign":
            return _outline(self.root) if self.root else ""
        call = self.holder.parent
        return _outline(call.parent["target"]) if call.is_in("Assign", "value") else f"at {call.start}"


def _outline(fake: Node) -> str:
    return " ".join(node.string or node.text or node.kind for node in fake.walk())


def runs_of(tracer: Tracer, writes: list[Write]) -> list[list[Write]]:
    """The writes in groups that fill one fake in one go, with nothing between them that could run the call."""
    runs: list[list[Write]] = []
    for write in sorted(writes, key=lambda write: (write.holder.module.path, write.owner, write.holder.start)):
        if runs and _continues(tracer, runs[-1], write):
            runs[-1].append(write)
        else:
            runs.append([write])
    return runs


def _continues(tracer: Tracer, run: list[Write], write: Write) -> bool:
    last, statement = run[-1].holder.statement, write.holder.statement
    if run[-1].owner != write.owner or last not in statement.siblings or any(w.path == write.path for w in run):
        return False
    if write.holder.kind == "Arg":
        return run[-1].holder.parent is write.holder.parent
    return only_sets_up(tracer, last, statement)


def refilled(run: list[Write], fields: list[Field]) -> Iterator[Edit]:
    """Each further field is an edit of its own, since calls that share a fake may need different ones."""
    last = run[-1]
    holder = last.holder
    yield from (Removal(write.holder) for write in run[:-1])
    if not fields:
        yield Removal(holder)
    for order, (name, value) in enumerate(fields):
        if holder.kind == "Arg":
            yield add_pair(holder.parent, name, *value) if order else replace(holder, f"{name}=", *value)
            continue
        is_split = any(is_multiline(node) for node in holder.walk() if node.kind == "ConcatenatedString")
        line: list[Part] = [last.root, f".{name} = "] if last.root else [f"{name} = "]
        line += ["(", *value, ")"] if is_split else value
        yield insert_after(holder, *line, order=_ORDER.index(name)) if order else replace(holder, *line)


def rebuilt(made: Node, maker: tuple[Part, ...], fields: list[Field]) -> Edit:
    items = [(f"{name}=", *value) for name, value in fields]
    if not is_multiline(made):
        return replace(made, *maker, "(", *joined(items), ")")
    outer = "\n" + indentation(made)
    inner = outer + indent_step(made.module)
    return replace(made, *maker, "(", inner, *joined(items, "," + inner), ",", outer, ")")
