"""From an expression on to every place that its value reaches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from migrator.syntax.guards import is_script_only
from migrator.syntax.kinds import Kind
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import Variable, is_target
from migrator.syntax.tree import Node
from migrator.trace import calls, classes, exposure, importers, objects, reflection, session, whole_objects
from migrator.trace.functions import is_property, opaque_decorator, results, returned_by
from migrator.trace.handlers import chain_reads
from migrator.trace.solver import bounded
from migrator.trace.values import (
    SAME,
    TOO_WIDE,
    Box,
    Cause,
    Edge,
    How,
    Instance,
    Package,
    Slots,
    Unknown,
    Use,
    constant,
    overlap,
)
from migrator.trace.writes import receiver_of, writes_through

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

MOST_PLACES = 3000
MOST_NESTING = 6
_MANY_STEPS = 30
_TOO_MANY_FILES = "it is used in more files than we follow, or in one that does not parse"
_RETURNED = "it is returned, and "
TOO_FAR = "it spreads further than we follow"

Stops = Callable[[Node], bool]
Leg = tuple[Node, Slots]  # the start of a part of a value's way


class Hop(Struct, frozen=True):
    to: Node
    take: Slots = ()
    put: Slots = ()


class Leak(Struct, frozen=True):
    how: How
    why: str
    cause: Cause = Cause.OTHER


_KEPT = Leak(How.MOVED, "")  # a variable or a return: no use in itself, even if nothing reads it


@bounded(lambda start, within: Use(start, within, How.LOST, TOO_WIDE))
def uses(tracer: Tracer, start: Node, within: Slots) -> Iterator[Use]:
    return walk(tracer, start, within, nowhere)


def nowhere(node: Node) -> bool:
    return False


def walk(tracer: Tracer, start: Node, within: Slots, stops: Stops, legs: list[Leg] | None = None) -> Iterator[Use]:
    """The uses of a value, without those at or beyond a node that `stops` claims.

    With `legs`, it ends at each variable or field that has many readers, and notes that the way goes on from there.
    """
    waiting = [(start, within)]
    seen = set(waiting)
    lost: dict[object, Use] = {}  # one place in a file stands for the others
    for node, inside in waiting:
        if len(inside) > MOST_NESTING or len(seen) > MOST_PLACES:
            if len(seen) > MOST_PLACES:
                tracer.solver.give_up()
            yield lost.setdefault((node.module, inside[:1]), Use(node, inside[:1], How.LOST, TOO_FAR))
            continue
        if not inside and stops(node):
            continue
        steps = _steps(tracer, node)
        if legs is not None and len(steps) > _MANY_STEPS and is_target(node) and node is not start:
            legs.append((node, inside))
            continue
        for step in steps:
            if isinstance(step, Leak):
                yield Use(node, inside, step.how, step.why, step.cause)
                continue
            yield Use(node, inside, How.OPENED if step.take else How.MOVED)
            if (after := _through(step, inside)) is not None and (step.to, after) not in seen:
                seen.add((step.to, after))
                waiting.append((step.to, after))
        if not steps and _is_final(tracer, node):
            yield Use(node, inside, How.USED)


def goes_only_to(tracer: Tracer, node: Node, places: list[Node]) -> bool:
    return all(step == _KEPT or (isinstance(step, Hop) and step.to in places) for step in _steps(tracer, node))


def _is_final(tracer: Tracer, node: Node) -> bool:
    """Whether a node with no steps will stay so. That is in doubt while what it is handed to is being traced."""
    return not node.parent.is_a("Arg", "Attribute", "BinaryOperation", "AugAssign") or tracer.solver.settled()


def _through(hop: Hop, inside: Slots) -> Slots | None:
    if hop.take == (SAME,):
        return inside or None
    if len(hop.take) > len(inside) or not all(map(overlap, hop.take, inside)):
        return None
    return hop.put + inside[len(hop.take) :]


@bounded(lambda node: Leak(How.LOST, TOO_WIDE))
def _steps(tracer: Tracer, node: Node) -> Iterator[Hop | Leak]:
    stored = node["target"] if node.kind == "AugAssign" else node
    is_store = stored is not node or (is_target(node) and not node.is_in("AugAssign", "target"))
    if node.is_a("Param", "FunctionDef", "ClassDef", "ImportAlias") or (is_store and stored.kind == "Name"):
        yield _KEPT
        yield from _bound(tracer, node, stored)
    elif is_store and stored.is_a("Attribute", "Subscript") and (key := session.key_of(stored)):
        yield _KEPT
        for reader in session.readers(tracer, stored, key):
            yield Leak(How.LOST, reader.why) if isinstance(reader, Unknown) else Hop(reader)
    elif is_store and stored.kind == "Attribute":
        yield _KEPT
        yield from _set_on(tracer, node, stored)
    elif is_store and stored.kind != "Subscript":
        yield from _hops(tracer, node, node.children)
    elif node.is_in("Lambda", "body") and node.parent.parent.text == "default_factory":
        yield from _hops(tracer, node, [node.parent.parent.parent])
    elif function := returned_by(node):
        yield _KEPT
        yield from _returned(tracer, node, function)
    else:
        yield from _written(tracer, node)
        if not is_store:
            yield from _passed(tracer, node)


def _hops(tracer: Tracer, source: Node, candidates: list[Node]) -> Iterator[Hop]:
    for node in candidates:
        for feed in tracer.feeds(node):
            if isinstance(feed, Edge) and feed.source is source:
                yield Hop(node, feed.take, feed.put)


def _bound(tracer: Tracer, source: Node, definition: Node) -> Iterator[Hop | Leak]:
    variable = variable_of(definition)
    yield from map(Hop, variable.reached_by(definition))
    if source.kind == "ClassDef" and reflection.is_found_by_its_base(tracer, source):
        yield Leak(How.LOST, f"`{source.text}` may be found through its base class")
    if variable.scope.kind == "Module":
        yield from _exported(tracer, source, variable)
    elif variable.scope.kind == "ClassDef":
        if variable.name.endswith("__") and source.kind == "Name":
            yield Leak(How.LOST, f"`{variable.name}` is used by Python itself")
        yield from _field(tracer, Instance(variable.scope, exact=False), variable.name, source)
    elif any(read.is_in("Call", "func") for read in source.module.names["locals"] if variable.scope.contains(read)):
        yield Leak(How.SHOWN, "`locals()` may read it")


def _exported(tracer: Tracer, source: Node, variable: Variable) -> Iterator[Hop | Leak]:
    readers = importers.foreign_readers(tracer, variable.scope.module, variable.name)
    if readers is None:
        yield Leak(How.LOST, _TOO_MANY_FILES)
    elif importers.may_be_read_unseen(tracer, variable.scope.module, variable.name, readers):
        yield Leak(How.LOST, f"`{variable.name}` may be read through an import that we cannot place")
    yield from _hops(tracer, source, readers or [])
    yield from _looked_up(
        reflection.global_lookups(tracer, variable.scope.module, variable.name, source), variable.name
    )
    if exposure.is_public(tracer, source, variable.name) and not is_script_only(source):
        yield Leak(How.SHOWN, f"`{variable.name}` is public in a package that others install")
    if exposure.may_have_unfetched_users(tracer, source) and not is_script_only(source):
        yield Leak(How.LOST, f"`{variable.name}` may be read {exposure.UNFETCHED}")


def _looked_up(lookups: list[reflection.Lookup], name: str) -> Iterator[Hop | Leak]:
    for lookup in lookups:
        where = lookup.node.module.path.name
        yield Hop(lookup.node) if lookup.is_followed else Leak(How.LOST, f"`{name}` may be read by name in {where}")


def _field(tracer: Tracer, owner: Instance, name: str, source: Node) -> Iterator[Hop | Leak]:
    is_spared = exposure.is_field_left_alone(tracer, owner, name)
    readers = None
    is_lost_anyway = is_spared and not source.is_a("FunctionDef", "ClassDef")
    if not is_lost_anyway and objects.is_named_in_a_string(tracer, owner, name):
        yield Leak(How.LOST, f"`{name}` may be read or set by name")
    elif (readers := objects.field_readers(tracer, owner, name, only_its_own=is_spared)) is None:
        yield Leak(How.LOST, _TOO_MANY_FILES)
    for reader in readers or ():
        found = list(_hops(tracer, source, [reader]))
        # An object that we lost track of may be this one.
        yield from found or ([Hop(reader)] if reader in tracer.feeds(reader) else [])
    yield from _looked_up(reflection.member_lookups(tracer, owner, name, source), name)
    if not is_spared and classes.is_mixed_in_at_run_time(tracer, owner.cls):
        yield Leak(How.LOST, f"`{owner.cls.text}` is mixed with other classes at run time")
    if source.is_a("FunctionDef", "ClassDef"):
        return
    if escape := objects.field_escape(tracer, owner, name):
        yield Leak(How.LOST, escape.why, escape.cause)
    else:
        yield from _looked_up(whole_objects.field_lookups(tracer, owner, name, source), name)


def _set_on(tracer: Tracer, source: Node, target: Node) -> Iterator[Hop | Leak]:
    for owner in tracer.partial_origins(target["value"]):
        if isinstance(owner, Node) and owner.kind == "ClassDef":
            owner = Instance(owner, exact=False)
        if isinstance(owner, Instance):
            if any(node.kind == "FunctionDef" for node in classes.lookup(tracer, owner.cls, target.text)):
                yield Leak(How.LOST, "it is handed to a property's setter")
            if classes.lookup(tracer, owner.cls, "__setattr__") or objects.has_descriptor(
                tracer, owner.cls, target.text
            ):
                yield Leak(How.LOST, "it is handed to `__setattr__` or a descriptor")
            yield from _field(tracer, owner, target.text, source)
        elif isinstance(owner, Package) and (file := tracer.workspace.layout.file(owner.path)):
            for module in tracer.modules([file]):
                variable = module.global_variable(target.text)
                if variable.definitions or variable.reads:
                    yield from map(Hop, variable.reads)
                    yield from _exported(tracer, source, variable)
                else:
                    yield Leak(How.LOST, "it is stored on another module")
        elif constant(owner) is not None:
            yield Leak(How.LOST, "it is stored on an object that we cannot trace")


def _returned(tracer: Tracer, source: Node, function: Node) -> Iterator[Hop | Leak]:
    edges = [feed for feed in results(function, function) if isinstance(feed, Edge) and feed.source is source]
    if is_property(tracer, function):
        yield from _field(tracer, Instance(variable_of(function).scope, exact=False), function.text, source)
        return
    for caller in tracer.callers(function):
        if isinstance(caller, Unknown):
            # A function that may return itself would otherwise make the reason longer without end.
            yield Leak(How.LOST, _RETURNED + caller.why.removeprefix(_RETURNED), caller.cause)
        elif caller.is_certain:
            yield from _hops(tracer, source, [caller.call])
        else:
            yield from (Hop(caller.call, edge.take, edge.put) for edge in edges)


def _written(tracer: Tracer, source: Node) -> Iterator[Hop | Leak]:
    receiver = receiver_of(source)
    edges = [edge for edge in writes_through(receiver) if edge.source is source] if receiver else []
    if not receiver or not edges:
        return
    for value in tracer.partial_origins(receiver):
        if isinstance(value, Box):
            yield from (Hop(value.node, edge.take, edge.put) for edge in edges)
        elif source.is_in("AugAssign", "value") and isinstance(value, Node) and value.kind not in _MAY_BE_LISTS:
            yield Leak(How.USED, "")
        elif constant(value) is not None and not (isinstance(value, Instance) and source.parent.kind == "Arg"):
            yield Leak(How.LOST, "it is put into a container that we cannot trace")


_MAY_BE_LISTS: tuple[Kind, ...] = ("Call", "Attribute", "Subscript")


def _passed(tracer: Tracer, source: Node) -> Iterator[Hop | Leak]:
    parent = source.parent
    if parent.is_in("Call", "args"):
        yield from _argument(tracer, source, parent.parent)
        return
    if parent.kind == "From" and parent.parent.kind == "Raise":
        yield from map(Hop, chain_reads(tracer, source, "__cause__"))
    candidates = (
        [parent] if parent.kind not in _NO_VALUE and not (parent.kind == "Subscript" and _is_set(parent)) else []
    )
    if parent.is_a("Assign", "NamedExpr", "For", "CompFor", "WithItem"):
        candidates += parent.all("target") + parent.all("asname")
    elif parent.is_a("DictElement", "StarredDictElement", "StarredElement"):
        candidates = [parent.parent]
    elif parent.kind == "Attribute":
        is_known = parent.is_in("Call", "func") and parent.text in _OPENERS
        candidates = [parent.parent] if is_known else []
    yield from _hops(tracer, source, candidates)


def _is_set(subscript: Node) -> bool:
    return is_target(subscript) and not subscript.is_in("AugAssign", "target")


_NO_VALUE: tuple[Kind, ...] = ("Assign", "For", "CompFor", "WithItem", "Call", "Expr", "If", "FunctionDef", "ClassDef")
_OPENERS = ("get", "setdefault", "pop", "popleft", "copy", "values", "items", "result")


def _argument(tracer: Tracer, source: Node, call: Node) -> Iterator[Hop | Leak]:
    callees = calls.invocations(tracer, call)
    taken = list(_hops(tracer, source, [call]))
    yield from taken
    if taken and call["func"].text == "sorted" and call.keyword("key"):
        yield Leak(How.SHOWN, "a sort key reads its items")
    for callee in callees:
        if isinstance(callee, calls.Invocation):
            if opaque_decorator(tracer, callee.function):
                yield Leak(How.LOST, f"`{callee.function.text}` has a decorator that we cannot read", Cause.DECORATOR)
            for parameter in callee.function.all("params"):
                edges = callee.arguments(parameter)[0]
                yield from (Hop(parameter, edge.take, edge.put) for edge in edges if edge.source is source)
    is_known = [isinstance(callee, calls.Invocation | Instance) or constant(callee) is None for callee in callees]
    if any(isinstance(callee, calls.Invocation) for callee in callees) and not all(is_known):
        yield Leak(How.LOST, "the function that it is handed to may be one that we cannot read")
