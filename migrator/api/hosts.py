"""Where a client sends its requests."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from typing import NamedTuple

from migrator.api.clients import Client, is_a_siblings
from migrator.api.entries import is_absent
from migrator.index.module import Module
from migrator.index.tree import NOT_CONSTANT, Node
from migrator.source import SourceError
from migrator.trace.solver import query
from migrator.trace.tracer import Tracer
from migrator.trace.values import Value, node_of

OPENAI_HOSTS = ("api.openai.com", "*.api.openai.com", "*.openai.azure.com")
_HOLE = "\0"  # stands for text that is known only at run time
_DOTENV_URL = re.compile(r"""(?m)^\ufeff?(?:export +)?OPENAI_BASE_URL *= *["']?([^\s"']+)""")
_URL = re.compile(r"https?://(?:[^/@]*@)?([^/?#]+)(.*)", re.IGNORECASE | re.DOTALL)


class Address(NamedTuple):
    node: Node
    host: str  # with its port; empty if unknown
    path: str


def addresses(tracer: Tracer, client: Client) -> list[Address]:
    """Each address that the client may be given. None means the SDK's default."""
    given = [*client.options.get("base_url", []), *client.options.get("api_base", [])]
    found = [] if given or "Azure" in client.name else _from_dotenv(tracer, client)
    for node in given:
        for value in (value for value in tracer.origins(node) if not is_absent(value)):
            made = node_of(value) or node
            if is_a_siblings(tracer, made, node) or is_test_data(tracer, made, client):
                continue
            text = _spelled(tracer, value, 0)
            url = _URL.match(text)
            host = re.sub(rf"^{_HOLE}(?=\.)", "*", url[1].lower()) if url else _HOLE
            found.append(Address(node_of(value) or node, "" if _HOLE in host else host, url[2] if url else text))
    return found


def _from_dotenv(tracer: Tracer, client: Client) -> list[Address]:
    """The SDK's own variable, in the nearest `.env` file."""
    urls = (_URL.match(text) for text in _dotenv_url(tracer, client.node.module))
    return [Address(client.node, url[1].lower(), url[2]) for url in urls if url]


@query
def _dotenv_url(tracer: Tracer, module: Module) -> list[str]:
    project = tracer.workspace.project
    for folder in module.path.parents:
        if folder.is_relative_to(project.root) and project.probe(folder / ".env"):
            with contextlib.suppress(SourceError):
                return _DOTENV_URL.findall(project.read(folder / ".env").decode(errors="replace"))[:1]
    return []


def is_test_data(tracer: Tracer, node: Node, client: Client) -> bool:
    """What a test passes says nothing of where the program runs."""
    is_test = tracer.workspace.layout.is_test
    return node.constant is not NOT_CONSTANT and is_test(node.module.path) and not is_test(client.node.module.path)


def is_among(address: Address, hosts: Iterable[str]) -> bool:
    names = (address.host, address.host.partition(":")[0])
    return any(fnmatch(name, host.lower()) for host in hosts for name in names if name)


def _spelled(tracer: Tracer, value: Value, depth: int) -> str:
    def part(node: Node) -> str:
        first, *others = tracer.origins(node)
        return _HOLE if others else _spelled(tracer, first, depth + 1)

    if not isinstance(value, Node) or depth > 8:
        return _HOLE
    if value.string is not None:
        return value.string
    if value.kind == "ConcatenatedString" or (value.kind == "BinaryOperation" and value.text == "Add"):
        return part(value["left"]) + part(value["right"])
    if value.kind != "FormattedString":
        return _HOLE
    source, text, cursor = value.module.source.text, "", value.start + len(value.text)
    for hole in value.children:
        text += source[cursor : hole.start] + part(hole["expression"])
        cursor = hole.end
    return (text + source[cursor : value.end]).rstrip("\"'")
