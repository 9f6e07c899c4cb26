"""Messages and parts that the project shows, and that may reach a call by a way that we cannot follow."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.rule.calls import dict_entries, may_be_set
from migrator.rule.syntax import Node, is_generated, is_target
from migrator.rule.trace import (
    ITEM,
    Box,
    How,
    Instance,
    Shown,
    Tracer,
    Unknown,
    Value,
    classes_of,
    dumped,
    fields_named,
    files_holding,
    lookups_of,
    node_of,
    remembered,
    speaks_for,
    writes_through,
)

if TYPE_CHECKING:
    from migrator.rule.calls import Requests

_PART_TYPES = ("text", "image_url", "file", "input_audio")
_RESULT_ROLES = ("tool", "function")
_KEEP_NOTHING = (
    "create",
    "acreate",
    "parse",
    "stream",
    "print",
    "len",
    "isinstance",
    "debug",
    "info",
    "to_input",
    "to_plain_input",
)


def _dicts_with(
    tracer: Tracer, near: Node, key: str, *values: str, beside: str
) -> Iterator[tuple[Node, dict[str, Node]]]:
    """Each dict or call that is written with this key, and one of these values if any are given, and its items."""
    workspace = tracer.workspace
    pattern = _given(key) + (rf"""["'](?:{"|".join(values)})["']""" if values else "")
    for path in workspace.matching(key, pattern, near.module.path):
        if speaks_for(tracer, path, near.module):
            yield from _dicts_in(tracer, path, pattern, key, values, beside)


@remembered
def _dicts_in(
    tracer: Tracer, path: Path, pattern: str, key: str, values: tuple[str, ...], beside: str
) -> Iterator[tuple[Node, dict[str, Node]]]:
    code = tracer.workspace.code(path)
    around = (code[max(found.start() - 450, 0) : found.end() + 450] for found in re.finditer(pattern, code))
    if not any(re.search(_given(beside), text) for text in around):
        return
    for module in tracer.workspace.modules([path]):
        nodes = module.nodes_near(_given(beside))
        for holder in (node for node in nodes if node.is_a("DictElement", "Arg") and _key(node) == key):
            items = {_key(item): item["value"] for item in holder.siblings}
            if (not values or holder["value"].string in values) and beside in items and not is_generated(holder):
                yield holder.parent, items


def _given(key: str) -> str:
    """A pattern for the start of a dict's item or a keyword argument."""
    return rf"""{key}(?<![\w.]{key})(?:["']\s*:|\s*=(?!=))\s*"""


def _key(item: Node) -> str:
    return (item["key"].string or "") if item.kind == "DictElement" else item.text


def _receivers(tracer: Tracer, made: Node) -> Iterator[str]:
    """The names of the functions outside the project that a value is handed to, or an empty one where it is lost."""
    for use in tracer.uses(made):
        if use.how is How.LOST:
            yield ""
        elif use.how is How.USED and use.node.parent.is_in("Call", "args"):
            yield use.node.parent.parent["func"].text


def escapes(tracer: Tracer, made: Node) -> bool:
    is_object = any(isinstance(value, Instance) for value in tracer.origins(made))  # we do not follow its dumps
    return is_object or any(name not in _KEEP_NOTHING for name in _receivers(tracer, made))


def is_serialised(tracer: Tracer, made: Node) -> bool:
    return any(name in ("dump", "dumps") for name in _receivers(tracer, made))


def written_parts(tracer: Tracer, near: Node) -> Iterator[Node]:
    return (part for kind in _PART_TYPES for part, _ in _dicts_with(tracer, near, "type", kind, beside=kind))


def stray_name(requests: Requests, near: Node) -> Node | None:
    """A speaker's name in a message that is stored or handed on."""
    tracer = requests.tracer
    for message, items in _dicts_with(tracer, near, "role", beside="name"):
        if "content" in items and "tool_call_id" not in items:
            is_set = may_be_set(tracer, items["name"])
            is_said = not set(tracer.constants(items["role"])) <= set(_RESULT_ROLES)
            if is_set and is_said and escapes(tracer, message):
                return items["name"]
    paths = tracer.workspace.matching("role", r"""\[["']name["']\]\s*=(?!=)""", near.module.path, reach=3000)
    for module in tracer.workspace.modules(path for path in paths if speaks_for(tracer, path, near.module)):
        stores = (
            node
            for node in module.nodes_near(r"""name["']\s*\]\s*[:=,]""")
            if node.kind == "Subscript" and is_target(node)
        )
        for store in (store for store in stores if store["slice"].string == "name"):
            for box in tracer.origins(store["value"]):
                if isinstance(box, Box) and _is_a_speakers(tracer, box) and escapes(tracer, box.node):
                    return store
    return None


def _is_a_speakers(tracer: Tracer, box: Box) -> bool:
    entries = dict_entries(tracer, [box], box.node)
    roles = {role for entry in entries.named("role") for role in tracer.constants(entry.value)}
    return "content" in entries.keys and "tool_call_id" not in entries.keys and not roles <= set(_RESULT_ROLES)


def zipped_name(tracer: Tracer, message: Node) -> Node | None:
    """The key, if a message is `dict(zip(keys, row))` with a speaker's `name` among those keys."""
    pairs = next(iter(message.positional), message)
    if not pairs.positional or pairs["func"].dotted != "zip":
        return None
    for box in tracer.origins(pairs.positional[0]):
        keys = {key.string: key for key in box.node.children} if isinstance(box, Box) else {}
        if "name" in keys and "tool_call_id" not in keys:
            return keys["name"]
    return None


def declared_name(tracer: Tracer, value: Value) -> Node | None:
    """The field, if a message is the dump of a model that has a `name` and is no tool's result."""
    if not (model := dumped(value)):
        return None
    for cls in classes_of(tracer, model):
        if not fields_named(tracer, cls, "tool_call_id") and not fields_named(tracer, cls, "function_call"):
            return next(iter(fields_named(tracer, cls, "name")), None)
    return None


def added_name(tracer: Tracer, value: Value) -> Node | None:
    """Where the project sets a `name` on a message that we cannot see, or on one in such a list."""
    return next(iter(_added_names(tracer, value)), None)


@remembered
def _added_names(tracer: Tracer, value: Value) -> list[Node]:
    node = node_of(value)
    if node is None or (isinstance(value, Unknown) and node.kind != "Param"):
        return []
    if isinstance(value, Instance):  # a subclass of dict
        messages = [name for name in node.module.names["self"] if node.contains(name)]
    else:
        messages = [use.node for within in ((), (ITEM,)) for use in tracer.uses(node, within) if not use.within]
    return [edge.source for one in messages for edge in writes_through(one) if edge.put == ("name",)]


def writes(tracer: Tracer, near: Node, key: str, value: str, beside: str) -> bool:
    """Whether the project's code has a dict with this item, and another key beside it."""
    return any(_dicts_with(tracer, near, key, value, beside=beside))


def stated_dicts(tracer: Tracer, value: Value, key: str, *values: str, beside: str = "") -> Iterator[Shown]:
    """The same for the part of a data file that a value is loaded from. It shows what is beside the item."""
    node, wanted = node_of(value), beside or key
    if node is None:
        return
    for place in (place for place in lookups_of(tracer, value) if place.files):
        for file in files_holding(tracer, wanted, node.module, place):
            items = file.items or {}
            for keys in (keys for keys in items if keys[-1] == key and items[keys] in values):
                shown = items.get((*keys[:-1], wanted))
                if shown and (not place.keys or place.is_at(keys[: len(place.keys) + 1])):
                    yield Shown(shown, node, file.path, file.stated(keys, shown, wanted).line)
