"""Finds the places where code calls Chat Completions or Responses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from migrator.calls.entries import Entries, call_entries, with_either_cap
from migrator.calls.indirect import Route, known_routes, routes_from
from migrator.syntax.module import Module
from migrator.syntax.scopes import frame_of, is_target
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import How, Outside, Unknown, Value, constant

METHODS = ("create", "parse", "stream")
RESPONSES_METHODS = (*METHODS, "retrieve")
ACCESSORS = ("with_raw_response", "with_streaming_response")
_OLD_CLASS = "ChatCompletion"


class Api(Enum):
    CHAT = auto()
    OLD_CHAT = auto()  # `openai.ChatCompletion` of the 0.x SDK
    RESPONSES = auto()


class Site(Struct, frozen=True):
    api: Api
    client: Node
    resource: Node  # `client.chat.completions`
    method: Node  # `....create`; the resource itself where we lose track of that
    accessor: str = ""
    route: Route | None = None  # if the method is passed on as a value, and we can follow it
    shares_resource: tuple[Site, ...] = ()  # the others that are reached through this very `resource`

    @property
    def call(self) -> Node | None:
        """None if the method is passed on as a value, and we lose it."""
        if self.route:
            return self.route.call
        return self.method.parent if self.method.is_in("Call", "func") else None

    @property
    def partial(self) -> Node | None:
        return self.route.partial if self.route else None

    @property
    def forwarded_at(self) -> Node | None:
        return self.route.forwarded_at if self.route else None

    @property
    def starts_a_job(self) -> bool:
        """Whether the call gives a future or a coroutine, whose result or error is taken somewhere else."""
        return self.route is not None and self.route.is_threaded and self.route.call.parent.kind != "Await"

    @property
    def node(self) -> Node:
        return self.call or self.method

    @property
    def receiver(self) -> Node:
        """What the method is taken from: `resource` itself, or another name for it."""
        return _past_accessor(self.method["value"])[0]

    def entries(self, tracer: Tracer) -> Entries:
        """The keywords that the method is given."""
        if self.call is None:
            return Entries()
        is_handed = self.route is not None and (self.route.is_threaded or self.route.forwarded_at is not None)
        entries = call_entries(tracer, self.call, skipped=len(self.call.positional) if is_handed else 0)
        if self.forwarded_at:
            own = {node.text for node in frame_of(self.forwarded_at).all("params") if "*" not in node.mark}
            shared = (entry for entry in entries.found if entry.key in own and entry.box)
            entries.gaps += [Unknown(entry.holder, f"the helper takes `{entry.key}` for itself") for entry in shared]
            entries.found = [entry for entry in entries.found if entry.key not in own]
        if self.partial:
            early = call_entries(tracer, self.partial, skipped=1)
            kept = [entry for entry in early.found if not self.call.keyword(entry.key)]
            entries = Entries(kept + entries.found, early.gaps + entries.gaps, early.boxes + entries.boxes)
        return entries if self.api is Api.RESPONSES else with_either_cap(tracer, entries)


def sites_in(tracer: Tracer, module: Module) -> list[Site]:
    found = [*_old_sites(tracer, module)]
    for resource in module.attributes["completions"]:
        chat, inner = _past_accessor(resource["value"])
        if chat.kind == "Attribute" and chat.text == "chat":
            client, outer = _past_accessor(chat["value"])
            if client.kind == "Attribute" and client.text == "beta":
                client = client["value"]
            found += _sites_at(tracer, client, resource, inner or outer)
        elif _is_alias_of_chat(tracer, chat):
            found += _sites_at(tracer, chat, resource, inner)
    for resource in module.attributes["responses"]:
        found += _responses_sites(tracer, resource)
    return sorted(found, key=lambda site: site.method.end)


def _is_alias_of_chat(tracer: Tracer, node: Node) -> bool:
    attributes = tracer.origin_nodes(node, "Attribute")
    return any(value.text == "chat" for value in attributes) or "openai.chat" in tracer.outside_names(node)


def _past_accessor(node: Node) -> tuple[Node, str]:
    return (node["value"], node.text) if node.kind == "Attribute" and node.text in ACCESSORS else (node, "")


def _sites_at(tracer: Tracer, client: Node, resource: Node, accessor: str) -> Iterator[Site]:
    if is_target(resource):
        return
    methods = []
    for use in tracer.uses(resource):
        if use.how is How.MOVED:
            continue
        holder = use.node.parent if use.node.parent.text in ACCESSORS else use.node
        method = holder.parent
        is_method = method.kind == "Attribute" and not use.within
        methods.append((method if is_method else resource, accessor or _past_accessor(holder)[1]))
    sites = [
        Site(Api.CHAT, client, resource, method, found, route)
        for method, found in dict.fromkeys(methods)
        for route in _routes(tracer, method)
    ]
    for site in sites:
        # A method that is assigned to or read from is being mocked, not called.
        if not is_target(site.method) and site.method.parent.kind != "Attribute":
            yield replace(site, shares_resource=tuple(other for other in sites if other is not site))


def _routes(tracer: Tracer, method: Node) -> Sequence[Route | None]:
    is_value = method.text in METHODS and not (method.is_in("Call", "func") or is_target(method))
    is_followed = is_value and not tracer.in_tests(method)
    routes = routes_from(tracer, method) if is_followed else None
    return routes or [None]


def _responses_sites(tracer: Tracer, resource: Node) -> Iterator[Site]:
    client, outer = _past_accessor(resource["value"])
    whole = resource.parent if resource.parent.text in ACCESSORS else resource
    for alias in [whole] if whole.parent.kind == "Attribute" else _aliases(tracer, whole):
        holder = alias.parent if alias.parent.text in ACCESSORS else alias
        method = holder.parent
        if method.kind != "Attribute" or method.text not in RESPONSES_METHODS or is_target(method):
            continue
        accessor = outer or _past_accessor(whole)[1] or _past_accessor(holder)[1]
        if method.is_in("Call", "func"):
            yield Site(Api.RESPONSES, client, resource, method, accessor)
        else:
            for route in known_routes(tracer, method):
                yield Site(Api.RESPONSES, client, resource, method, accessor, route)


def _aliases(tracer: Tracer, resource: Node) -> Iterator[Node]:
    """The expressions that a member is taken from, and that hold `responses` and never another API's resource."""

    def is_alike(value: Value) -> bool:
        if isinstance(value, Node) and value.kind == "Attribute":
            return value.text == resource.text and _past_accessor(value)[0].text == "responses"
        return isinstance(value, Outside) and ".responses" in value.name and value.name.endswith(resource.text)

    if is_target(resource):
        return
    for use in tracer.uses(resource):
        is_opened = use.node.parent.kind == "Attribute" and not use.within
        if is_opened and all(is_alike(value) or constant(value) is None for value in tracer.origins(use.node)):
            yield use.node


