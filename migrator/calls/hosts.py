"""Where a client sends its requests."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatch
from typing import NamedTuple

from migrator.calls.clients import Client, Make, is_a_siblings
from migrator.evidence.files import HOLE, Shown
from migrator.evidence.values import shown_in_environment, shown_values
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.solver import remembered
from migrator.trace.tracer import Tracer

AZURE_HOSTS = (
    "*.openai.azure.com",
    "*.openai.azure.us",
    "*.services.ai.azure.com",
    "*.cognitiveservices.azure.com",
    "*.api.cognitive.microsoft.com",
)
V1_PATH = "/openai/v1/"
OPENAI_HOSTS = ("api.openai.com", "*.api.openai.com", *AZURE_HOSTS)
RETIRED_HOSTS = ("models.github.ai", "models.inference.ai.azure.com")  # GitHub Models never served Responses
_URL = re.compile(r"https?://(?:[^/]*@)?([^/?#\s]+)(.*)", re.IGNORECASE | re.DOTALL)
_PLACEHOLDER = re.compile(r"[<\[{][a-z]|\byour|xxx|\.\.\.|change[-_]?me|placeholder")
# What the SDK reads for an option that it is not given. Only the 0.x SDK reads OPENAI_API_BASE.
_VARIABLES = {
    "base_url": "OPENAI_BASE_URL",
    "api_base": "OPENAI_API_BASE",
    "azure_endpoint": "AZURE_OPENAI_ENDPOINT",
    "api_version": "OPENAI_API_VERSION",
    "api_type": "OPENAI_API_TYPE",
}


class Address(NamedTuple):
    shown: Shown
    host: str  # with its port; empty if unknown
    path: str

    @property
    def node(self) -> Node:
        return self.shown.node


def given_values(tracer: Tracer, client: Client, *keys: str) -> list[Shown]:
    """The values that the code gives an option."""
    nodes = (node for key in keys for node in client.options.get(key, []))
    return [shown for node in nodes for shown in _given_at(tracer, node, client.node)]


@remembered
def _given_at(tracer: Tracer, node: Node, client: Node) -> list[Shown]:
    own = (shown for shown in shown_values(tracer, node) if not is_a_siblings(tracer, shown.node, node))
    return [shown for shown in own if not _is_test_data(tracer, shown.node, client)]


def option_values(tracer: Tracer, client: Client, *keys: str) -> list[Shown]:
    """The same without None and, where the code may give none, with those that the SDK finds in the environment."""
    found = given_values(tracer, client, *keys)
    if not found or any(shown.value is None for shown in found):
        read = (key for key in keys if client.name == "openai" or key not in ("api_base", "api_type"))
        found += [shown for key in read for shown in shown_in_environment(tracer, _VARIABLES[key], client.node)]
    return [shown for shown in found if shown.value is not None]


def _is_test_data(tracer: Tracer, node: Node, client: Node) -> bool:
    """What a test passes says nothing of where the program runs."""
    return node.constant is not NOT_CONSTANT and tracer.in_tests(node) and not tracer.in_tests(client)


def is_azure(tracer: Tracer, client: Client) -> bool:
    """The module's own client is Azure's if its `api_type` says so or, without one, if it has an Azure endpoint."""
    if kinds := option_values(tracer, client, "api_type"):
        return any(str(kind.value).startswith("azure") for kind in kinds)
    return "Azure" in client.name or (client.name == "openai" and bool(option_values(tracer, client, "azure_endpoint")))


def is_plain(tracer: Tracer, client: Client) -> bool:
    """Whether a client is the SDK's, and nothing points it away from OpenAI's own server."""
    return client.make is Make.SDK and not (client.gap or is_azure(tracer, client) or addresses(tracer, client))


def addresses(tracer: Tracer, client: Client) -> list[Address]:
    """Each address that the client may be given. None means the SDK's default."""
    keys = ["base_url", "api_base"]
    if "Azure" in client.name:
        found = given_values(tracer, client, *keys) or option_values(tracer, client, "azure_endpoint")
    else:
        found = option_values(tracer, client, *keys)
        if is_azure(tracer, client):
            found += option_values(tracer, client, "azure_endpoint")
    every = (_address(shown) for shown in found if shown.value is not None)
    return [address for address in every if not _is_placeholder(address)]


def _address(shown: Shown) -> Address:
    text = shown.value if isinstance(shown.value, str) else HOLE
    url = _URL.match(text)
    if url is None:
        return Address(shown, "", text)
    host = re.sub(rf"^(?:[^.]*[{HOLE}<][^.]*)(?=\.)", "*", url[1].lower())
    # Before a stray `@` may stand a password, which no reason must show.
    return Address(shown, "" if HOLE in host or "@" in url[2] else host, url[2])


def _is_placeholder(address: Address) -> bool:
    """What a sample file has in place of an address."""
    if address.shown.path is None or is_among(address, AZURE_HOSTS):
        return False
    url = _URL.match(address.shown.value if isinstance(address.shown.value, str) else "")
    return bool(_PLACEHOLDER.search(url[1].lower())) if url else "/deployments/" not in address.path


def is_on_azure(address: Address) -> bool:
    """Of an address whose host is known only at run time, the path of the v1 endpoint tells."""
    return is_among(address, AZURE_HOSTS) if address.host else address.path.endswith(V1_PATH)


def is_among(address: Address, hosts: Iterable[str]) -> bool:
    names = (address.host, address.host.partition(":")[0])
    return any(fnmatch(name, host.lower()) for host in hosts for name in names if name)
