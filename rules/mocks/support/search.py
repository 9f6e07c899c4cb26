"""Finds each place where a test spells Chat Completions in order to replace it, and how to respell it."""

from __future__ import annotations

import re

from migrator.rule import Hold, HoldError
from migrator.rule.calls import Requests
from migrator.rule.edit import Edit, Imported, Splice, rename, replace
from migrator.rule.syntax import Node, frame_of, is_target, variable_of
from migrator.rule.trace import own_members

from .flow import nodes_of, places, tests_matching
from .layers import read_layer
from .objects import Material, is_mock, material_of, specs_of
from .patches import Patch, patches_in, receivers
from .sites import MockSite, MockSites, layer_name

_SIGN = r"\bcompletions\b|\b(?:Async)?Completions\b|\bChatCompletion\s*(?:\.\s*a?create|[\"',])"
_SDK_CLASS = re.compile(r"openai\.resources\.(?:beta\.)?(?:chat\.)?(?:completions\.)*(Async)?Completions\b")
_RESOURCE = re.compile(r"(?:\bbeta\.)?\bchat\.completions\b")
# A patch's target, or the end of one that is put together.
_TARGET = re.compile(
    r"""[\w.*]*(?:
        \.(?:chat|Chat|AsyncChat)\.completions(?:\.\w+)*
      | \.chat\.(?:\w+\.)*(?:Async)?Completions(?:\.\w+)?
      | (?:chat|^|(?<=\*))\.(?:completions|(?:Async)?Completions)\.(?:create|parse|stream)
    )""",
    re.VERBOSE,
)
_SIGN_OF_CHAT = r"""(?:lient|openai)\w*(?:\.chat(?:["']|\s*=(?!=))|,\s*(?:["']chat["']|chat=))"""
_NAME_IS_TAKEN = "This fake already has a `responses`, so its `chat` cannot take that name."
_PATCHERS = ("object", "multiple", "setattr", "spy")


def sites_near(requests: Requests, near: Node) -> list[MockSite]:
    modules = tests_matching(requests.tracer, "ompletion", _SIGN, near)
    modules += tests_matching(requests.tracer, "chat", _SIGN_OF_CHAT, near)
    return [site for module in dict.fromkeys(modules) for site in _Search(requests.tracer, module).run(requests)]


