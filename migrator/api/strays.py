"""Messages and parts that the project shows, and that may reach a call by a way that we cannot follow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.adapters.catalog import generated_spans
from migrator.api.entries import is_absent
from migrator.evidence.declarations import classes_of, fields_named
from migrator.evidence.files import Shown, files_holding
from migrator.evidence.lookups import Lookups
from migrator.evidence.services import speaks_for
from migrator.index.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import How, Value, node_of

if TYPE_CHECKING:
    from migrator.api.request import Requests

_PART_TYPES = ("text", "image_url", "file", "input_audio")
_RESULT_ROLES = ("tool", "function")
_KEEP_NOTHING = ("create", "acreate", "parse", "stream", "print", "len", "isinstance", "to_input", "debug", "info")


def _dicts_with(
    tracer: Tracer, near: Node, key: str, *values: str, beside: str = ""
) -> Iterator[tuple[Node, dict[str, Node]]]:
    """Each dict or call that is written with this key, and one of these values if any are given, and its items."""
    workspace = tracer.workspace
    pattern = rf"""\b{key}["']?\s*[:=]\s*""" + (rf"""["'](?:{"|".join(values)})["']""" if values else "")
    if beside:
        other = rf"""\b{beside}["']?\s*[:=]"""
        pattern = rf"(?s){pattern}.{{0,400}}{other}|{other}.{{0,400}}{pattern}"
    for path in workspace.matching(key, pattern, near.module.path):
        for module in workspace.modules([path] if speaks_for(tracer, path, near.module) else []):
            generated = generated_spans(module.source.text)
            for holder in (node for node in module.nodes if node.kind in ("DictElement", "Arg") and _key(node) == key):
                items = {_key(item): item["value"] for item in holder.siblings}
                is_wanted = (not values or holder["value"].string in values) and (beside or key) in items
                if is_wanted and not any(start <= holder.start < end for start, end in generated):
                    yield holder.parent, items


def _key(item: Node) -> str:
    return (item["key"].string or "") if item.kind == "DictElement" else item.text


def _receivers(tracer: Tracer, made: Node) -> Iterator[str]:
    """The names of the functions outside the project that a value is handed to, or an empty one where it is lost."""
    for use in tracer.uses(made):
        if use.how is How.LOST:
            yield ""
        elif use.how is How.USED and use.node.parent.is_in("Call", "args"):
            yield use.node.parent.parent["func"].text


def _escapes(tracer: Tracer, made: Node) -> bool:
    return any(name not in _KEEP_NOTHING for name in _receivers(tracer, made))


def is_serialised(tracer: Tracer, made: Node) -> bool:
    return any(name in ("dump", "dumps") for name in _receivers(tracer, made))


def stray_parts(requests: Requests, near: Node) -> list[Node]:
    found = _dicts_with(requests.tracer, near, "type", *_PART_TYPES)
    return [part for part, items in found if items["type"].string in items and _escapes(requests.tracer, part)]


def stray_name(requests: Requests, near: Node) -> Node | None:
    """A speaker's name in a message that is stored or handed on."""
    tracer = requests.tracer
    for message, items in _dicts_with(tracer, near, "role", beside="name"):
        if "content" in items and "tool_call_id" not in items:
            is_set = not all(map(is_absent, tracer.origins(items["name"])))
            is_said = not set(tracer.constants(items["role"])) <= set(_RESULT_ROLES)
            if is_set and is_said and _escapes(tracer, message):
                return items["name"]
    return None


def declared_name(tracer: Tracer, value: Value) -> Node | None:
    """The field, if a message is the dump of a model that has a `name` and is no tool's result."""
    is_dump = isinstance(value, Node) and value.kind == "Call" and value["func"].ends_with("model_dump")
    for cls in classes_of(tracer, value["func"]["value"]) if isinstance(value, Node) and is_dump else ():
        if not fields_named(tracer, cls, "tool_call_id") and not fields_named(tracer, cls, "function_call"):
            return next(iter(fields_named(tracer, cls, "name")), None)
    return None


def writes(tracer: Tracer, near: Node, key: str, value: str, beside: str) -> bool:
    """Whether the project's code has a dict with this item, and another key beside it."""
    return any(_dicts_with(tracer, near, key, value, beside=beside))


def stated_dicts(tracer: Tracer, value: Value, key: str, *values: str, beside: str = "") -> Iterator[Shown]:
    """The same for the part of a data file that a value is loaded from. It shows what is beside the item."""
    node, wanted = node_of(value), beside or key
    if node is None:
        return
    for place in (place for place in Lookups(tracer).of(value) if place.files):
        for file in files_holding(tracer, wanted, node.module, place):
            items = file.items or {}
            for keys in (keys for keys in items if keys[-1] == key and items[keys] in values):
                shown = items.get((*keys[:-1], wanted))
                if shown and (not place.keys or place.is_at(keys[: len(place.keys) + 1])):
                    yield Shown(shown, node, file.path, file.stated(keys, shown, wanted).line)
