"""A fake client's own `chat`, whose `completions` takes its place as `responses`."""

from __future__ import annotations

from migrator.rule import HoldError
from migrator.rule.edit import Removal, Splice, rename, replace, unwrap
from migrator.rule.syntax import Node, frame_of, is_target

from .flattening import Flattening, leftovers
from .flow import nodes_of
from .objects import Material, assignment, material_of
from .sites import IMMOVABLE, MockSites, layer_name


def read_layer(sites: MockSites, chat: Node) -> None:
    holder = chat if chat.is_a("Arg", "ClassDef", "FunctionDef") else chat.parent
    inner = [node for node in holder.walk() if layer_name(node) == "completions"]
    if chat.kind == "ClassDef" and inner:
        _nested_classes(sites, chat, inner)
    elif given := holder.get("value"):
        _field(sites, chat, given)


def _nested_classes(sites: MockSites, chat: Node, inner: list[Node]) -> None:
    completions = inner[0]
    with sites.at(completions) as site:
        moved = unwrap(chat, chat.all("body"))
        if chat.all("body") != inner or completions.kind != "ClassDef" or not moved:
            raise HoldError(chat, IMMOVABLE)
        at = chat.module.source.text.index("completions", completions.start)
        site.edits += [moved, Splice(completions, at, at + len("completions"), ("responses",))]
        site.read_class(completions)


def _field(sites: MockSites, chat: Node, given: Node) -> None:
    mentions = chat.module.attributes["completions"]
    stores = (node for node in mentions if is_target(node) and frame_of(chat).contains(node))
    twins = [node for node in stores if node["value"].is_same_as(chat) or node["value"].is_same_as(given)]
    is_blank = material_of(sites.tracer, given) in (Material.MOCK, Material.NAMESPACE) and not given.all("args")
    if chat.kind == "Attribute" and [node.text for node in chat.siblings] == ["chat", "completions"]:
        twin = chat.siblings[1]  # `self.chat = self.completions = self`
        with sites.at(twin) as site:
            site.edits.append(Splice(chat, chat.start, twin.end, (chat["value"], ".responses")))
            site.read_value(given)
    elif chat.kind == "Attribute" and given.is_same_as(chat["value"]) and twins:  # `self.chat = self`
        with sites.at(twins[0]) as site:
            site.edits += [Removal(assignment(chat)), rename(twins[0], "responses")]
            site.read_value(twins[0])
    elif is_blank and any(node["value"].text == "chat" for node in mentions):
        with sites.at(chat) as site:
            site.edits.append(Removal(assignment(chat)) if twins else rename(chat, "responses"))
    else:
        _wrapper(sites, chat, given)


def _wrapper(sites: MockSites, chat: Node, given: Node) -> None:
    """`chat=SimpleNamespace(completions=...)`, however the object in between is made."""
    tracer = sites.tracer
    flat = Flattening(tracer, [()], given)
    try:
        flat.add((), given)
    except HoldError:
        return  # it may be any other `chat`; a `completions` that stays unexplained is reported
    if leaf := flat.leaves.get(("completions",)):
        definitions = (found for name in flat.inlined for found in nodes_of(tracer, name))
        spots = [given, *flat.scaffolding, *definitions]
        sites.explained |= {node for spot in spots for node in spot.walk() if layer_name(node) == "completions"}
        with sites.at(chat) as site:
            if len(flat.leaves) > 1:
                raise HoldError(given, IMMOVABLE)
            site.edits += [rename(chat, "responses"), replace(given, *leaf.parts), *leftovers(tracer, [flat])]
            site.read_value(leaf.sources[0])