class _Search(MockSites):
    def run(self, requests: Requests) -> list[MockSite]:
        module = self.module
        for call in requests.starting_in(module):
            # A whole request moves like any other, also on a mock. A bare call only gets at the mock's result.
            if not is_mock(self.tracer, call.site.client) or "messages" in call.entries.keys:
                self.explained.add(call.site.resource)
        for patch in patches_in(module):
            self._patch(patch)
        for node in module.attributes["completions"]:
            if _is_chat(node["value"]) and node not in self.explained:
                self._chain(node)
        layers = [node for node in module.nodes if layer_name(node)]
        chats = [node for node in layers if layer_name(node) == "chat"]
        for node in chats:
            self._layer(node)
        for key in (node["key"] for node in module.nodes if node.kind == "DictElement"):
            if _RESOURCE.match(key.string or "") and key.parent.parent.parent.mark == "**":
                self._dotted_keyword(key)
        for node in (*module.attributes["create"], *module.attributes["acreate"]):
            if is_target(node) and self._is_class(node["value"]):
                self._on_class(node["value"], node.text, node)
        self._leftovers([node for node in layers if chats and layer_name(node) == "completions"])
        return self.found

    def _leftovers(self, layers: list[Node]) -> None:
        """A stale mock lets a test reach the real API, so each other way to name Chat Completions counts as one."""
        module, text = self.module, self.module.source.text
        candidates = module.nodes if "patch" in text or "setattr" in text else []
        for node in candidates:
            path = "*".join(node.pieces) if node.kind == "FormattedString" else node.string
            if path and _TARGET.fullmatch(path) and node.parent not in self.explained:
                sdk_class = "AsyncResponses" if "Async" in path else "Responses"
                self.unless_explained(node, sdk_class if "resources" in path or "Completions" in path else "")
            elif node.calls(*_PATCHERS) and node.all("args"):
                owner = node["args"]["value"]
                if sdk_class := self._sdk_class(owner):
                    self.unless_explained(owner, sdk_class)
                elif node.keyword("completions") and self._holds_chat(owner):
                    self.unless_explained(owner)
        for node in module.attributes["completions"]:
            if node["value"].kind == "Name" and self._holds_chat(node["value"]):
                self.unless_explained(node)
        for node in layers:
            self.unless_explained(node)

    def _is_class(self, node: Node) -> bool:
        return node.text == "ChatCompletion" or bool(self._sdk_class(node))

    def _sdk_class(self, node: Node) -> str:
        """The counterpart of the SDK's Chat class that an expression names, if it does."""
        is_imported = node.kind == "Name" and any(one.kind == "ImportAlias" for one in variable_of(node).definitions)
        is_candidate = node.text.endswith("Completions") or (is_imported and "Completions" in self.module.source.text)
        names = self.tracer.outside_names(node) if is_candidate else []
        return next((_counterpart(found) for name in names if (found := _chat_class(name))), "")

    def _patch(self, patch: Patch) -> None:
        path, owner = patch.path, patch.owner
        if owner and self._is_class(owner):
            self._on_class(owner, patch.name, patch)
        elif "ChatCompletion" in path.split(".")[-2:] and "types" not in path:
            self._on_class(patch.target, patch.name, patch)
        elif found := _chat_class(path):
            with self.at(patch.target) as site:
                site.sdk_class = _counterpart(found)
                site.edits.append(_respelled(patch.target, found[0], f"openai.resources.responses.{site.sdk_class}"))
                site.method(path[found.end() + 1 :]).patched(patch)
        elif found := _RESOURCE.search(path):
            with self.at(patch.target) as site:
                site.client, site.client_path = owner, path[: found.start()].rstrip(".") or "."
                site.edits.append(_respelled(patch.target, found[0], "responses"))
                if method := path[found.end() + 1 :]:
                    site.method(method).patched(patch)
                else:
                    site.read_patch(patch)
        elif patch.name == "completions" and owner and _is_chat(owner):
            with self.at(patch.target) as site:
                site.client = owner["value"]
                site.edits += [replace(owner, owner["value"]), rename(patch.target, "responses")]
                site.read_patch(patch)
        elif patch.name == "completions" and owner and self._holds_chat(owner):
            self.unless_explained(patch.target)
        elif patch.name == "chat":
            self._patch_of_chat(patch)

    def _patch_of_chat(self, patch: Patch) -> None:
        client = patch.path.removesuffix("chat")
        uses = (use.node.parent for node in receivers(patch) for use in places(self.tracer, node))
        resources = [node for node in uses if node.kind == "Attribute" and node.text == "completions"]
        if patch.new or not resources:
            self._replaced_whole(patch.target, patch.owner, client.rstrip("."), patch.new)
        for resource in resources:
            with self.at(resource) as site:
                site.client, site.client_path = patch.owner, client.rstrip(".")
                site.edits.append(_respelled(patch.target, patch.path, f"{client}responses"))
                site.edits.append(replace(resource, resource["value"]))
                site.read_uses(resource)

    def _layer(self, chat: Node) -> None:
        before = len(self.found)
        read_layer(self, chat)
        if rival := _responses_beside(chat):
            for site in self.found[before:]:
                site.stuck, site.edits = site.stuck or Hold(rival, _NAME_IS_TAKEN), []
        if chat.kind == "Arg" and chat.parent["func"].text == "multiple":
            self._replaced_whole(chat, next(iter(chat.parent.positional), None), "", chat["value"])
        elif len(self.found) == before and chat.is_a("Arg", "Attribute"):
            owner, given = (None, chat["value"]) if chat.kind == "Arg" else (chat["value"], chat)
            self._replaced_whole(chat, owner, "", given)

    def _replaced_whole(self, chat: Node, owner: Node | None, path: str, given: Node | None) -> None:
        """Many things are called `chat`. This is a client's if it has `completions`, or its owner is a real one."""
        made = [value for value in nodes_of(self.tracer, given) if material_of(self.tracer, value)] if given else []
        members = (use.node.parent for value in made for use in places(self.tracer, value))
        has_completions = any(node.kind == "Attribute" and node.text == "completions" for node in members)
        if has_completions or owner or path:
            with self.at(chat) as site:
                site.client, site.client_path, site.needs_real_client = owner, path, not has_completions
                raise HoldError(chat, "The test replaces the whole of `chat` in a way that we cannot move.")

    def _holds_chat(self, node: Node) -> bool:
        return any(map(_is_chat, self.tracer.origins(node)))

    def _on_class(self, cls: Node, method: str, how: Patch | Node) -> None:
        with self.at(cls) as site:
            site.sdk_class = self._sdk_class(cls)
            if not site.sdk_class:
                site.is_old = True
                raise HoldError(cls, "This mocks the 0.x SDK, whose tests need no key and no client.")
            site.edits.append(replace(cls, Imported("openai.resources.responses", site.sdk_class)))
            if isinstance(how, Patch):
                site.method(method).patched(how)
            else:
                site.method(method).set_to(how)

    def _chain(self, resource: Node) -> None:
        """`client.chat.completions`, on a mock or on a real client."""
        with self.at(resource) as site:
            client = resource["value"]["value"]
            site.client = client["value"] if client.kind == "Attribute" and client.text == "beta" else client
            self._refuse_listed_fields(site.client)
            if rival := _responses_beside(resource["value"]):
                raise HoldError(rival, _NAME_IS_TAKEN)
            site.edits.append(replace(resource, site.client, ".responses"))
            if is_target(resource):
                site.read_value(resource)
            else:
                site.read_uses(resource)

    def _refuse_listed_fields(self, client: Node) -> None:
        if "spec" not in self.module.source.text:
            return
        for made in nodes_of(self.tracer, client):
            for listed in (node for spec in specs_of(made) for node in spec.children):
                if listed.string == "chat" and material_of(self.tracer, made) is Material.MOCK:
                    raise HoldError(listed, "This mock is limited to fields that leave `responses` out.")

    def _dotted_keyword(self, key: Node) -> None:
        """`Mock(**{"chat.completions.create.return_value": ...})`"""
        with self.at(key) as site:
            site.edits.append(_respelled(key, "chat.completions", "responses"))
            site.read_keyword((key.string or "").partition("completions.")[2], key.parent["value"])


