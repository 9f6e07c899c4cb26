"""Tests that answer Chat Completions' HTTP requests, which no edit of ours can move."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.rule.calls import Requests
from migrator.rule.syntax import Module, Node

from .flow import tests_matching
from .patches import patches_in

_SERVERS = (
    "httpx_mock", "MockTransport", "BaseTransport", "AsyncBaseTransport", "aioresponses", "pook", "requests_mock",
    "httpretty", "mocket", "httpserver", "BaseHTTPRequestHandler", "openai_responses",
)  # fmt: skip
_CHAT_ON_THE_WIRE = re.compile(r"chat/completions|^chat\.completion(?:\.chunk)?$|^choices$")
_RECORDERS = ("vcr", "use_cassette", "default_cassette")
# Libraries and options with which a request that no route expects may go out.
_OPENINGS = (
    "httpretty", "mocket", "enable_network", "pass_through", "assert_all_mocked", "non_mocked_hosts", "should_mock",
    "record_mode", "record-mode", "vcr-record", "HTTPTransport",
)  # fmt: skip
_SENDERS = ("request", "_request", "post", "send", "handle_request", "handle_async_request")


def interceptions(requests: Requests, near: Node) -> Iterator[tuple[Node, str]]:
    tracer = requests.tracer
    sign = "|".join((*_SERVERS, "respx", r"responses\.", r"httpx|_base_client|[\"'.]_?(?:request|post|send)[\"']"))
    found = (module for word in ("chat/completions", "choices") for module in tests_matching(tracer, word, sign, near))
    for module in filter(_intercepts, dict.fromkeys(found)):
        for node in module.nodes:
            if node.kind.endswith("String") and any(map(_CHAT_ON_THE_WIRE.search, _texts(node))):
                yield node, "This test answers Chat Completions' HTTP requests itself."
    for module in tests_matching(tracer, "vcr", r"\bvcr\b", near):
        tracer.workspace.footprint.browsed.add(module.path.parent)
        if cassette := _chat_cassette(module):
            for node in (node for name in _RECORDERS for node in module.attributes[name]):
                yield node, f"This test replays Chat Completions from `{cassette}`."


def may_let_through(requests: Requests, near: Node) -> bool:
    workspace = requests.tracer.workspace
    in_tests = (tests_matching(requests.tracer, word, word, near) for word in _OPENINGS)
    modules = (module for name in _SENDERS for module in tests_matching(requests.tracer, name, rf"\.{name}\b", near))
    sends_on = any(map(_may_send_on, dict.fromkeys(modules)))
    return sends_on or any(in_tests) or any(map(workspace.project.texts_holding, _OPENINGS))


def _may_send_on(module: Module) -> bool:
    """Whether a fake may pass on the requests that it does not know, as with `real = httpx.Client.send`."""
    if any(node.is_in("Call", "func") for node in module.attributes["send"]) and _intercepts(module):
        return True
    patched = {patch.name for patch in patches_in(module)}.intersection(_SENDERS)
    return any(node.is_in("Assign", "value") for name in patched for node in module.attributes[name])


def _texts(literal: Node) -> list[str]:
    value = literal.constant
    if isinstance(value, bytes):
        return [value.decode(errors="replace")]
    return [value] if isinstance(value, str) else literal.strings


def _intercepts(module: Module) -> bool:
    """Whether a test module names a way to stand between the SDK and the network."""
    for node in module.nodes:
        if node.is_a("Name", "Attribute", "Param") and (node.text in _SERVERS or node.text.startswith("respx")):
            return True
        if node.dotted in ("responses.add", "responses.post", "responses.activate"):
            return True
    for patch in patches_in(module):
        names = {*patch.path.split("."), *(patch.owner.dotted.split(".") if patch.owner else ())}
        if patch.name.lstrip("_") in ("request", "post", "send") or names & {"httpx", "httpx2", "_base_client"}:
            return True
    return False


def _chat_cassette(module: Module) -> str:
    """The name of a recording that lies with the test, or in a folder that is named for them."""
    folder = module.path.parent
    for path in sorted({*folder.glob("**/*"), *folder.parent.glob("*cassettes/**/*")}):
        if path.suffix in (".yaml", ".yml", ".json"):
            try:
                if b"chat/completions" in path.read_bytes():
                    return path.name
            except OSError:
                return path.name
    return ""
