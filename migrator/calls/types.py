"""Annotations that name Chat's types, and what they become."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.edit.build import replace
from migrator.edit.model import Edit, Imported, Part, Span
from migrator.spec.types import COUNTERPARTS
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.annotations import declared, meanings
from migrator.trace.functions import returned_by
from migrator.trace.tracer import Tracer
from migrator.trace.values import Box

_CHAT_TYPE = re.compile(
    r"openai\.types\.(chat\.|completion_usage\.|CompletionUsage|shared_params\.(?!.*ResponseFormat(Text|JSONObject)$))"
)
_SIGNS = ("openai.types", "ChatCompletion", "shared_params")
_TYPING = {"Any", "Dict", "Iterable", "List", "None", "Optional", "Sequence", "Tuple", "Type", "Union"}
_NAME_IN_STRING = re.compile(r"[^\W\d][\w.]*")


def may_name_chat_types(tracer: Tracer, near: Node) -> bool:
    """Whether it is worth following a value to look for them."""
    return any(tracer.workspace.holding(word, near.module.path) for word in _SIGNS)


def annotations_at(place: Node) -> list[Node]:
    """The annotations that describe the value of an expression."""
    if place.kind == "Param" or (place.kind == "Name" and is_target(place)):
        return variable_of(place).annotations
    if place.is_in("Assign", "target"):
        cls = place.enclosing("ClassDef") if place.kind == "Attribute" else None
        declared = cls and cls.module.member(cls, place.text)
        stores = (other for other in place.module.attributes[place.text] if cls and cls.contains(other))
        own = [found for store in stores if store.role == "target" for found in store.parent.all("annotation")]
        return own + (declared.annotations if declared else [])
    if function := returned_by(place):
        return function.all("returns")
    return place.positional[:1] if place.calls("cast") else []


def retyped(tracer: Tracer, place: Node) -> list[Edit] | None:
    """Edits to the annotations of an expression whose value changes shape. None if we cannot restate one."""
    types = [place["func"]] if _builds_typed_dict(tracer, place) else []
    edits = [edit for written in (*types, *annotations_at(place)) for edit in _restated(tracer, written)]
    return None if None in edits else [edit for edit in edits if edit]


def _builds_typed_dict(tracer: Tracer, node: Node) -> bool:
    is_dict = node.kind == "Call" and Box(node, "dict") in tracer.feeds(node)
    return is_dict and any(map(tracer.sdk.is_typed_dict, tracer.outside_names(node["func"])))


def _counterpart(name: str) -> Imported | None:
    new = COUNTERPARTS.get(name.rpartition(".")[2])
    return Imported(*f"openai.types.responses.{new}".rsplit(".", 1)) if new else None


def _may_be_chat_type(tracer: Tracer, node: Node) -> bool:
    """Whether a name is worth resolving. Annotations must not have every class's file parsed."""
    definitions = variable_of(node).definitions if node.kind == "Name" else []
    if any(found.kind != "ImportAlias" or found.parent.mentions("openai") for found in definitions):
        return True
    names = [found["name"].text for found in definitions] or [node.text]
    for name in names:
        if name in COUNTERPARTS or "Completion" in name or "types." in node.dotted:
            return True
        alias = rf"{name}(?<![\w.\[]{name})(?<![:|>,] {name})(?:\s*(?::[^=\n]*)?=|\b(?<=\bas {name}))"
        if name[0].isupper() and name not in _TYPING and tracer.workspace.matching(name, alias, node.module.path):
            return True
    return False


def _restated(tracer: Tracer, node: Node) -> Iterator[Edit | None]:
    if node.dotted:
        if not _may_be_chat_type(tracer, node):
            return
        names = list(filter(_CHAT_TYPE.match, tracer.outside_names(node)))
        for new in map(_counterpart, names):
            yield replace(node, new) if new else None
        if not names and _hides_chat_type(tracer, node.dotted, node):
            yield None
    elif node.kind == "SimpleString":
        yield from _restated_string(tracer, node)
    else:
        for child in node.children:
            yield from _restated(tracer, child)


def _hides_chat_type(tracer: Tracer, name: str, at: Node) -> bool:
    """Whether a name is an alias such as `Replies = list[ChatCompletion]`, which other code may rely on."""
    aliases = [one for one in meanings(tracer, name, at) if isinstance(one, Node) and not one.is_statement]
    return any(map(_CHAT_TYPE.match, declared(tracer, *aliases).mentioned))


def _restated_string(tracer: Tracer, node: Node) -> Iterator[Edit | None]:
    module = node.module
    parts: list[Part] = []
    cursor = node.start
    for found in _NAME_IN_STRING.finditer(module.source.text, node.start, node.end):
        if _hides_chat_type(tracer, found[0], node):
            yield None
        first, dot, rest = found[0].partition(".")
        aliases = module.global_variable(first).definitions
        imported = (name for alias in aliases for name in tracer.outside_names(alias))
        for name in (name + dot + rest for name in imported if _CHAT_TYPE.match(name + dot + rest)):
            if not (new := _counterpart(name)):
                yield None
                return
            parts += [Span(cursor, found.start()), new]
            cursor = found.end()
            break
    if parts:
        yield replace(node, *parts, Span(cursor, node.end))
