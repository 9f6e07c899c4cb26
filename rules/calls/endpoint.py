import re
from collections.abc import Iterator

from migrator.rule import Example, Hold, Option, Request, Rule, Steps
from migrator.rule.calls import (
    AZURE_HOSTS,
    OPENAI_HOSTS,
    RETIRED_HOSTS,
    Client,
    Make,
    addresses,
    dict_entries,
    is_among,
    is_azure,
    is_on_azure,
    may_wrap_the_sdk,
    option_values,
)
from migrator.rule.spec import CHAT_ONLY_HOSTS
from migrator.rule.syntax import Node
from migrator.rule.trace import Shown, shown_values

from .azure_v1 import is_old, is_upgraded, unknown_versions, with_upgrade
from .chat_only_host import chat_only_address

rule = Rule(
    "RM102",
    "endpoint",
    "The client's server may not serve Responses",
    """
    Many servers copy Chat Completions and have no Responses route. A call moves when its client is plainly
    OpenAI's, or Azure's with an `api_version` of 2025-03-01-preview or later. So does one on your own subclass of
    either, unless that changes how requests are sent. `--upgrade-azure` [moves an older Azure client](azure-v1.md).

    Any other or unknown address holds the call until you vouch for it, with `--assume-responses` or the
    `responses-hosts` setting. That goes for a gateway in `azure_endpoint` too, and for an address that only the
    project's [settings files](../migrating.md) show.

    Evidence against wins over `--assume-responses`: an old Azure version, even as a fallback, an address that names
    a deployment or Chat's route, a host in `chat-hosts`, or another vendor's client behind the same variable. So does
    another vendor's model on Azure, until `responses-hosts` names your Azure host. Where only some runs get an old
    version, a built-in Chat-only host or another vendor's client, `--bridge` can move the call. It leaves such a client
    on Chat at run time.
    """,
    Example(
        """
        relay = OpenAI(base_url="https://relay.example.com/v1")
        relay.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
    ),
)

_OWN_CALL = "Give OpenAI's client its own call."
_OTHER_VENDORS = r"claude|gemini|gemma|llama|deepseek|mi[sx]tral|ministral|qwen|grok|glm-|kimi|cohere|\bphi-?\d"


@rule.checks_call
def serves_responses(request: Request) -> Steps:
    if chat_only_address(request):
        return
    real = [client for client in request.clients if client.make in (Make.SDK, Make.UNKNOWN)]
    has_free_client = not all(any(_evidence_against(request, client)) for client in real)
    for client in real:
        yield from _evidence_against(request, client, has_free_client=has_free_client)
    yield from _evidence_against_all(request, real)
    for client in request.clients:
        if client.make is Make.LOOK_ALIKE:
            can_bridge = not may_wrap_the_sdk(request.tracer, client)
            yield Hold(client.node, "The client may also be this look-alike.", _OWN_CALL, can_bridge)
    if not request.settings.assume_responses:
        for client in request.clients:
            if client.make is Make.UNKNOWN:
                yield _doubt(client.node, f"The client's origin is unknown: {client.name}.")
            elif client.make is Make.SDK:
                yield from _doubts(request, client)


def _evidence_against(request: Request, client: Client, *, has_free_client: bool = False) -> Iterator[Hold]:
    """The bridge decides at run time, which helps where another client or another settings file may be in use."""
    tracer = request.tracer
    has_version = is_azure(tracer, client) or "api_version" in client.options
    versions = option_values(tracer, client, "api_version") if has_version and not is_upgraded(request, client) else []
    queries = [entry.value for entry in request.entries.named("extra_query")]
    for query in (*client.options.get("default_query", []), *queries):
        for entry in dict_entries(tracer, tracer.origins(query), query).named("api-version"):
            versions += shown_values(tracer, entry.value)
    for version in versions:
        if is_old(version):
            reason = f"Azure's version {version.value}{version.source} has no Responses API."
            may_be_newer = has_free_client or bool(version.path) or not all(map(is_old, versions))
            hold = Hold(version.node, reason, "Use 2025-03-01-preview or later.", can_bridge=may_be_newer)
            yield with_upgrade(request, client, hold)
    for address in addresses(tracer, client):
        node, source = address.node, address.shown.source
        if is_among(address, request.settings.chat_hosts):
            reason = f"The client may point at {address.host}{source}, which serves only Chat Completions."
            yield Hold(node, reason, _OWN_CALL, can_bridge=address.host in CHAT_ONLY_HOSTS)
        elif "/deployments/" in address.path:
            way_forward = "End the address at the host for Azure's client, or in `/openai/v1/` for the plain one."
            yield Hold(node, f"Azure serves no Responses under a deployment's path{source}.", way_forward)
        elif "/chat/completions" in address.path:
            yield Hold(node, f"The client's address{source} names Chat's own route.", "End it before that route.")
        elif is_among(address, AZURE_HOSTS) and address.path.rstrip("/") == "/models":
            yield Hold(node, f"Azure serves no Responses under `/models`{source}.", "Use `/openai/v1/`.")


def _evidence_against_all(request: Request, clients: list[Client]) -> Iterator[Hold]:
    """What counts only if the call has no other server to go to."""
    tracer = request.tracer
    each = [addresses(tracer, client) for client in clients]
    known = [address for own in each for address in own if address.host]
    # Beside others, a retired host is a branch that is dead on Chat too.
    if all(each) and known and all(is_among(address, RETIRED_HOSTS) for own in each for address in own if address.host):
        reason = f"{known[0].host}{known[0].shown.source} has no Responses API, and is retired."
        yield Hold(known[0].node, reason, "Point the client at another server.")
    on_azure = (
        is_azure(tracer, client) or (own and all(is_on_azure(address) for address in own))
        for client, own in zip(clients, each, strict=True)
    )
    is_vouched_for = any("azure" in host or "microsoft" in host for host in request.settings.responses_hosts)
    if clients and all(on_azure) and not is_vouched_for:
        deployments = [node for client in clients for node in client.options.get("azure_deployment", [])]
        for model in _models(request, deployments or _model_nodes(request), _OTHER_VENDORS):
            reason = f"{model.named('The model')} is not OpenAI's, and Azure serves few others on Responses."
            yield Hold(model.node, reason, "If it serves this one, add your Azure host to `responses-hosts`.")


def _doubts(request: Request, client: Client) -> Steps:
    tracer, on_azure = request.tracer, is_azure(request.tracer, client)
    if client.gap:
        yield _doubt(client.gap.node, f"The client's address is unknown: {client.gap.why}.")
    if providers := client.options.get("provider") or ([client.node] if "Bedrock" in client.name else []):
        yield _doubt(providers[0], "This provider serves Responses only for some models.")
    if on_azure:
        for version in unknown_versions(tracer, client):
            if not is_upgraded(request, client):
                way_forward = "If it is 2025-03-01-preview or later, pass --assume-responses."
                hold = _doubt(version.node, "The Azure API version is unknown.", way_forward)
                yield with_upgrade(request, client, hold)
    else:
        for kind in option_values(tracer, client, "api_type"):
            if kind.value not in ("openai", "open_ai"):
                yield _doubt(kind.node, f"The kind of server{kind.source} is unknown.")
    found = addresses(tracer, client)
    known_hosts = *OPENAI_HOSTS, *request.settings.responses_hosts, *request.settings.chat_hosts
    # A host that the project shows says more than one that it does not, so it comes first.
    for address in sorted(found, key=lambda address: not address.host):
        source = address.shown.source
        if not address.host and not on_azure and not (request.settings.upgrade_azure and is_on_azure(address)):
            yield _doubt(address.node, f"The client's address{source} is known only at run time.")
        elif address.host and not is_among(address, known_hosts):
            way_forward = "If it serves Responses, add it to `responses-hosts` or pass --assume-responses."
            yield _doubt(address.node, f"The client points at {address.host}{source}.", way_forward)
    if found or on_azure:
        return
    for entry in request.entries.named("model"):
        for model in _models(request, [entry.value], f"{_OTHER_VENDORS}|/"):
            reason = f"{model.named('The model')} suggests that the environment points the client elsewhere."
            yield _doubt(entry.holder, reason)


def _doubt(node: Node, reason: str, way_forward: str = "If it serves Responses, pass --assume-responses.") -> Hold:
    return Hold(node, reason, way_forward, option=Option.ASSUME_RESPONSES)


def _model_nodes(request: Request) -> list[Node]:
    return [entry.value for entry in request.entries.named("model", "engine", "deployment_id")]


def _models(request: Request, nodes: list[Node], pattern: str) -> Iterator[Shown]:
    for model in (model for node in nodes for model in shown_values(request.tracer, node)):
        if isinstance(model.value, str) and re.search(pattern, model.value, re.IGNORECASE):
            yield model
