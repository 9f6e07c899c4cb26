"""Finds each place where a test spells Chat Completions in order to replace it, and how to respell it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from migrator.api.request import Requests
from migrator.api.sharing import is_harmless
from migrator.api.sites import ACCESSORS, METHODS
from migrator.edit.build import rename, replace, unwrap
from migrator.edit.model import Edit, Imported, Removal, Splice
from migrator.index.module import Module
from migrator.index.scopes import frame_of, is_target
from migrator.index.tree import Node
from migrator.mocks.flow import StuckError, in_tests, places, tests_matching, values
from migrator.mocks.methods import StandIn
from migrator.mocks.objects import Flattening, Stuff, assigned, holders, is_mock, stuff_of, unused_definitions
from migrator.mocks.patches import Patch, patch_at, patches_in, receivers
from migrator.trace.objects import lookup
from migrator.trace.values import Instance

_SIGN = r"\bcompletions\b|\b(?:Async)?Completions\b|\bChatCompletion\s*(?:\.\s*a?create|[\"',])"
_SDK_CLASS = re.compile(r"openai\.resources\.(?:beta\.)?(?:chat\.)?(?:completions\.)*(Async)?Completions\b")
_RESOURCE = re.compile(r"(?:\bbeta\.)?\bchat\.completions\b")
_TARGET = re.compile(r"""^f?["'][\w.{}]*(?:\.chat\.completions(?:\.\w+)*|chat\.completions\.create)["']$""")
_UNKNOWN = "This stands in for Chat Completions in a way that we cannot move."


@dataclass(eq=False)
class Seam:
    node: Node
    stand_in: StandIn
    client: Node | None = None  # the expression before `.chat`
    client_path: str = ""  # or its dotted name, in a patch
    sdk_class: str = ""
    is_old: bool = False
    edits: list[Edit] = field(default_factory=list)
    stuck: StuckError | None = None


def seams_near(requests: Requests, near: Node) -> list[Seam]:
    modules = tests_matching(requests.tracer, "ompletion", _SIGN, near)
    return [seam for module in modules for seam in _Search(requests, module).run()]


class _Search:
    def __init__(self, requests: Requests, module: Module) -> None:
        self.requests, self.tracer, self.module = requests, requests.tracer, module
        self.seams: list[Seam] = []
        self.explained: set[Node] = set()

    @contextmanager
    def seam(self, node: Node) -> Iterator[Seam]:
        seam = Seam(node, StandIn(self.tracer))
        self.seams.append(seam)
        self.explained.add(node)
        try:
            yield seam
        except StuckError as error:
            seam.stuck = error

    def run(self) -> list[Seam]:
        module = self.module
        sites = (request.site for request in self.requests.starting_in(module))
        self.explained |= {site.resource for site in sites if not is_mock(self.tracer, site.client)}
        for patch in patches_in(module):
            self.patch(patch)
        for node in module.attributes.get("completions", []):
            if node["value"].text == "chat" and node["value"].kind == "Attribute" and node not in self.explained:
                self.chain(node)
        mentions = [node for node in module.nodes if _defined_name(node) in ("chat", "completions")]
        for node in (node for node in mentions if _defined_name(node) == "chat"):
            self.layer(node)
        for key in (node["key"] for node in module.nodes if node.kind == "DictElement"):
            if _RESOURCE.match(key.string or "") and key.parent.parent.parent.mark == "**":
                self.dotted_option(key)
        for node in (*module.attributes.get("create", []), *module.attributes.get("acreate", [])):
            if is_target(node) and (node["value"].text == "ChatCompletion" or self.sdk_class(node["value"])):
                self.on_class(node["value"], node.text, node)
        patches = "patch" in module.source.text or "setattr" in module.source.text
        for node in (node for node in module.nodes if patches and node.kind.endswith("String")):
            if _TARGET.search(node.code) and node not in self.explained and node.parent not in self.explained:
                with self.seam(node) as seam:
                    seam.sdk_class = "Responses" * ("resources" in node.code)
                    raise StuckError(node, _UNKNOWN)
        has_chat = any(_defined_name(node) == "chat" for node in mentions)
        for node in mentions if has_chat else ():
            if _defined_name(node) == "completions" and node not in self.explained:
                with self.seam(node):
                    raise StuckError(node, _UNKNOWN)
        return self.seams

    def sdk_class(self, node: Node) -> str:
        names = self.tracer.outside_names(node) if node.text.endswith("Completions") else []
        return next((f"{found[1] or ''}Responses" for name in names if (found := _chat_class(name))), "")

    def patch(self, patch: Patch) -> None:
        path, owner = patch.path, patch.owner
        if owner and (self.sdk_class(owner) or owner.text == "ChatCompletion"):
            self.on_class(owner, patch.name, patch)
        elif "ChatCompletion" in path.split(".")[-2:] and "types" not in path:
            self.on_class(patch.target, patch.name, patch)
        elif found := _chat_class(path):
            with self.seam(patch.target) as seam:
                seam.sdk_class = f"{found[1] or ''}Responses"
                seam.edits.append(_respelled(patch.target, found[0], f"openai.resources.responses.{seam.sdk_class}"))
                self.method(seam, path[found.end() + 1 :]).patched(patch)
        elif found := _RESOURCE.search(path):
            with self.seam(patch.target) as seam:
                seam.client, seam.client_path = owner, path[: found.start()].rstrip(".") or "."
                seam.edits.append(_respelled(patch.target, found[0], "responses"))
                if method := path[found.end() + 1 :]:
                    self.method(seam, method).patched(patch)
                else:
                    self.patched_resource(seam, patch)
        elif patch.name == "completions" and owner and owner.kind == "Attribute" and owner.text == "chat":
            with self.seam(patch.target) as seam:
                seam.client = owner["value"]
                seam.edits += [replace(owner, owner["value"]), rename(patch.target, "responses")]
                self.patched_resource(seam, patch)
        elif patch.name == "chat":
            uses = (use.node.parent for node in receivers(patch) for use in places(self.tracer, node))
            for resource in (node for node in uses if node.kind == "Attribute" and node.text == "completions"):
                with self.seam(resource) as seam:
                    seam.client, seam.client_path = owner, path.removesuffix("chat").rstrip(".")
                    seam.edits.append(_respelled(patch.target, path, f"{path.removesuffix('chat')}responses"))
                    seam.edits.append(replace(resource, resource["value"]))
                    self.resource(seam, resource)

    def on_class(self, cls: Node, method: str, how: Patch | Node) -> None:
        with self.seam(cls) as seam:
            seam.sdk_class = self.sdk_class(cls)
            if not seam.sdk_class:
                seam.is_old = True
                raise StuckError(cls, "This mocks the 0.x SDK, whose tests need no key and no client.")
            seam.edits.append(replace(cls, Imported("openai.resources.responses", seam.sdk_class)))
            stand_in = self.method(seam, method)
            stand_in.patched(how) if isinstance(how, Patch) else stand_in.set_to(how)

    def method(self, seam: Seam, name: str) -> StandIn:
        if name not in ("create", "parse"):
            raise StuckError(seam.node, f"We cannot move a mock of `{name}`." if name else _UNKNOWN)
        seam.stand_in.names.add(name)
        return seam.stand_in

    def patched_resource(self, seam: Seam, patch: Patch) -> None:
        if patch.new:
            self.resource_value(seam, patch.new)
        elif any(argument.mark or argument.text in METHODS for argument in patch.call.all("args")):
            raise StuckError(patch.call, _UNKNOWN)
        for node in receivers(patch):
            self.resource(seam, node)

    def chain(self, resource: Node) -> None:
        """`client.chat.completions`, on a mock or on a real client."""
        with self.seam(resource) as seam:
            client = resource["value"]["value"]
            seam.client = client["value"] if client.kind == "Attribute" and client.text == "beta" else client
            seam.edits.append(replace(resource, seam.client, ".responses"))
            if is_target(resource):
                self.resource_value(seam, resource)
            else:
                self.resource(seam, resource)

    def resource(self, seam: Seam, resource: Node) -> None:
        for use in places(self.tracer, resource):
            node, parent = use.node, use.node.parent
            patch = patch_at(parent.parent) if parent.kind == "Arg" else None
            if not in_tests(self.tracer, node) or is_harmless(use):
                continue
            if patch and patch.owner is node:
                self.method(seam, patch.name).patched(patch)
            elif parent.kind == "Attribute" and parent.text in (*METHODS, *ACCESSORS):
                if parent.role == "func":
                    raise StuckError(parent, "The test calls its own fake of Chat Completions.")
                stand_in = self.method(seam, parent.text)
                stand_in.set_to(parent) if is_target(parent) else stand_in.handle(parent)
            elif not (patch or parent.kind == "Attribute" or _defined_name(node) or _defined_name(parent)):
                raise StuckError(node, "The mock goes where we cannot follow.")

    def resource_value(self, seam: Seam, given: Node) -> None:
        for value in values(self.tracer, given):
            if isinstance(value, Instance) or (isinstance(value, Node) and value.kind == "ClassDef"):
                self.resource_class(seam, value.cls if isinstance(value, Instance) else value)
            elif isinstance(value, Node) and stuff_of(self.tracer, value):
                for name, holder in holders(self.tracer, value).items():
                    method, _, option = name.partition(".")
                    if method in (*METHODS, *ACCESSORS):
                        stand_in = self.method(seam, method)
                        stand_in.option(option, holder["value"]) if option else stand_in.set_to(holder["value"])
                self.resource(seam, value)
            else:
                raise StuckError(given, _UNKNOWN)

    def resource_class(self, seam: Seam, cls: Node) -> None:
        for name in (*METHODS, *ACCESSORS):
            own = [node for node in cls.module.attributes.get(name, []) if cls.contains(node) and is_target(node)]
            for node in (*lookup(self.tracer, cls, name), *own):
                self.method(seam, name).set_to(node)
        if not seam.stand_in.names:
            raise StuckError(cls, _UNKNOWN)

    def dotted_option(self, key: Node) -> None:
        """`Mock(**{"chat.completions.create.return_value": ...})`"""
        with self.seam(key) as seam:
            method, _, option = (key.string or "").partition("completions.")[2].partition(".")
            seam.edits.append(_respelled(key, "chat.completions", "responses"))
            stand_in, given = self.method(seam, method), key.parent["value"]
            stand_in.option(option, given) if option else stand_in.set_to(given)

    def layer(self, chat: Node) -> None:
        """A fake client's own `chat`, whose `completions` takes its place as `responses`."""
        holder = chat if chat.kind in ("Arg", "ClassDef", "FunctionDef") else chat.parent
        inner = [node for node in holder.walk() if _defined_name(node) == "completions"]
        if chat.kind == "ClassDef" and inner:
            with self.seam(inner[0]) as seam:
                moved = unwrap(chat, chat.all("body"))
                if chat.all("body") != inner or inner[0].kind != "ClassDef" or not moved:
                    raise StuckError(chat, _UNKNOWN)
                at = self.module.source.text.index("completions", inner[0].start)
                seam.edits += [moved, Splice(inner[0], at, at + len("completions"), ("responses",))]
                self.resource_class(seam, inner[0])
        elif given := holder.get("value"):
            frame = frame_of(chat)
            later = [node for node in self.module.attributes.get("completions", []) if is_target(node)]
            twins = [node for node in later if frame.contains(node) and node["value"].code in (chat.code, given.code)]
            is_blank = stuff_of(self.tracer, given) in (Stuff.MOCK, Stuff.NAMESPACE) and not given.all("args")
            if chat.kind == "Attribute" and [node.text for node in chat.siblings] == ["chat", "completions"]:
                twin = chat.siblings[1]
                with self.seam(twin) as seam:
                    seam.edits.append(Splice(chat, chat.start, twin.end, (chat["value"], ".responses")))
                    self.resource_value(seam, given)
            elif chat.kind == "Attribute" and given.code == chat["value"].code and twins:  # `self.chat = self`
                with self.seam(twins[0]) as seam:
                    seam.edits += [_dropped(chat), rename(twins[0], "responses")]
                    self.resource_value(seam, twins[0])
            elif is_blank and any(node["value"].text == "chat" for node in self.module.attributes["completions"]):
                with self.seam(chat) as seam:
                    seam.edits.append(_dropped(chat) if twins else _renamed(chat))
            else:
                self.wrapped(chat, given)

    def wrapped(self, chat: Node, given: Node) -> None:
        flat = Flattening(self.tracer, [()], given)
        try:
            flat.add((), given)
        except StuckError:
            return  # it may be any other `chat`; a `completions` that stays unexplained is reported
        if leaf := flat.leaves.get(("completions",)):
            source = leaf.sources[0]
            spots = [
                given,
                *flat.scaffolding,
                *(d for name in flat.inlined for d in values(self.tracer, name) if isinstance(d, Node)),
            ]
            self.explained |= {node for spot in spots for node in spot.walk() if _defined_name(node) == "completions"}
            with self.seam(chat) as seam:
                if len(flat.leaves) > 1:
                    raise StuckError(given, _UNKNOWN)
                seam.edits += [_renamed(chat), replace(given, *leaf.parts), *map(Removal, flat.scaffolding)]
                seam.edits += unused_definitions(self.tracer, flat.inlined)
                self.resource_value(seam, source)


def _chat_class(name: str) -> re.Match[str] | None:
    """`openai.resources.Completions` is the legacy text endpoint."""
    return _SDK_CLASS.match(name) if ".chat." in name else None


def _defined_name(node: Node) -> str:
    """The name of the field that a node gives to some object."""
    if node.kind == "SimpleString":
        is_member = node.role == "key" and node.parent.parent.parent.is_in("Call", "args")
        return (node.string or "") if is_member and node.parent.parent.parent.parent["func"].text == "type" else ""
    if node.text not in ("chat", "completions"):
        return ""
    if node.kind == "Arg" or (node.kind == "Attribute" and is_target(node)):
        return node.text
    is_definition = node.kind in ("ClassDef", "FunctionDef") or (node.kind == "Name" and is_target(node))
    return node.text if is_definition and frame_of(node).kind == "ClassDef" else ""


def _renamed(chat: Node) -> Edit:
    return replace(chat, "responses") if chat.kind == "Name" else rename(chat, "responses")


def _dropped(target: Node) -> Edit:
    return Removal(assigned(target).parent)


def _respelled(literal: Node, old: str, new: str) -> Edit:
    at = literal.code.rfind(old)
    if at < 0:
        raise StuckError(literal, "The patch's target is not written in one piece.")
    return Splice(literal, literal.start + at, literal.start + at + len(old), (new,))
