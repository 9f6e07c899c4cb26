"""What the code that uses an Azure client needs, once that is a plain client on the v1 endpoint."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.rule import HoldError
from migrator.rule.calls import Client, Make, call_entries, clients_of, may_be_set
from migrator.rule.edit import Edit, Imported, rename, replace
from migrator.rule.syntax import Module, Node, in_annotation, is_condition, is_target, none_test
from migrator.rule.trace import How, Tracer

from ..model import deployment_at, is_the_deployment

PROVIDER = "azure_ad_token_provider"
# The options that mean the same to both clients.
SHARED_OPTIONS = (
    "timeout",
    "max_retries",
    "default_headers",
    "default_query",
    "http_client",
    "organization",
    "project",
)
# Audio, images and assistants are on the v1 endpoint only as a preview, or not at all.
_ON_V1 = ("chat", "embeddings", "responses", "files", "vector_stores", "models", "close", "is_closed")
_BY_DEPLOYMENT = ("chat", "embeddings")
_ACCESSORS = ("beta", "with_raw_response", "with_streaming_response")


def edits_for_uses(tracer: Tracer, client: Client) -> Iterator[Edit]:
    """Raises `HoldError` for a use that cannot move."""
    places = _places(tracer, client.node)
    modules = list(dict.fromkeys(node.module for node in places))
    _refuse_patches(tracer, client, modules)
    for node in places:
        if node.is_in("Attribute", "value") and not _is_copied(node):
            yield from _edits_for_member(tracer, client, node)
    for module in modules:
        yield from _retyped(tracer, client, module, places)


def as_plain_class(tracer: Tracer, mention: Node, client: Client) -> Edit:
    name = client.name.replace("Azure", "")
    if mention.kind == "Attribute" and tracer.outside_names(mention["value"]) == ["openai"]:
        return rename(mention, name)
    return replace(mention, Imported("openai", name))


def _places(tracer: Tracer, built: Node) -> list[Node]:
    """Each expression that may be the client, a copy of it, or a container that holds one."""
    starts, places = [built], [built]
    for start in starts:
        for use in tracer.uses(start):
            node, further = use.node, []
            if use.how is How.LOST and node.kind == "Attribute" and is_target(node) and not use.within:
                further = _reads_by_name(tracer, node)
            elif use.escapes:
                raise HoldError(node, f"not all of its uses can be seen, as {use.why}")
            elif _is_copied(node) and not use.within:
                further = [node.parent.parent]
            elif use.how is How.USED and not _is_understood(node, is_inside=bool(use.within)):
                raise HoldError(node, "it goes to code that may expect Azure's own client")
            starts += [other for other in further if other not in starts]
            places.append(node)
    return list(dict.fromkeys(places))


def _is_understood(node: Node, *, is_inside: bool) -> bool:
    is_tested = is_condition(node) or none_test(node) is not None
    is_read = node.is_in("Attribute", "value") or (is_inside and node.is_in("Subscript", "value"))
    return is_tested or is_read or node.parent.is_a("Expr", "WithItem")


def _is_copied(node: Node) -> bool:
    call = node.parent.parent
    is_copy = node.is_in("Attribute", "value") and node.parent.role == "func" and call.calls("with_options", "copy")
    return is_copy and all(argument.text in SHARED_OPTIONS for argument in call.all("args"))


def _reads_by_name(tracer: Tracer, store: Node) -> list[Node]:
    """Where an attribute of an object that we cannot trace, such as a web framework's state, may be read."""
    modules = tracer.workspace.readable(tracer.workspace.holding(store.text, store.module.path))
    if modules is None:
        raise HoldError(store, "it may be used in more files than we follow, or in one that does not parse")
    for module in modules:
        names = (node for node in module.nodes_near(f"[\"']{store.text}") if node.string == store.text)
        if not all(name.parent.kind == "Comparison" or name.parent.parent.calls("hasattr") for name in names):
            raise HoldError(store, f"`{store.text}` may be read by name in {module.path.name}")
    return [node for module in modules for node in module.attributes[store.text] if not is_target(node)]


