"""A fake client's own `chat`, whose `completions` takes its place as `responses`."""

from __future__ import annotations

from migrator.edit.build import replace, unwrap
from migrator.edit.model import Edit, Removal, Splice
from migrator.syntax.scopes import frame_of, is_target
from migrator.syntax.tree import Node

from .flattening import Flattening, unused_definitions
from .flow import StuckError, values
from .objects import Material, assigned, stuff_of
from .seams import IMMOVABLE, Seams, layer_name
from .writing import renamed


def read_layer(seams: Seams, chat: Node) -> None:
    holder = chat if chat.is_a("Arg", "ClassDef", "FunctionDef") else chat.parent
    inner = [node for node in holder.walk() if layer_name(node) == "completions"]
    if chat.kind == "ClassDef" and inner:
        _nested_classes(seams, chat, inner)
    elif given := holder.get("value"):
        _field(seams, chat, given)


def _nested_classes(seams: Seams, chat: Node, inner: list[Node]) -> None:
    completions = inner[0]
    with seams.at(completions) as seam:
        moved = unwrap(chat, chat.all("body"))
        if chat.all("body") != inner or completions.kind != "ClassDef" or not moved:
            raise StuckError(chat, IMMOVABLE)
        at = chat.module.source.text.index("completions", completions.start)
        seam.edits += [moved, Splice(completions, at, at + len("completions"), ("responses",))]
        seam.read_class(completions)


def _field(seams: Seams, chat: Node, given: Node) -> None:
    mentions = chat.module.attributes.get("completions", [])
    stores = (node for node in mentions if is_target(node) and frame_of(chat).contains(node))
    twins = [node for node in stores if node["value"].is_same_as(chat) or node["value"].is_same_as(given)]
    is_blank = stuff_of(seams.tracer, given) in (Material.MOCK, Material.NAMESPACE) and not given.all("args")
    if chat.kind == "Attribute" and [node.text for node in chat.siblings] == ["chat", "completions"]:
        twin = chat.siblings[1]  # `self.chat = self.completions = self`
        with seams.at(twin) as seam:
            seam.edits.append(Splice(chat, chat.start, twin.end, (chat["value"], ".responses")))
            seam.read_value(given)
    elif chat.kind == "Attribute" and given.is_same_as(chat["value"]) and twins:  # `self.chat = self`
        with seams.at(twins[0]) as seam:
            seam.edits += [_dropped(chat), renamed(twins[0], "responses")]
            seam.read_value(twins[0])
    elif is_blank and any(node["value"].text == "chat" for node in mentions):
        with seams.at(chat) as seam:
            seam.edits.append(_dropped(chat) if twins else renamed(chat, "responses"))
    else:
        _wrapper(seams, chat, given)


def _wrapper(seams: Seams, chat: Node, given: Node) -> None:
    """`chat=SimpleNamespace(completions=...)`, however the object in between is made."""
    tracer = seams.tracer
    flat = Flattening(tracer, [()], given)
    try:
        flat.add((), given)
    except StuckError:
        return  # it may be any other `chat`; a `completions` that stays unexplained is reported
    if leaf := flat.leaves.get(("completions",)):
        definitions = (found for name in flat.inlined for found in values(tracer, name) if isinstance(found, Node))
        spots = [given, *flat.scaffolding, *definitions]
        seams.explained |= {node for spot in spots for node in spot.walk() if layer_name(node) == "completions"}
        with seams.at(chat) as seam:
            if len(flat.leaves) > 1:
                raise StuckError(given, IMMOVABLE)
            seam.edits += [renamed(chat, "responses"), replace(given, *leaf.parts), *map(Removal, flat.scaffolding)]
            seam.edits += unused_definitions(tracer, flat.inlined)
            seam.read_value(leaf.sources[0])


def _dropped(target: Node) -> Edit:
    return Removal(assigned(target).parent)
