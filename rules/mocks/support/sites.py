"""A place where a test replaces Chat Completions, and all that the test puts there."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, field

from migrator.rule import Hold, HoldError
from migrator.rule.calls import ACCESSORS, METHODS, Request
from migrator.rule.edit import Edit
from migrator.rule.syntax import Module, Node, frame_of, is_target
from migrator.rule.trace import Instance, Tracer, lookup

from .flow import uses_of_mock, values
from .methods import StandIn
from .objects import holders, material_of
from .patches import Patch, patch_at, receivers

IMMOVABLE = "This stands in for Chat Completions in a way that we cannot move."
_MEMBERS = (*METHODS, *ACCESSORS)


class MockSite(Struct, eq=False):
    node: Node
    stand_in: StandIn
    client: Node | None = None  # the expression before `.chat`
    client_path: str = ""  # or its dotted name, in a patch
    sdk_class: str = ""
    is_old: bool = False
    needs_real_client: bool = False  # it is no mock of Chat Completions unless `client` turns out to be the SDK's
    edits: list[Edit] = field(default_factory=list)
    stuck: Hold | None = None
    calls: list[Request] = field(default_factory=list)  # those that it covers
    replaces_the_client: bool = True  # the client is fake through and through

    @property
    def stays_offline(self) -> bool:
        """Whether its edits alone keep a migrated call from the network."""
        return self.replaces_the_client or bool(self.edits)

    def method(self, name: str) -> StandIn:
        if name not in ("create", "parse"):
            raise HoldError(self.node, f"We cannot move a mock of `{name}`." if name else IMMOVABLE)
        self.stand_in.names.add(name)
        return self.stand_in

    def read_keyword(self, dotted: str, given: Node) -> None:
        """`create=...` or `"create.return_value": ...`, as a mock's constructor takes them."""
        name, _, option = dotted.partition(".")
        if option:
            self.method(name).option(option, given)
        else:
            self.method(name).set_to(given)

    def read_patch(self, patch: Patch) -> None:
        """A patch of the whole of `completions`."""
        if patch.new:
            self.read_value(patch.new)
        elif any(argument.mark or argument.text in METHODS for argument in patch.call.all("args")):
            raise HoldError(patch.call, IMMOVABLE)
        for node in receivers(patch):
            self.read_uses(node)

    def read_uses(self, resource: Node) -> None:
        """What the test does with an expression that is `completions`, real or fake."""
        for use in uses_of_mock(self.stand_in.tracer, resource):
            node, parent = use.node, use.node.parent
            patch = patch_at(parent.parent) if parent.kind == "Arg" else None
            if patch and patch.owner is node:
                self.method(patch.name).patched(patch)
            elif parent.kind == "Attribute" and parent.text in _MEMBERS:
                self._read_member(parent)
            elif not (patch or parent.kind == "Attribute" or layer_name(node) or layer_name(parent)):
                raise HoldError(node, "The mock goes where we cannot follow.")

    def _read_member(self, member: Node) -> None:
        if member.role == "func":
            raise HoldError(member, "The test calls its own fake of Chat Completions.")
        if is_target(member):
            self.method(member.text).set_to(member)
        else:
            self.method(member.text).handle(member)

    def read_value(self, given: Node) -> None:
        """An expression that the test puts in the place of `completions`."""
        tracer = self.stand_in.tracer
        for value in values(tracer, given):
            if isinstance(value, Instance) or (isinstance(value, Node) and value.kind == "ClassDef"):
                self.read_class(value.cls if isinstance(value, Instance) else value)
            elif isinstance(value, Node) and material_of(tracer, value):
                for name, holder in holders(tracer, value).items():
                    if name.partition(".")[0] in _MEMBERS:
                        self.read_keyword(name, holder["value"])
                self.read_uses(value)
            else:
                raise HoldError(given, IMMOVABLE)

    def read_class(self, cls: Node) -> None:
        for name in _MEMBERS:
            own = [node for node in cls.module.attributes[name] if cls.contains(node) and is_target(node)]
            for node in (*lookup(self.stand_in.tracer, cls, name), *own):
                self.method(name).set_to(node)
        if not self.stand_in.names:
            raise HoldError(cls, IMMOVABLE)


class MockSites(Struct):
    """Those of one file. `explained` has the mentions of Chat Completions that they account for."""

    tracer: Tracer
    module: Module
    found: list[MockSite] = field(default_factory=list)
    explained: set[Node] = field(default_factory=set)

    @contextmanager
    def at(self, node: Node) -> Iterator[MockSite]:
        """A new site, which keeps the hold that the block raises."""
        site = MockSite(node, StandIn(self.tracer))
        self.found.append(site)
        self.explained.add(node)
        try:
            yield site
        except HoldError as error:
            site.stuck = error.hold

    def unless_explained(self, node: Node, sdk_class: str = "") -> None:
        """A mention that nothing accounts for may be a mock of any kind, so it holds the calls that it may cover."""
        if node not in self.explained:
            with self.at(node) as site:
                site.sdk_class = sdk_class
                raise HoldError(node, IMMOVABLE)


def layer_name(node: Node) -> str:
    """The name of the field that a node gives to some object, where that may be a layer of a fake client."""
    if node.kind == "SimpleString":
        argument = node.parent.parent.parent
        is_member = node.role == "key" and argument.is_in("Call", "args") and argument.parent["func"].text == "type"
        return (node.string or "") if is_member else ""
    if node.text not in ("chat", "completions"):
        return ""
    if node.kind == "Arg" or (node.kind == "Attribute" and is_target(node)):
        return node.text
    is_definition = node.is_a("ClassDef", "FunctionDef") or (node.kind == "Name" and is_target(node))
    return node.text if is_definition and frame_of(node).kind == "ClassDef" else ""
