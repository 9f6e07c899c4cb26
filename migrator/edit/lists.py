"""Turns removals and additions into splices, now that all of those in one block or list are known."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from migrator.edit.conditions import resolved
from migrator.edit.lines import comments_within, indentation, line_end, line_start, starts_line
from migrator.edit.model import Addition, Decision, Edit, Layer, Part, Removal, Span, Splice, Verbatim
from migrator.syntax.tree import Node

_BLANK_LINES = re.compile(r"(?:[ \t]*(?:\r\n?|\n))+")


def as_splices(edits: Iterable[Edit]) -> list[Splice]:
    splices = []
    removed: dict[Node, None] = {}
    added: dict[Node, list[tuple[Part, ...]]] = defaultdict(list)
    edits = list(edits)
    for edit in [*edits, *resolved([edit for edit in edits if isinstance(edit, Decision)])]:
        if isinstance(edit, Removal):
            removed[edit.anchor] = None
        elif isinstance(edit, Addition):
            added[edit.anchor].append(edit.parts)
        elif isinstance(edit, Splice):
            splices.append(edit)
    unwrapped = {
        splice.anchor for splice in splices if splice.layer is Layer.REPLACE and splice.start <= splice.anchor.start
    }
    splices += [
        splice for node in removed if node.is_statement for splice in _without_statement(node, removed, unwrapped)
    ]
    fields = dict.fromkeys(edit.anchor.enclosing("FormattedStringExpression") for edit in edits)
    splices += filter(None, (_with_its_label(field) for field in fields if field))
    holders = dict.fromkeys([*added, *(node.parent for node in removed if not node.is_statement)])
    return splices + [_relisted(holder, removed, added[holder]) for holder in holders]


def _with_its_label(field: Node) -> Splice | None:
    """`f"{x=}"` prints its own code, so the old code is written out as text."""
    text, expression = field.module.source.text, field["expression"]
    equals = re.compile(r"\s*=\s*").match(text, expression.hi)
    if equals is None:
        return None
    label = text[field.start + 1 : equals.end()].replace("{", "{{").replace("}", "}}")
    ending = "!r}" if equals.end() + 1 == field.end else text[equals.end() : field.end]
    return Splice(field, field.start, field.end, (Verbatim(label), "{", expression, Verbatim(ending)))


def _without_statement(statement: Node, removed: dict[Node, None], unwrapped: set[Node]) -> Iterator[Splice]:
    module, block = statement.module, statement.siblings
    text = module.source.text
    parent = statement.parent
    has_company = parent in unwrapped and any(node not in removed and node not in unwrapped for node in parent.siblings)
    if (
        statement is block[-1]
        and parent.kind != "Module"
        and not has_company
        and all(node in removed for node in block)
    ):
        yield Splice(statement, statement.start, statement.end, ("pass",))
        return
    start, end = line_start(text, statement.start), line_end(text, statement.end).end()
    margin = indentation(statement)
    kept = [part for span in comments_within(module, start, end) for part in (margin, Span(*span), "\n")]
    yield Splice(statement, start, end, tuple(kept))

    earlier = block[: block.index(statement)]
    while earlier and earlier[-1] in removed:
        statement = earlier.pop()
    above = line_start(text, statement.start)
    line_above = text[line_start(text, max(above - len(module.source.newline), 0)) : above].strip()
    follows_gap = not line_above or line_above.startswith("#")  # a comment then leads into the next statement
    gap = _BLANK_LINES.match(text, end)
    if gap and not kept and (follows_gap or not earlier) and end < block[-1].start:
        yield Splice(statement, end, gap.end(), ())


class _Gap:
    """The text between two items: the rest of the first one's line, and the lines up to the second."""

    def __init__(self, text: str, start: int, end: int) -> None:
        cut = min(line_end(text, start).start(), end)
        self.whole, self.head, self.rest = Span(start, end), Span(start, cut), Span(cut, end)
        self.breaks = cut < end
        self.has_comma = "," in text[start:cut].partition("#")[0]
        self.has_comment = "#" in text[start:cut]


def _list_of(holder: Node) -> tuple[list[Node], int, int]:
    """The items, and the range within their brackets."""
    text = holder.module.source.text
    if holder.kind == "Call":
        return holder.all("args"), text.index("(", holder["func"].hi) + 1, holder.end - 1
    if not (names := holder.all("names")):
        return holder.children, holder.start + 1, holder.end - 1
    if holder.end == names[-1].end:  # an import without parentheses
        return names, names[0].start, holder.end
    return names, text.index("(", holder.start) + 1, holder.end - 1


def _relisted(holder: Node, removed: dict[Node, None], added: list[tuple[Part, ...]]) -> Splice:
    text = holder.module.source.text
    items, start, end = _list_of(holder)
    bounds = zip([start, *(item.hi for item in items)], [*(item.lo for item in items), end], strict=True)
    gaps = [_Gap(text, *bound) for bound in bounds]
    kept = [index for index, item in enumerate(items) if item not in removed]
    parts: list[Part] = []
    after = gaps[0]  # the gap that follows what has been written so far
    for index in kept:
        before = gaps[index]
        if after.breaks and before.breaks:
            parts += [after.head, before.rest]
        else:
            parts.append(before.whole if before.breaks and parts and not before.has_comment else after.whole)
        parts.append(items[index])
        after = gaps[index + 1]
    last = gaps[-1]
    is_tall = bool(kept) and starts_line(items[kept[-1]]) and (len(kept) > 1 or last.breaks)
    margin = "\n" + indentation(items[kept[-1]]) if is_tall else " "
    comma = "," if last.has_comma else ""
    closing: list[Part] = [last.rest] if last.breaks else []
    if not kept:
        parts = [part for new in added for part in (", ", *new)][1:]
    elif is_tall and after.has_comment and last.breaks:  # the comment stays beside its item
        parts += ["," if added and not after.has_comma else "", after.head]
        parts += [*[part for new in added for part in (",", margin, *new)][1:], comma if added else "", *closing]
    elif added or after is not last:
        parts += [part for new in added for part in (",", margin, *new)]
        parts += [last.whole] if after is last and last.breaks else [Verbatim(comma), *closing]
    else:
        parts.append(last.whole)
    return Splice(holder, start, end, tuple(parts), layer=Layer.RELIST)
