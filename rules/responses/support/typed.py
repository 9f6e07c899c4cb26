"""The SDK's type of each expression that holds a result, or something that is taken from one."""

from __future__ import annotations

from migrator.rule.calls import Request
from migrator.rule.spec import Types, elements_of, field_of, kind_of
from migrator.rule.syntax import Field, Node, builtin_call, field_read, is_generated, is_target
from migrator.rule.trace import ITEM, Box, Element, Tracer, Value, constant, method_call

from .narrowing import narrowed

STREAMS = frozenset({"Stream", "ResponseStream"})
RESPONSES = frozenset({"Response", "ParsedResponse"})
# Until openai 3, the first was a plain dict and the second a string.
_RETYPED = {("response.output_text.annotation.added", "annotation"), ("mcp_call", "error")}
_UNKNOWN: Types = frozenset()


class Typed:
    """An expression that may hold anything else has no type here, so nothing is said about it."""

    def __init__(self, tracer: Tracer, requests: list[Request]) -> None:
        self.tracer = tracer
        self._requests = {request.node: request for request in requests}
        self._types: dict[Node, Types] = {}

    def at(self, node: Node) -> Types:
        """What an expression may be, given the tests on the way to it."""
        if node not in self._types:
            self._types[node] = _UNKNOWN  # which ends a cycle
            self._types[node] = narrowed(self.tracer, node, self.before_tests(node))
        return self._types[node]

    def before_tests(self, node: Node) -> Types:
        found = [self._of(value) for value in self.tracer.origins(node) if not self._is_blank(value)]
        return _UNKNOWN.union(*found) if all(found) else _UNKNOWN

    def holders(self, request: Request) -> list[Node]:
        """The expressions that may hold the result of a call, or any part of it."""
        found: dict[Node, None] = {}
        sources = [request.node]
        for source in sources:
            types = self._of(source)
            uses = self.tracer.uses(source) + (self.tracer.uses(source, (ITEM,)) if elements_of(types) else [])
            for node in (use.node for use in uses if not use.within and use.node not in found):
                if is_generated(node):
                    continue
                found[node] = None
                field, called = field_read(node), method_call(node)
                taken = [field.node] if field else []
                taken += [called[1]] if called else []
                sources += [one for one in taken if self._of(one)]
        return list(found)

    def reads(self, request: Request) -> list[tuple[Node, Field]]:
        """The fields that are read from expressions of a known type, but for those that the program adds itself."""
        holders = self.holders(request)
        added = {name for node in holders for name in _names_set(node)}
        if None in added:
            return []
        found = ((node, field) for node in holders if (field := field_read(node)))
        return [(node, field) for node, field in found if field.name not in added and self.at(node)]

    def _is_blank(self, value: Value) -> bool:
        return not self.tracer.edges_into(value) if isinstance(value, Box) else constant(value) is None

    def _of(self, value: Value) -> Types:
        if isinstance(value, Element):
            return elements_of(self._of(value.of))
        if not isinstance(value, Node):
            return _UNKNOWN
        if request := self._requests.get(value):
            return _UNKNOWN if request.site.accessor else _result_of(request)
        if value.kind == "Subscript" and value["slice"].kind == "Slice":
            return self.at(value["value"])
        if value.kind == "Attribute":
            return self._field(value["value"], value.text)
        if value.calls("getattr") and value.positional and (field := field_read(value.positional[0])):
            return self._field(value.positional[0], field.name)
        if value.kind == "Call" and value["func"].kind == "Attribute":
            receiver, method = value["func"]["value"], value["func"].text
            return self._parsed(receiver) if method == "parse" else self._field(receiver, f"{method}()")
        return _UNKNOWN

    def _field(self, holder: Node, name: str) -> Types:
        types = self.at(holder)
        found = field_of(types, name)
        is_retyped = any((kind_of(cls), name) in _RETYPED for cls in types)
        return _UNKNOWN if is_retyped or found & {"any", "any[]"} else found

    def _parsed(self, raw: Node) -> Types:
        requests = [
            self._requests.get(value) if isinstance(value, Node) else None for value in self.tracer.origins(raw)
        ]
        found = [_result_of(request) if request and request.site.accessor else _UNKNOWN for request in requests]
        return _UNKNOWN.union(*found) if all(found) else _UNKNOWN


def _result_of(request: Request) -> Types:
    if request.parses:
        return frozenset({"ParsedResponse" if request.method == "parse" else "ResponseStream"})
    if request.streams:
        return frozenset({"Stream"})
    is_undecided = request.streams is None or any(gap.node.kind != "Arg" for gap in request.entries.gaps)
    return frozenset({"Response", "Stream"} if is_undecided else {"Response"})


def _names_set(holder: Node) -> list[str | None]:
    """The attribute that the code around an expression sets on it; None if its name is worked out at run time."""
    if holder.is_in("Attribute", "value") and is_target(holder.parent):
        return [holder.parent.text]
    setter = builtin_call(holder, "setattr")
    return [key.string for key in setter.positional[1:2]] if setter else []
