"""Strings that name the Chat Completions endpoint."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from migrator.rule import Topic
from migrator.rule.calls import Requests
from migrator.rule.syntax import Module, Node, is_generated
from migrator.rule.trace import How, Tracer

_ROUTE = re.compile(r"""chat/completions/?(?:\?\S*)?$""")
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
                if (whole := _longer(node)) and whole not in starts:
                    starts.append(whole)


def _longer(piece: Node) -> Node | None:
    parent = piece.parent
    if parent.is_a("BinaryOperation", "ConcatenatedString", "AugAssign"):
        return parent
    if parent.kind == "FormattedStringExpression":
        return parent.parent
    call = parent.parent
    is_joined = parent.is_a("Arg", "Attribute") and call.kind == "Call" and call["func"].text in _JOINERS
    return call if is_joined else None


def _is_route(literal: Node) -> bool:
    return bool(_ROUTE.search("*".join(literal.pieces) if literal.kind == "FormattedString" else literal.string or ""))


def routes_in(requests: Requests, module: Module) -> list[Route]:
    """Tests name the route to serve or to mock it."""
    if requests.tracer.workspace.layout.is_test(module.path):
        return []
    strings = (node for node in module.nodes if node.is_a("SimpleString", "FormattedString"))
    return [Route(requests, node) for node in strings if _is_route(node) and not is_generated(node)]


ROUTE = Topic("file", routes_in)