def _old_sites(tracer: Tracer, module: Module) -> Iterator[Site]:
    """Their `client` is where the code names the class, which may then go by another name or be instantiated."""
    # The current SDK has a type of this name, so only a mention that means the old class is worth a trace.
    imported = module.imports_with(_OLD_CLASS)
    aliases = (alias for alias in imported if alias.kind == "ImportAlias" and alias["name"].text == _OLD_CLASS)
    mentions = (*module.attributes[_OLD_CLASS], *aliases)
    if not any(f"openai.{_OLD_CLASS}" in tracer.outside_names(node) for node in mentions):
        return
    for method in (*module.attributes["create"], *module.attributes["acreate"]):
        resource = method["value"]
        is_mocked = is_target(method) or method.parent.kind == "Attribute"
        if not is_mocked and (named := _old_class(tracer, resource)):
            # The client is made where the method is named, and at import its settings may still be missing.
            route, *others = _routes(tracer, method)
            is_in_time = method.text == "create" and frame_of(method).kind == "FunctionDef"
            is_followed = route is not None and not others and (route.call.contains(method) or is_in_time)
            yield Site(Api.OLD_CHAT, named, resource, method, route=route if is_followed else None)


def _old_class(tracer: Tracer, node: Node) -> Node | None:
    for value in tracer.origins(node):
        is_instance = isinstance(value, Node) and value.kind == "Call"
        named = value["func"] if isinstance(value, Node) and is_instance else node
        if "openai.ChatCompletion" in tracer.outside_names(named):
            return named
    return None
