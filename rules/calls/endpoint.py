import re
from collections.abc import Iterator

from msgspec.structs import replace

from migrator.adapters.runtime.mapping import CHAT_ONLY_HOSTS, FIRST_AZURE_VERSION
from migrator.api.clients import Client, Make
from migrator.api.entries import is_absent
from migrator.api.hosts import OPENAI_HOSTS, addresses, is_among, is_test_data
from migrator.index.tree import Node
from migrator.rule import Example, Hold, Request, Rule, Steps
from migrator.trace.values import constant, node_of

from .chat_only_host import chat_only_address

rule = Rule(
    "RM102",
    "endpoint",
    "The client's server may not serve Responses",
    """
    Many servers copy Chat Completions and have no Responses route. A call moves when its client is plainly
    OpenAI's, or Azure's with an `api_version` of 2025-03-01-preview or later. So does one on your own subclass of
    either, unless that changes how requests are sent.

    Any other or unknown address holds the call until you vouch for it, with `--assume-responses` or the
    `responses-hosts` setting. Evidence against wins over both: an old Azure version, even as a fallback, a host
    in `chat-hosts`, or another vendor's client behind the same variable. Where only some of several clients have
    an old version or a built-in Chat-only host, `--bridge` can move the call, and leaves those clients on Chat.
    """,
    Example(
        """
        relay = OpenAI(base_url="https://relay.example.com/v1")
        relay.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
    ),
)

_VOUCH = "If it serves Responses, pass --assume-responses."
_OTHER_VENDORS_MODELS = re.compile(r"claude|gemini|gemma|llama|deepseek|mi[sx]tral|qwen|grok|glm-|/", re.IGNORECASE)


@rule.checks_call
def serves_responses(request: Request) -> Steps:
    if chat_only_address(request):
        return
    real = [client for client in request.clients if client.make in (Make.SDK, Make.UNKNOWN)]
    evidence = [list(_evidence_against(request, client)) for client in real]
    for hold in (hold for found in evidence for hold in found):
        # Where another client has nothing against it, the bridge can tell them apart at run time.
        yield replace(hold, can_bridge=hold.can_bridge and not all(evidence))
    for client in request.clients:
        if client.make is Make.LOOK_ALIKE:
            yield Hold(client.node, "The client may also be this look-alike.", "Give OpenAI's client its own call.")
    if not request.settings.assume_responses:
        for client in request.clients:
            if client.make is Make.UNKNOWN:
                yield Hold(client.node, f"The client's origin is unknown: {client.name}.", _VOUCH)
            elif client.make is Make.SDK:
                yield from _doubts(request, client)


def _is_azure(request: Request, client: Client) -> bool:
    kinds = [kind for node in client.options.get("api_type", []) for kind in request.tracer.constants(node)]
    return "Azure" in client.name or any(str(kind).startswith("azure") for kind in kinds)


def _versions(request: Request, client: Client) -> list[tuple[Node, object]]:
    given = ((node, value) for node in client.options.get("api_version", []) for value in request.tracer.origins(node))
    found = ((node_of(value) or node, constant(value)) for node, value in given if not is_absent(value))
    return [(node, version) for node, version in found if not is_test_data(request.tracer, node, client)]


def _evidence_against(request: Request, client: Client) -> Iterator[Hold]:
    for node, version in _versions(request, client):
        if isinstance(version, str) and re.match(r"\d{4}-", version) and version < FIRST_AZURE_VERSION:
            reason = f"Azure's version {version} has no Responses API."
            yield Hold(node, reason, "Use 2025-03-01-preview or later.", can_bridge=True)
    for address in addresses(request.tracer, client):
        if is_among(address, request.settings.chat_hosts):
            reason = f"The client may point at {address.host}, which serves only Chat Completions."
            yield Hold(
                address.node, reason, "Give OpenAI's client its own call.", can_bridge=address.host in CHAT_ONLY_HOSTS
            )
        elif "/deployments/" in address.path:
            yield Hold(address.node, "Azure serves no Responses under a deployment's path.", "Use `/openai/v1/`.")


def _doubts(request: Request, client: Client) -> Steps:
    if client.gap:
        yield Hold(client.gap.node, f"The client's address is unknown: {client.gap.why}.", _VOUCH)
    if providers := client.options.get("provider") or ([client.node] if "Bedrock" in client.name else []):
        yield Hold(providers[0], "This provider serves Responses only for some models.", _VOUCH)
    if _is_azure(request, client):
        versions = _versions(request, client) or [(client.node, None)]
        for node in (node for node, version in versions if not isinstance(version, str)):
            way_forward = "If it is 2025-03-01-preview or later, pass --assume-responses."
            yield Hold(node, "The Azure API version is unknown.", way_forward)
        return
    for node in client.options.get("api_type", []):
        if request.tracer.only_constant(node) not in ("openai", "open_ai", None):
            yield Hold(node, "The kind of server is unknown.", _VOUCH)
    found = addresses(request.tracer, client)
    for address in found:
        if not address.host:
            yield Hold(address.node, "The client's address is known only at run time.", _VOUCH)
        elif not is_among(address, (*OPENAI_HOSTS, *request.settings.responses_hosts)):
            way_forward = "If it serves Responses, add it to `responses-hosts` or pass --assume-responses."
            yield Hold(address.node, f"The client points at {address.host}.", way_forward)
    for entry in request.entries.named("model") if not found else ():
        models = (model for model in request.tracer.constants(entry.value) if isinstance(model, str))
        for model in filter(_OTHER_VENDORS_MODELS.search, models):
            yield Hold(entry.holder, f"`{model}` suggests that the environment points the client elsewhere.", _VOUCH)
