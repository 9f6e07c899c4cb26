"""Which clients an expression may be, and how each was set up."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct, field
from msgspec.structs import replace

from migrator.calls.client_options import OPTIONS, assigned_options
from migrator.calls.entries import call_entries
from migrator.calls.subclasses import changes_requests, copies_of, members_of, setups_of
from migrator.model.settings import Settings
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.classes import family, lineage, outside_bases
from migrator.trace.functions import opaque_decorator
from migrator.trace.records import describes_a_field
from migrator.trace.tracer import Tracer
from migrator.trace.values import Box, Instance, Outside, Package, Unknown, Value, constant, node_of

_SDK_CLASS = re.compile(r"openai\.(?:[\w.]+\.)?((?:Async)?(?:(?:Azure|Bedrock)?OpenAI|Client))$")
_MOCK_CLASS = re.compile(r"(?:unittest\.)?mock\.|types\.SimpleNamespace$")
_OTHER_SDKS = {
    "ai21", "aisuite", "cerebras", "fireworks", "g4f", "groq", "huggingface_hub", "instructor", "litellm",
    "llama_api_client", "portkey_ai", "sambanova", "together", "volcenginesdkarkruntime", "writerai", "zai", "zhipuai",
}  # fmt: skip
# These clients are built on the SDK's, but put their own `chat` and `responses` in its place.
_SDK_SUBCLASSES = "posthog.ai.openai."
# These have no `chat.completions`, so where a variable may be one of them, this call is in another branch.
_WITHOUT_CHAT = ("anthropic", "boto3", "cohere", "google", "mistralai", "ollama", "vertexai")


class Make(Enum):
    SDK = auto()
    LOOK_ALIKE = auto()
    FAKE = auto()  # a test's stand-in
    UNKNOWN = auto()


class Client(Struct, frozen=True):
    make: Make
    node: Node  # where it is built, or where we lose it
    # The SDK's class, or `openai` for the module. A look-alike's package. For an unknown client, why it is unknown.
    name: str = ""
    options: dict[str, list[Node]] = field(default_factory=dict)  # what may be given for those in `OPTIONS`
    gap: Unknown | None = None  # where other options may come from


def telltales(settings: Settings) -> list[str]:
    """Words of a file that may hand a call some client that it must not be migrated for."""
    imports = [f"{word} {package}" for package in sorted(_OTHER_SDKS) for word in ("import", "from")]
    return [*imports, *settings.chat_hosts, "/deployments/", "api_version"]


def clients_of(tracer: Tracer, node: Node) -> list[Client]:
    found = [client for client in _clients(tracer, node, set()) if not is_a_siblings(tracer, client.node, node)]
    found = [client for client in found if client.name not in _WITHOUT_CHAT] or found
    if found and all(client.make is Make.FAKE for client in found) and not tracer.in_tests(node):
        found.append(Client(Make.UNKNOWN, node, "only tests pass one"))
    if all(client.make is Make.UNKNOWN for client in found) and _imports_only_other_sdks(node):
        return [replace(client, make=Make.LOOK_ALIKE) for client in found]
    return found or [Client(Make.UNKNOWN, node, "we cannot tell where it comes from")]


def may_wrap_the_sdk(tracer: Tracer, look_alike: Client) -> bool:
    """Whether its `responses` may be the SDK's own, which would get round what its `chat` does."""
    cls = look_alike.node
    if cls.kind != "ClassDef":
        return look_alike.name not in _OTHER_SDKS or look_alike.name == "instructor"
    members = members_of(family(tracer, Instance(cls, exact=False)))
    may_have_more = any(outside_bases(tracer, cls)) or cls.mentions("setattr", "__dict__")
    return may_have_more or not members.isdisjoint(("responses", "__getattr__", "__getattribute__"))


