"""Strings that name an endpoint, and the plain HTTP requests that go there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from migrator.rule import Topic
from migrator.rule.calls import Requests
from migrator.rule.syntax import Module, Node, is_generated, passed_to
from migrator.rule.trace import How, Tracer

_CHAT = re.compile(r"chat/completions/?(?:\?\S*)?$")
_RESPONSES = re.compile(r"(?:^|[/*])responses/?(?:\?\S*)?$")
_END = r"""(?:chat/completions|[/}"']responses)/?["'?]"""  # of either, in the source
_SENDERS = ("post", "request", "stream", "Request", "urlopen", "build_request", "fetch")
_JOINERS = ("urljoin", "join", "format", "rstrip")


class Route(Struct, frozen=True):
    requests: Requests
    node: Node

    @property
    def tracer(self) -> Tracer:
        return self.requests.tracer

    def uses(self) -> Iterator[Node]:
        """The expressions that hold the route, or an address that is built from it."""
        starts = [self.node]
        for start in starts:
            for node in (use.node for use in self.tracer.uses(start) if use.how is not How.OPENED and not use.within):
                yield node
                if (whole := longer_text(node)) and whole not in starts:
                    starts.append(whole)

    def senders(self) -> list[Node]:
        calls = filter(None, (passed_to(address, *_SENDERS) for address in self.uses()))
        return [call for call in dict.fromkeys(calls) if _has_a_body(call) and call.role != "decorators"]

    def texts(self) -> list[str]:
        """The strings that go into the address."""
        parts = (node for use in self.uses() for node in use.walk())
        strings = (node for node in parts if node.is_a("SimpleString", "Name", "FormattedString"))
        made = (value for node in strings for value in self.tracer.origins(node) if isinstance(value, Node))
        return [text for value in made if not value.is_statement for text in value.strings]


def _has_a_body(request: Node) -> bool:
    """A server that registers the route, or a mock of it, sends nothing."""
    keywords = {argument.text or argument.mark for argument in request.all("args")}
    is_positional = request["func"].text in ("Request", "request") and len(request.positional) > 1
    return is_positional or not keywords.isdisjoint({"json", "data", "content", "body", "**"})


def longer_text(piece: Node) -> Node | None:
    """The string that the code around a piece builds from it."""
    parent = piece.parent
    if parent.is_a("BinaryOperation", "ConcatenatedString", "AugAssign"):
        return parent
    if parent.kind == "FormattedStringExpression":
        return parent.parent
    call = parent.parent
    is_joined = parent.is_a("Arg", "Attribute") and call.kind == "Call" and call["func"].text in _JOINERS
    return call if is_joined else None


def _text(literal: Node) -> str:
    return "*".join(literal.pieces) if literal.kind == "FormattedString" else literal.string or ""


def _routes_in(route: re.Pattern[str], requests: Requests, module: Module) -> list[Route]:
    """Tests name the route to serve or to mock it."""
    if requests.tracer.workspace.layout.is_test(module.path):
        return []
    strings = (node for node in module.nodes_near(_END) if node.is_a("SimpleString", "FormattedString"))
    found = (node for node in strings if route.search(_text(node)) and not _is_only_a_word(node))
    return [Route(requests, node) for node in found if not is_generated(node)]


def _is_only_a_word(literal: Node) -> bool:
    """Without a slash, it is a route only where it is sent or joined."""
    return literal.string == "responses" and not (passed_to(literal, *_SENDERS) or longer_text(literal))


ROUTE = Topic("file", partial(_routes_in, _CHAT))
RESPONSES_ROUTE = Topic("file", partial(_routes_in, _RESPONSES))