def _responses_beside(chat: Node) -> Node | None:
    """A field called `responses` that the test gives to the same fake."""
    module = chat.module
    if chat.kind == "Arg":
        return chat.parent.keyword("responses")
    cls = chat.enclosing("ClassDef") if chat.kind != "Attribute" or chat["value"].dotted == "self" else None
    stores = [node for node in module.attributes["responses"] if is_target(node)]
    if cls:
        own = [node for node in stores if cls.contains(node) and node["value"].dotted == "self"]
        return next(iter([*own_members(cls, "responses"), *own]), None)
    nearby = (node for node in stores if frame_of(node) is frame_of(chat))
    return next((node for node in nearby if node["value"].is_same_as(chat["value"])), None)


def _is_chat(value: object) -> bool:
    return isinstance(value, Node) and value.kind == "Attribute" and value.text == "chat"


def _chat_class(name: str) -> re.Match[str] | None:
    """`openai.resources.Completions` is the legacy text endpoint."""
    return _SDK_CLASS.match(name) if ".chat." in name else None


def _counterpart(chat_class: re.Match[str]) -> str:
    return f"{chat_class[1] or ''}Responses"


def _respelled(literal: Node, old: str, new: str) -> Edit:
    at = literal.code.rfind(old)
    if at < 0:
        raise HoldError(literal, "The patch's target is not written in one piece.")
    return Splice(literal, literal.start + at, literal.start + at + len(old), (new,))