def is_a_siblings(tracer: Tracer, made: Node, asked: Node) -> bool:
    """A base class that keeps `self.client = self.make_client()` seems to give each subclass all their values."""
    asker, maker = asked.enclosing("ClassDef"), made.enclosing("ClassDef")
    if not (asker and maker and asked.mentions("self")) or maker in lineage(tracer, asker):
        return False
    is_related = not set(lineage(tracer, asker)).isdisjoint(lineage(tracer, maker))
    return is_related and maker not in family(tracer, Instance(asker, exact=False))


def _clients(tracer: Tracer, node: Node, seen: set[Value]) -> Iterator[Client]:
    for value in tracer.origins(node):
        if value not in seen and constant(value) is NOT_CONSTANT and not isinstance(value, Box):
            seen.add(value)
            yield from _clients_from(tracer, value, node, seen)


def _clients_from(tracer: Tracer, value: Value, asked: Node, seen: set[Value]) -> Iterator[Client]:
    node = node_of(value) or asked
    if isinstance(value, Outside):
        if value.name in ("openai", "openai.chat", "openai.ChatCompletion"):
            yield Client(Make.SDK, asked, "openai", assigned_options(tracer, value, asked))
        else:
            handed = (read for read in asked.module.names[value.name] if read.role == "value")
            yield _foreign(value.name, next((read for read in handed if read.parent.kind != "Attribute"), asked))
            yield from _stored_under(tracer, asked, value.name.rpartition(".")[2], seen)
    elif isinstance(value, Instance):
        yield from _instance(tracer, value)
    elif isinstance(value, Package) or (node.kind == "ClassDef" and node is value):
        yield _home_made(tracer, node)
    elif isinstance(value, Unknown):
        yield from _by_annotation(tracer, value)
    elif node.kind == "Call" and node is value:
        yield from _built(tracer, node, seen)
    elif node.kind == "Attribute" and node.text == "chat":
        yield from _clients(tracer, node["value"], seen)
    else:
        yield Client(Make.UNKNOWN, node, "it comes from code that we cannot read")
        if node.kind == "Attribute":
            yield from _stored_under(tracer, node, node.text, seen)


def _instance(tracer: Tracer, instance: Instance) -> Iterator[Client]:
    cls = instance.cls
    bases = [base.name if isinstance(base, Outside) else "" for base in outside_bases(tracer, cls)]
    sdk = next(filter(None, map(_SDK_CLASS.match, bases)), None)
    classes = family(tracer, instance) if sdk else []
    members = members_of(classes)
    if sdk is None or "chat" in members:
        yield _home_made(tracer, cls)
        return
    if "responses" in members:
        yield Client(Make.LOOK_ALIKE, cls)
    is_decorated = any(opaque_decorator(tracer, member) for member in classes)
    if len(bases) > 1 or is_decorated or changes_requests(members):
        yield Client(Make.UNKNOWN, cls, "it is a subclass that may change how the SDK sends a request")
    client = Client(Make.SDK, cls, sdk[1], assigned_options(tracer, instance, cls))
    for setup in [*setups_of(tracer, classes), *(() if instance.exact else copies_of(tracer, instance))]:
        client = replace(client, gap=setup) if isinstance(setup, Unknown) else _configured(tracer, client, setup)
    yield client


def _home_made(tracer: Tracer, node: Node) -> Client:
    return Client(Make.FAKE if tracer.in_tests(node) else Make.LOOK_ALIKE, node)


def _foreign(name: str, node: Node) -> Client:
    if (package := name.partition(".")[0]) in _OTHER_SDKS:
        return Client(Make.LOOK_ALIKE, node, package)
    return Client(Make.UNKNOWN, node, f"it comes from `{name}`")


