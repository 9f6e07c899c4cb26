"""Tests that answer Chat Completions' HTTP requests, which no edit of ours can move."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api.request import Requests
from migrator.index.module import Module
from migrator.index.tree import Node
from migrator.mocks.flow import tests_matching

_INTERCEPTS = re.compile(
    r"\b(?:respx\w*|httpx_mock|MockTransport|(?:Async)?BaseTransport|aioresponses|pook|requests_mock|httpretty|mocket"
    r"|httpserver|BaseHTTPRequestHandler|openai_responses)\b|\bresponses\.(?:add|post|activate)\b"
    r"|(?:patch|setattr)[^\r\n]*(?:httpx|_base_client|[\"'.](?:_?request|_?post|send)[\"'])"
)
_CHAT_ON_THE_WIRE = re.compile(r"chat/completions|^chat\.completion(?:\.chunk)?$|^choices$")
_RECORDERS = ("vcr", "use_cassette", "default_cassette")


def interceptions(requests: Requests, near: Node) -> Iterator[tuple[Node, str]]:
    tracer = requests.tracer
    found = (
        module
        for word in ("chat/completions", "choices")
        for module in tests_matching(tracer, word, _INTERCEPTS.pattern, near)
    )
    for module in dict.fromkeys(found):
        for node in module.nodes:
            if node.kind.endswith("String") and _CHAT_ON_THE_WIRE.search(node.string or node.code):
                yield node, "This test answers Chat Completions' HTTP requests itself."
    for module in tests_matching(tracer, "vcr", r"\bvcr\b", near):
        tracer.workspace.footprint.browsed.add(module.path.parent)
        if cassette := _chat_cassette(module):
            for node in (node for name in _RECORDERS for node in module.attributes.get(name, [])):
                yield node, f"This test replays Chat Completions from `{cassette}`."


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
