"""Where a generated function goes: a plain iterator around one loop or around the call, or else a real stream."""

from migrator.rule import Request
from migrator.rule.calls import annotations_at, is_harmless
from migrator.rule.syntax import Node, awaited, builtin_call, field_read, frame_of, is_target, variable_of
from migrator.rule.trace import How, Tracer, Use, constant, declared

from .failures import tells_failures_apart

_READERS = ("next", "anext", "enumerate", "list")
_MEMBERS = ("close", "aclose", "response", "__iter__", "__aiter__", "__enter__", "__aenter__")


def twin(request: Request, adapter: str) -> str:
    return f"{adapter}_async" if request.is_async else adapter


def readers_of(request: Request) -> list[Node]:
    """The expressions from which items of the stream are taken."""
    places = (use.node for use in request.tracer.uses(request.node) if not use.within)
    return [node for node in dict.fromkeys(places) if node.role == "iter" or builtin_call(node, *_READERS)]


def declared_types(tracer: Tracer, place: Node) -> set[str]:
    """The plain names of the SDK's types in the annotations of an expression."""
    names = declared(tracer, *annotations_at(place)).mentioned
    return {name.rpartition(".")[2] for name in names if name.startswith("openai.")}


def only_loops(request: Request, use: Use) -> bool:
    """Whether a use does not mind what the stream's items are, unless it loops over them."""
    node, field = use.node, field_read(use.node)
    if declared_types(request.tracer, node) - {"Stream", "AsyncStream"}:
        return False
    if node.role == "iter" and not use.within:
        return [value for value in request.tracer.origins(node) if constant(value) is not None] == [request.node]
    is_managed = field.name in ("close", "aclose", "response") if field else node.is_in("WithItem", "item")
    return is_managed or is_harmless(use)


def sole_loop(request: Request) -> Node | None:
    """The stream in the one loop that reads it, if that runs once and in the call's own function."""
    call, readers = request.node, readers_of(request)
    if len(readers) != 1 or readers[0].role != "iter" or frame_of(readers[0]) is not frame_of(call):
        return None
    around = (node for node in readers[0].parent.ancestors() if node.is_a("For", "While"))
    return readers[0] if all(loop.contains(call) for loop in around) else None


def iterator_place(request: Request, *, may_be_in_loop: bool) -> Node | None:
    """The expression to put a plain iterator around. None if the code would miss what a real stream does."""
    call, readers = request.node, readers_of(request)
    if may_be_in_loop and (loop := sole_loop(request)):
        place = loop
    elif request.is_async and awaited(call) is call:
        return None
    elif needs_only_an_iterator(request):
        place = awaited(call)
    else:
        return None
    return None if tells_failures_apart(request, readers) else place


def needs_only_an_iterator(request: Request) -> bool:
    readers = readers_of(request)
    return all(use.node in readers or _takes_an_iterator(request, use) for use in request.tracer.uses(request.node))


def _takes_an_iterator(request: Request, use: Use) -> bool:
    node = use.node
    if node.parent.kind == "WithItem" or declared_types(request.tracer, node) & {"Stream", "AsyncStream"}:
        return False
    is_reused = node.kind == "Name" and is_target(node) and len(variable_of(node).definitions) > 1
    if request.streams and is_reused and request.is_type_checked:
        return False  # to a type checker, the name may be a `Stream`
    field = field_read(node) if use.how is How.USED and request.streams is None else None
    return is_harmless(use) or (field is not None and field.name not in _MEMBERS)