def _built(tracer: Tracer, call: Node, seen: set[Value]) -> Iterator[Client]:
    function = call.keyword("default_factory") or call["func"]
    for maker in tracer.origins(function):
        if isinstance(maker, Outside) and describes_a_field(maker.name):
            default = call.keyword("default") or next(iter(call.positional), None)
            if default and default.kind != "Ellipsis":
                yield from _clients(tracer, default, seen)
        elif isinstance(maker, Outside) and (sdk := _SDK_CLASS.match(maker.name)):
            yield _configured(tracer, Client(Make.SDK, call, sdk[1], assigned_options(tracer, call, call)), call)
            if _is_patched_in_place(tracer, call):
                yield Client(Make.LOOK_ALIKE, call)
        elif isinstance(maker, Node) and (sdk := _partial_class(tracer, maker)):
            client = Client(Make.SDK, call, sdk[1], assigned_options(tracer, call, call))
            yield _configured(tracer, _configured(tracer, client, maker, skipped=1), call)
        elif isinstance(maker, Outside) and _MOCK_CLASS.match(maker.name):
            yield _home_made(tracer, call)
        elif isinstance(maker, Outside) and not maker.name.startswith("openai."):
            package, _, rest = maker.name.partition(".")
            is_other = rest.rpartition(".")[2][:1].isupper() and not maker.name.startswith(_SDK_SUBCLASSES)
            yield Client(Make.LOOK_ALIKE, call, package) if is_other else _foreign(maker.name, call)
        elif function.kind == "Attribute" and function.text in ("with_options", "copy"):
            yield from (_configured(tracer, client, call) for client in _clients(tracer, function["value"], seen))
        elif constant(maker) is not None:
            yield Client(Make.UNKNOWN, call, "it comes from code that we cannot read")


def _partial_class(tracer: Tracer, maker: Node) -> re.Match[str] | None:
    if not maker.positional or "functools.partial" not in tracer.outside_names(maker["func"]):
        return None
    return next(filter(None, map(_SDK_CLASS.match, tracer.outside_names(maker.positional[0]))), None)


def _configured(tracer: Tracer, client: Client, call: Node, skipped: int = 0) -> Client:
    entries = call_entries(tracer, call, skipped=skipped)
    options = {key: list(nodes) for key, nodes in client.options.items()}
    for entry in entries.named(*OPTIONS):
        options.setdefault(entry.key, []).append(entry.value)
    return replace(client, options=options, gap=client.gap or next(iter(entries.gaps), None))


def _is_patched_in_place(tracer: Tracer, call: Node) -> bool:
    if not tracer.workspace.matching("instructor", r"patch\b", call.module.path):
        return False
    calls = (use.node.parent.parent for use in tracer.uses(call) if use.node.parent.is_in("Call", "args"))
    names = (name for found in calls for name in tracer.outside_names(found["func"]))
    return any(name in ("instructor.patch", "instructor.apatch") for name in names)


def _by_annotation(tracer: Tracer, unknown: Unknown) -> Iterator[Client]:
    node = unknown.node
    annotations = variable_of(node).annotations if node.is_a("Param", "Name") else []
    written = (part for annotation in annotations for part in annotation.walk() if part.is_a("Name", "Attribute"))
    names = [name for part in written for name in tracer.outside_names(part)]
    sdk = [found[1] for name in names if (found := _SDK_CLASS.match(name))]
    foreign = sorted(_OTHER_SDKS.intersection(name.partition(".")[0] for name in names))
    yield from (Client(Make.LOOK_ALIKE, node, package) for package in foreign)
    if sdk or not foreign:
        yield Client(Make.UNKNOWN, node, unknown.why)


def _stored_under(tracer: Tracer, near: Node, name: str, seen: set[Value]) -> Iterator[Client]:
    """What the project stores under a name on objects that we cannot trace, such as a web framework's state."""
    workspace = tracer.workspace
    paths = workspace.matching(name, rf"\.{name}\b(?<!\bself\.{name})\s*=(?!=)", near.module.path)
    for module in workspace.readable(paths) or ():
        for store in filter(is_target, module.attributes[name]):
            if store["value"].dotted != "self":
                yield from _clients(tracer, store, seen)


def _imports_only_other_sdks(node: Node) -> bool:
    statements = {alias: alias.parent.get("module") or alias.get("name") for alias in node.module.imports}
    packages = {name.dotted.partition(".")[0] for name in statements.values() if name}
    return "openai" not in packages and not packages.isdisjoint(_OTHER_SDKS)