def _refuse_patches(tracer: Tracer, client: Client, reached: list[Module]) -> None:
    """A test that replaces Azure's class would reach the network through the plain one."""
    workspace = tracer.workspace
    paths = [path for path in workspace.holding(client.name, client.node.module.path) if workspace.layout.is_test(path)]
    for module in [*reached, *workspace.modules(paths)]:
        for node in module.nodes_near(client.name):
            is_named = node.kind == "SimpleString" and (node.string or "").rpartition(".")[2] == client.name
            if is_named or (node.kind == "Attribute" and node.text == client.name and is_target(node)):
                raise HoldError(node, f"`{client.name}` is patched or looked up by name")


def _edits_for_member(tracer: Tracer, client: Client, owner: Node) -> Iterator[Edit]:
    method, names = owner, []
    while method.is_in("Attribute", "value"):
        method = method.parent
        names.append(method.text)
    member = next((name for name in names if name not in _ACCESSORS), names[0])
    rivals = [other for other in clients_of(tracer, owner) if other.node is not client.node]
    is_only_sdk_client = all(other.make is not Make.SDK for other in rivals)
    if member == f"_{PROVIDER}" and client.node.keyword(PROVIDER) and none_test(method) and is_only_sdk_client:
        yield rename(method, "_api_key_provider")  # how a test tells that no key is in use
        return
    if member not in _ON_V1:
        raise HoldError(owner.parent, f"`{member}` may not work the same on the v1 endpoint")
    entries = call_entries(tracer, method.parent) if method.is_in("Call", "func") else None
    if member == "chat" and (entries is None or entries.gaps or entries.named("extra_body")):
        _refuse_data_sources(tracer, method)
    deployment = client.node.keyword("azure_deployment")
    if member not in _BY_DEPLOYMENT or deployment is None or not may_be_set(tracer, deployment):
        return
    reason = "`model` may name another deployment than `azure_deployment`"
    if entries is None or not entries.named("model"):
        raise HoldError(method, reason)
    is_alone = all(other.make is Make.FAKE for other in rivals)
    for entry in entries.named("model"):
        if not is_the_deployment(tracer, deployment, entry.value):
            name = deployment_at(tracer, deployment, entry.value) if is_alone and entry.box is None else None
            if name is None:
                raise HoldError(entry.holder, reason)
            yield replace(entry.value, name)


def _refuse_data_sources(tracer: Tracer, method: Node) -> None:
    workspace = tracer.workspace
    for module in workspace.modules(workspace.holding("data_sources", method.module.path)):
        if any("data_sources" in (node.text, node.string) for node in module.nodes_near("data_sources")):
            raise HoldError(method, "a call may send `data_sources`, which needs a dated version")


def _retyped(tracer: Tracer, client: Client, module: Module, places: list[Node]) -> Iterator[Edit]:
    """Azure's class derives from the plain one, so the new annotation still fits any other client that gets there."""
    own = [node for node in places if node.module is module]
    names = {node.text for node in own if node.is_a("Name", "Attribute", "Param")}
    returning = {node.enclosing("FunctionDef") for node in own if node.parent.is_a("Return", "Yield")}
    for mention in (node for node in module.root.walk() if node.is_a("Name", "Attribute") and in_annotation(node)):
        holder = mention.enclosing("Param", "FunctionDef") if mention.statement.kind == "FunctionDef" else None
        holder = holder or mention.statement.get("target")
        if holder is None or not (holder in returning or (holder.kind != "FunctionDef" and holder.text in names)):
            continue
        annotation = next(node for node in (mention, *mention.ancestors()) if not in_annotation(node.parent))
        is_azure = any(name.endswith(f".{client.name}") for name in tracer.outside_names(mention))
        if is_azure and not annotation.mentions(client.name.replace("Azure", "")):
            yield as_plain_class(tracer, mention, client)
