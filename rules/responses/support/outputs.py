"""Follows what a Responses call gives back, and says what each expression on the way holds."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct, field

from migrator.calls.request import Request
from migrator.rule.generated import adapter_given, is_generated
from migrator.spec.methods import DICT_DUMPS
from migrator.syntax.contexts import Field, builtin_call, field_read
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import ITEM, Box, Edge, Element, How, Unknown, Use, Value, constant
from migrator.trace.writes import method_call


class ResultPart(Enum):
    RAW = auto()
    RESPONSE = auto()
    JSON = auto()  # a Response as text
    ID = auto()
    OUTPUT = auto()
    ITEM = auto()
    ITEM_ID = auto()
    CALL_ID = auto()
    ARGUMENTS = auto()
    TEXT = auto()
    PARSED = auto()
    USAGE = auto()
    STREAM = auto()
    EVENT = auto()


_FIELDS = {
    (ResultPart.RAW, "http_response"): ResultPart.RAW,
    (ResultPart.RAW, "text"): ResultPart.JSON,
    (ResultPart.RAW, "content"): ResultPart.JSON,
    (ResultPart.RESPONSE, "id"): ResultPart.ID,
    (ResultPart.RESPONSE, "output"): ResultPart.OUTPUT,
    (ResultPart.RESPONSE, "output_text"): ResultPart.TEXT,
    (ResultPart.RESPONSE, "output_parsed"): ResultPart.PARSED,
    (ResultPart.RESPONSE, "usage"): ResultPart.USAGE,
    (ResultPart.ITEM, "id"): ResultPart.ITEM_ID,
    (ResultPart.ITEM, "call_id"): ResultPart.CALL_ID,
    (ResultPart.ITEM, "arguments"): ResultPart.ARGUMENTS,
    (ResultPart.EVENT, "response"): ResultPart.RESPONSE,
    (ResultPart.EVENT, "item"): ResultPart.ITEM,
    (ResultPart.EVENT, "item_id"): ResultPart.ITEM_ID,
}
_METHODS = {
    (ResultPart.RESPONSE, "model_dump_json"): ResultPart.JSON,
    (ResultPart.RESPONSE, "to_json"): ResultPart.JSON,
    (ResultPart.RESPONSE, "json"): ResultPart.JSON,
    (ResultPart.STREAM, "get_final_response"): ResultPart.RESPONSE,
    (ResultPart.STREAM, "until_done"): ResultPart.STREAM,
}
_ELEMENTS = {ResultPart.OUTPUT: ResultPart.ITEM, ResultPart.STREAM: ResultPart.EVENT}
_MODELS = (ResultPart.RESPONSE, ResultPart.ITEM, ResultPart.USAGE, ResultPart.EVENT)
_ONLY_LOOK = ("isinstance", "len", "bool", "getattr", "hasattr", "type")


class ResultUse(Struct, frozen=True):
    """An expression that holds a piece of a result. `dump` is the call that made plain data of it, if one did."""

    node: Node
    sort: ResultPart
    dump: Node | None = None

    @property
    def field(self) -> Field | None:
        return field_read(self.node)


class Piece(Struct):
    """A value that comes from Responses calls, and the expression that it is taken from."""

    sort: ResultPart
    dump: Node | None
    base: Node | None
    requests: list[Request] = field(default_factory=list)


class Result(Struct):
    sights: dict[ResultUse, None] = field(default_factory=dict)
    escaped: set[ResultPart] = field(default_factory=set)  # what reaches code that we do not read, adapters included
    is_checked: bool = False  # a failed stream raises, thanks to an adapter


class Outputs:
    def __init__(self, tracer: Tracer, requests: list[Request]) -> None:
        self.tracer = tracer
        self.pieces: dict[Value, Piece] = {}
        self.results = {request: Result() for request in requests}
        for request in requests:
            for sort in [ResultPart.RAW] if request.site.accessor else _parsed_sorts(request):
                self._follow(request, ResultUse(request.node, sort), None)

    def pieces_at(self, node: Node, sort: ResultPart) -> list[Piece]:
        """The pieces that an expression may hold, if it can hold nothing else but constants."""
        found = [self.pieces.get(value) for value in self.tracer.origins(node) if not self._is_blank(value)]
        pieces = [piece for piece in found if piece and piece.sort is sort]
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

    def _follow(self, request: Request, start: ResultUse, base: Node | None) -> None:
        result = self.results[request]
        if start in result.sights:
            return
        self._note(start.node, request, start, base)
        self._spread(request, start, self.tracer.walk(start.node, (), is_generated))
        if element := _ELEMENTS.get(start.sort):
            each = ResultUse(start.node, element, start.dump)
            self._note(Element(start.node), request, each, start.node)
            self._spread(request, each, self.tracer.walk(start.node, (ITEM,), is_generated))

    def _note(self, value: Value, request: Request, sight: ResultUse, base: Node | None) -> None:
        self.pieces.setdefault(value, Piece(sight.sort, sight.dump, base)).requests.append(request)

    def _spread(self, request: Request, start: ResultUse, uses: list[Use]) -> None:
        result = self.results[request]
        for use in (use for use in uses if not is_generated(use.node)):
            sight = ResultUse(use.node, start.sort, start.dump)
            if use.how in (How.LOST, How.SHOWN):
                result.escaped.add(sight.sort)
            if use.within or sight in result.sights:
                continue
            result.sights[sight] = None
            adapter = adapter_given(self.tracer, use.node)
            if "checked" in adapter and sight.sort is ResultPart.STREAM:
                self._relay(request, use.node.parent.parent)
            elif adapter or _is_handed_on(use):
                result.escaped.add(sight.sort)
            for taken in () if adapter else self._taken_from(request, sight):
                self._follow(request, taken, use.node)

    def _relay(self, request: Request, call: Node) -> None:
        """`checked` gives the same events, from an object of its own."""
        self.results[request].is_checked = True
        relayed = ResultUse(call, ResultPart.STREAM)
        for value in self.tracer.origins(call):
            self._note(value, request, relayed, None)
        self._follow(request, relayed, None)

    def _taken_from(self, request: Request, sight: ResultUse) -> Iterator[ResultUse]:
        node, sort = sight.node, sight.sort
        name, call = method_call(node) or ("", node)
        if (found := sight.field) and found.spelling != "hasattr" and (inner := _FIELDS.get((sort, found.name))):
            yield ResultUse(found.node, inner, sight.dump)
        elif inner := _METHODS.get((sort, name)):
            yield ResultUse(call, inner)
        elif sort in _MODELS and name in DICT_DUMPS:
            yield ResultUse(call, sort, call)
        elif sort is ResultPart.RAW and name == "parse":
            yield from (ResultUse(call, parsed) for parsed in _parsed_sorts(request))
        elif sort is ResultPart.RAW and name == "json":
            yield ResultUse(call, ResultPart.RESPONSE, call)
        elif (
            sort is ResultPart.JSON and (loader := node.parent.parent).kind == "Call" and loader["func"].text == "loads"
        ):
            yield ResultUse(loader, ResultPart.RESPONSE, loader)


def _parsed_sorts(request: Request) -> list[ResultPart]:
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
