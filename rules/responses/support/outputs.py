"""Follows what a Responses call gives back, and says what each expression on the way holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from migrator.rule.calls import Request, ResultWalk, Source
from migrator.rule.spec import RESPONSES, ResultPart
from migrator.rule.syntax import (
    NOT_CONSTANT,
    Field,
    Node,
    adapter_given,
    builtin_call,
    field_read,
    is_generated,
    is_target,
    passed_to,
)
from migrator.rule.trace import Box, Edge, Element, How, Tracer, Unknown, Use, Value, constant, method_call

_ONLY_LOOK = ("isinstance", "len", "bool", "getattr", "hasattr", "type")
_JSON_DUMPS = ("model_dump_json", "to_json", "json")


class ResultUse(Struct, frozen=True):
    """An expression that holds a piece of a result. `dump` is the call that made plain data of it, if one did."""

    node: Node
    shape: ResultPart
    dump: Node | None = None

    @property
    def field(self) -> Field | None:
        return field_read(self.node)


class Piece(Struct):
    """A value that comes from Responses calls, and the expression that it is taken from."""

    shape: ResultPart
    dump: Node | None
    base: Node | None
    requests: list[Request] = field(default_factory=list)


class Result(Struct):
    uses: dict[ResultUse, None] = field(default_factory=dict)
    places: list[tuple[Use, Source[ResultPart]]] = field(default_factory=list)  # also those that hold a container
    escaped: set[ResultPart] = field(default_factory=set)  # what reaches code that we do not read, adapters included
    is_checked: bool = False  # a failed stream raises, thanks to an adapter


class Outputs:
    def __init__(self, tracer: Tracer, requests: list[Request]) -> None:
        self.tracer = tracer
        self.pieces: dict[Value, Piece] = {}
        self.results = {request: Result() for request in requests}
        for request in requests:
            self._follow(request)

    def pieces_at(self, node: Node, shape: ResultPart) -> list[Piece]:
        """The pieces that an expression may hold, if it can hold nothing else but constants."""
        found = [self.pieces.get(value) for value in self.tracer.origins(node) if not self._is_blank(value)]
        pieces = [piece for piece in found if piece and piece.shape is shape]
        return pieces if len(pieces) == len(found) and self.is_sure(node) else []

    def is_sure(self, node: Node) -> bool:
        """Whether an expression holds only what came from Responses calls."""
        waiting = [node]
        for at in waiting:
            for value in (value for value in self.tracer.origins(at) if not self._is_blank(value)):
                piece = self.pieces.get(value)
                base = piece.base if piece else _container_of(value)
                if base is None and piece is None:
                    return False
                if base and base not in waiting:
                    waiting.append(base)
        return True

    def is_handed_over(self, node: Node) -> bool:
        """Whether an expression is a parameter to which some caller surely gives a piece of a result."""
        definitions = [feed.source for feed in self.tracer.feeds(node) if isinstance(feed, Edge)]
        if [definition.kind for definition in definitions] != ["Param"]:
            return False
        given = (feed.source for feed in self.tracer.feeds(definitions[0]) if isinstance(feed, Edge) and not feed.take)
        return any(self.is_sure(one) and any(v in self.pieces for v in self.tracer.origins(one)) for one in given)

    def _is_blank(self, value: Value) -> bool:
        return not self.tracer.edges_into(value) if isinstance(value, Box) else constant(value) is not NOT_CONSTANT

    def _follow(self, request: Request) -> None:
        walk = ReplyWalk(self.tracer, _parsed_shapes(request))
        for start in [ResultPart.RAW] if request.site.accessor else _parsed_shapes(request):
            for use, source in walk.follow(Source(request.node, start)):
                if not is_generated(use.node):
                    self._record(request, use, source)
        for source in walk.sources:
            self._note(Element(source.node) if source.each else source.node, request, source)

    def _record(self, request: Request, use: Use, source: Source[ResultPart]) -> None:
        result = self.results[request]
        result.places.append((use, source))
        if use.how in (How.LOST, How.SHOWN):
            result.escaped.add(source.shape)
        if use.within:
            return
        result.uses[ResultUse(use.node, source.shape, source.dump)] = None
        if _is_checked(self.tracer, use.node, source):
            result.is_checked = True
            for value in self.tracer.origins(use.node.parent.parent):
                self._note(value, request, Source(use.node, ResultPart.STREAM))
        elif adapter_given(self.tracer, use.node) or _is_handed_on(use):
            result.escaped.add(source.shape)

    def _note(self, value: Value, request: Request, source: Source[ResultPart]) -> None:
        self.pieces.setdefault(value, Piece(source.shape, source.dump, source.base)).requests.append(request)


class ReplyWalk(ResultWalk[ResultPart]):
    def __init__(self, tracer: Tracer, parsed: Sequence[ResultPart] = ()) -> None:
        """`parsed` is what the `parse()` of a raw response may give."""
        super().__init__(tracer, RESPONSES, lambda node, _: is_generated(node))
        self.parsed = parsed

    def taken_from(self, node: Node, source: Source[ResultPart]) -> Iterator[Source[ResultPart]]:
        name, call = method_call(node) or ("", node.parent.parent)
        is_loaded = call.calls("loads", "load")
        if _is_checked(self.tracer, node, source):  # the same events, from an object of the adapter's own
            yield Source(call, ResultPart.STREAM)
        elif source.shape is ResultPart.RAW and name == "parse":
            yield from (Source(call, parsed, base=node) for parsed in self.parsed)
        elif source.shape in (ResultPart.RAW, ResultPart.JSON) and (name == "json" or is_loaded):
            yield Source(call, ResultPart.RESPONSE, dump=call, base=node)
        elif source.shape in (ResultPart.RAW, ResultPart.JSON) and name in ("read", "decode"):
            yield Source(call, ResultPart.JSON, base=node)
        elif source.shape in (ResultPart.RESPONSE, ResultPart.ITEM) and name in _JSON_DUMPS:
            loads = filter(None, (passed_to(use.node, "loads") for use in self.tracer.uses(call) if not use.within))
            yield from (Source[ResultPart](one, source.shape, dump=call, base=node) for one in loads)
        else:
            yield from super().taken_from(node, source)


def _is_checked(tracer: Tracer, node: Node, source: Source[ResultPart]) -> bool:
    return source.shape is ResultPart.STREAM and "checked" in adapter_given(tracer, node)


def _parsed_shapes(request: Request) -> list[ResultPart]:
    if request.streams:
        return [ResultPart.STREAM]
    return [ResultPart.RESPONSE, ResultPart.STREAM] if request.streams is None else [ResultPart.RESPONSE]


def _container_of(value: Value) -> Node | None:
    """What a slice, or an element that the tracer cannot name, is taken from."""
    if isinstance(value, Element):
        return value.of
    if isinstance(value, Unknown) and is_target(value.node):
        return value.node.parent.get("iter")
    is_slice = isinstance(value, Node) and value.kind == "Subscript" and value["slice"].kind == "Slice"
    return value["value"] if isinstance(value, Node) and is_slice else None


def _is_handed_on(use: Use) -> bool:
    return use.how is How.USED and use.node.parent.is_in("Call", "args") and not builtin_call(use.node, *_ONLY_LOOK)
