"""Gives a value that takes work to get from a Response one name, however often the code reads it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import takewhile

from migrator.edit.build import insert_before
from migrator.edit.lines import starts_line
from migrator.edit.model import Edit, Part
from migrator.rule.subjects import ClaimedReads, Read
from migrator.spec.results import Shape
from migrator.syntax.contexts import assigned_name
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of
from migrator.syntax.tree import Node
from migrator.trace.values import is_inert

Spelling = Callable[[Read], list[Part]]


def named_once(
    claimed: ClaimedReads,
    field: str,
    spell: Spelling,
    *,
    spell_repeated: Spelling | None = None,
    even_once: bool = False,
) -> Iterator[tuple[Read, list[Part], list[Edit]]]:
    """Each read of a field of the reply, what stands for its value there, and the edit that defines the name."""
    groups: dict[object, list[Read]] = defaultdict(list)
    reads = [read for read in claimed.reads if read.shape is Shape.REPLY and read.name == field and not read.stays_chat]
    for read in sorted((read for read in reads if not claimed.is_gone(read.node)), key=lambda read: read.node.start):
        root = claimed.shrunk(read.base)
        groups[frame_of(root), *(variable_of(root).reaching(root) if root.kind == "Name" else [root])].append(read)
    for group in groups.values():
        first, *others = group
        name, statement = _name_for(claimed, group, field) if others or even_once else ("", None)
        if statement:
            yield first, [name], [insert_before(statement, f"{name} = ", *spell(first))]
        else:
            yield first, spell_repeated(first) if spell_repeated and others and not name else spell(first), []
        for read in others:
            yield read, [name] if name else (spell_repeated or spell)(read), []


def _name_for(claimed: ClaimedReads, reads: list[Read], field: str) -> tuple[str, Node | None]:
    """A name, and the statement to define it before; no statement if the first read defines it."""
    first, last = reads[0].node, reads[-1].node
    root, scope = claimed.shrunk(reads[0].base), frame_of(first)
    statements = (node for node in first.ancestors() if node.is_statement and node.mark != "elif")
    start = next((node for node in statements if any(other.contains(last) for other in node.siblings)), None)
    if root.kind != "Name" or start is None or not starts_line(start) or frame_of(start) is not scope:
        return "", None
    end = next(node for node in start.siblings if node.contains(last)).end
    variable = variable_of(root)
    if any(start.start <= node.start < end or frame_of(node) is not variable.scope for node in variable.definitions):
        return "", None  # the name would go stale
    if not (always_runs(first, start) or any(_binds_before(node, start) for node in variable.definitions)):
        return "", None  # the Response may be unbound there
    if any(map(is_inert, reads[0].tracer.origins(root))):
        return "", None  # code in between may test for None or for an error's text before it reads
    is_defaulted = first.is_in("BooleanOperation", "left") and first.parent.text == "Or"
    own = assigned_name(first.parent if is_defaulted and first.parent["right"].is_empty("List", "Tuple") else first)
    if own and own.parent is start and (len(reads) == 1 or len(variable_of(own).definitions) == 1):
        return own.text, None
    ours = {read.node for read in reads}
    rivals = (node for node in first.module.attributes[field] if start.start <= node.start < end and node not in ours)
    longer = f"{root.text}_{field}"
    names = [field, longer] if all(map(claimed.is_gone, rivals)) else [longer]
    is_shared = scope.kind == "Module" and bool(first.module.stars)
    if is_shared:
        return "", None
    for name in names:
        if not any(scope.contains(node) for node in first.module.names[name]):
            return name, start
    return "", None


def always_runs(node: Node, statement: Node) -> bool:
    between = (node, *takewhile(lambda above: above is not statement, node.ancestors()))
    return not any(step.has_role("right", "body", "orelse", "handlers", "elt", "ifs") for step in between)


def _binds_before(definition: Node, statement: Node) -> bool:
    if definition.kind == "Param":
        return True
    binder = definition.statement
    if binder.kind != "Assign":  # a loop or a `with`, around the statement
        return any(node.contains(statement) for node in binder.all("body"))
    return binder.end <= statement.start and any(node.contains(statement) for node in binder.siblings)
