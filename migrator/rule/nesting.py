"""Chat nests a dict under its type's name, as in `{"type": "function", "function": {...}}`. Responses does not."""

from __future__ import annotations

from migrator.calls.entries import Entries, Entry, dict_entries, may_lose
from migrator.edit.build import add_pair, replace, restring, splice_in
from migrator.edit.model import Edit, Part, Splice
from migrator.rule.steps import Hold, Opaque, Rewrite, Steps
from migrator.rule.subjects import Built, plain_items


def lifted(built: Built, kind: str, required: set[str], optional: set[str], defaults: dict[str, str]) -> Steps:
    """Move the inner dict's items up a level. `defaults` are for keys whose absence now means something else."""
    if built.seen:
        for entry in built.seen.found:
            if entry.key not in ("type", kind):
                yield _misplaced(entry)
    outer = (built.items or {}).get(kind)
    if outer is None:
        yield Opaque(built.node, "it is not one plain dict")
        return
    values = built.tracer.origins(outer.value)
    each = [dict_entries(built.tracer, [value], outer.value) for value in values]
    yield from (step for inner in each for step in misfits(built, inner, required, optional))
    missing = [key for key in defaults if not all(_always_has(inner, key) for inner in each)]
    edits: list[Edit] = []
    if items := plain_items(outer.value, each[0]):
        edits = [*moved_up(outer, items), *(add_pair(built.node, key, defaults[key]) for key in missing)]
    elif built.node.kind != "Dict":
        yield Opaque(outer.value, "its inner dict is not written out")
    elif any(_changes_later(built, entry) for inner in each for entry in inner.found):
        yield Opaque(outer.value, "its inner dict is changed later, which a copy of it would miss")
    else:
        spread: list[Part] = ["(", outer.value, ")"] if outer.value.is_a("IfExp", "BooleanOperation") else [outer.value]
        edits = [replace(outer.holder, *(f'"{key}": {defaults[key]}, ' for key in missing), "**", *spread)]
    yield Rewrite(built.node, f"Chat's nested `{kind}`", edits, "move its items up a level")


def _always_has(inner: Entries, key: str) -> bool:
    """A dict that is unpacked into another may be one of several."""
    return any(entry.box == inner.boxes[0] for entry in inner.named(key))


def _changes_later(built: Built, entry: Entry) -> bool:
    box = entry.box
    return box is not None and (entry.holder.parent is not box.node or may_lose(built.tracer, box, entry.key))


def moved_up(outer: Entry, items: dict[str, Entry], **new_keys: str) -> list[Edit]:
    """Put an inner dict's items in its place, spelled as keywords or as keys like the items around them."""
    edits: list[Edit] = [splice_in(outer.holder, outer.value)]
    for item in items.values():
        key = new_keys.get(item.key, item.key)
        if item.holder.kind != outer.holder.kind:
            spelled = f"{key}=" if outer.holder.kind == "Arg" else f'"{key}": '
            edits.append(Splice(item.holder, item.holder.start, item.value.lo, (spelled,)))
        elif key != item.key:
            edits.append(restring(item.name, key))
    return edits


def misfits(built: Built, inner: Entries, required: set[str], optional: set[str]) -> Steps:
    """What keeps a definition's items from being passed on as they are."""
    yield from (Opaque(gap.node, gap.why) for gap in inner.gaps)
    for entry in inner.found:
        if entry.key not in required | optional:
            yield _misplaced(entry)
        elif entry.key == "strict" and not all(isinstance(v, bool) for v in built.tracer.constants(entry.value)):
            yield Opaque(entry.holder, "`strict` may be None, which no longer means off")
    if not inner.keys >= required:
        yield Opaque(built.node, f"it may lack `{min(required - inner.keys)}`")


def _misplaced(entry: Entry) -> Hold:
    return Hold(entry.holder, f"Chat ignores `{entry.key}` here, and Responses would not.", "Remove or move it.")
