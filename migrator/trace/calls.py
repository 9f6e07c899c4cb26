"""Calls: whom they reach, what each parameter receives, and who calls a function."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from migrator.syntax.contexts import in_annotation
from migrator.syntax.scopes import frame_of
from migrator.syntax.tree import FUNCTIONS, Node
from migrator.trace import classes, exposure, library
from migrator.trace.functions import (
    decorator_names,
    fixture_decorator,
    forwarding_call,
    is_method,
    opaque_decorator,
    results,
)
from migrator.trace.solver import bounded
from migrator.trace.values import (
    ITEM,
    NONE,
    SAME,
    Box,
    Cause,
    Edge,
    Feed,
    How,
    Instance,
    Outside,
    Unknown,
    Value,
    too_wide,
)

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

# Functions and methods that call one of their arguments with those after it, and that argument's position.
_RUNNERS = {"to_thread": 0, "submit": 0, "run_in_executor": 1, "run_in_threadpool": 0, "run_sync": 0, "map": 0}
_RECORD_BASES = ("pydantic.", "pydantic_settings.", "enum.", "typing.")


class Invocation(Struct, frozen=True):
    call: Node
    function: Node
    skipped: int = 0  # the call's leading arguments that are not the function's
    is_bound: bool = False
    is_mapped: bool = False  # as by `map`: once for each element
    is_certain: bool = True  # false if only the method's name says so

    def arguments(self, parameter: Node) -> tuple[list[Edge], bool]:
        """What a parameter receives, and whether it surely receives something."""
        parameters = self.function.all("params")[self.is_bound :]
        ordered = [node for node in parameters if not node.mark]
        named = {node.text for node in parameters if node.mark in ("", "keyword")}
        is_named = parameter.text in named
        edges, surely, index, exact = [], False, 0, True
        for argument in self.call.all("args")[self.skipped :]:
            value = argument["value"]
            if argument.mark == "**":
                if parameter.mark == "**":
                    edges.append(Edge(value, (SAME,), (SAME,)))
                elif is_named and not surely:
                    edges.append(Edge(value, (parameter.text,)))
            elif argument.text:
                if is_named and argument.text == parameter.text:
                    edges, surely = [Edge(value)], True
                elif parameter.mark == "**" and argument.text not in named:
                    edges.append(Edge(value, (), (argument.text,)))
            else:
                exact = exact and not argument.mark
                take = (ITEM,) if argument.mark or self.is_mapped else ()
                if parameter in (ordered[index : index + 1] if exact else ordered[index:]):
                    edges.append(Edge(value, take))
                    surely = exact
                elif parameter.mark == "*" and (index >= len(ordered) or not exact):
                    edges.append(Edge(value, take, (ITEM,)))
                index += exact
        return edges, surely


def _is_function(value: Value) -> bool:
    return isinstance(value, Node) and value.kind in FUNCTIONS


def _is_bound(tracer: Tracer, function: Node, callee: Node) -> bool:
    if not is_method(function) or "staticmethod" in decorator_names(function):
        return False
    if "classmethod" in decorator_names(function) or callee.kind != "Attribute":
        return True
    return not any(isinstance(v, Node) and v.kind == "ClassDef" for v in tracer.partial_origins(callee["value"]))


def _runner_position(call: Node) -> int | None:
    position = _RUNNERS.get(call["func"].text)
    return position if position is not None and position < len(call.positional) else None


def sent_at(tracer: Tracer, helper: Value, call: Node) -> Node | None:
    """Where a method of the SDK runs, if the call hands it to a helper that does no more with it."""
    is_handed = len(call.positional) == 1 and library.is_among(call.positional[0], tracer.sdk.senders)
    if is_handed and isinstance(helper, Node) and helper.kind == "FunctionDef" and not opaque_decorator(tracer, helper):
        return forwarding_call(helper)
    return None


@bounded(too_wide)
def invocations(tracer: Tracer, call: Node) -> Iterator[Invocation | Value]:
    """The project's functions that a call may run, and the callees that are something else."""
    callee = call["func"]
    if callee.kind == "Attribute" and callee["value"].text == tracer.sdk.resource:
        yield callee  # a test's fake of this moves with the call, so nothing flows into or out of it
        return
    for value in tracer.partial_origins(callee):
        if isinstance(value, Instance):
            methods = classes.lookup(tracer, value.cls, "__call__")
            is_known = methods and all(map(_is_function, methods))
            yield from (Invocation(call, method, is_bound=True) for method in methods) if is_known else [value]
        elif sent_at(tracer, value, call):
            yield value  # each such call has a result of its own
        elif isinstance(value, Node) and _is_function(value):
            yield Invocation(call, value, is_bound=_is_bound(tracer, value, callee))
        elif isinstance(value, Node) and value.kind == "ClassDef":
            for cls in classes.descendants(tracer, value) if callee.dotted == "cls" else [value]:
                methods = [node for node in classes.lookup(tracer, cls, "__init__") if _is_function(node)]
                yield from (Invocation(call, method, is_bound=True) for method in methods)
                yield Instance(cls, exact=True)
        elif (position := _runner_position(call)) is not None:
            task = call.positional[position]
            for run in tracer.partial_origins(task):
                if isinstance(run, Node) and _is_function(run):
                    yield Invocation(call, run, position + 1, _is_bound(tracer, run, task), callee.text == "map")
                else:
                    yield Unknown(call, "it comes from code that we cannot read")
        else:
            yield value


def result(tracer: Tracer, call: Node) -> Iterator[Feed]:
    for callee in invocations(tracer, call):
        if isinstance(callee, Invocation):
            if decorator := opaque_decorator(tracer, callee.function):
                yield Unknown(decorator, "it passes through a decorator that we cannot read")
            if callee.is_mapped:
                yield Box(call, "other")
            if callee.function.text == "__init__":
                continue
            for feed in results(callee.function, call):
                if not callee.is_mapped:
                    yield feed
                elif isinstance(feed, Edge):
                    yield Edge(feed.source, feed.take, (ITEM, *feed.put))
        elif isinstance(callee, Instance) and callee not in tracer.partial_origins(call["func"]):
            yield callee
        elif isinstance(callee, Outside):
            yield from library.function_result(tracer, call, callee.name)
        elif _is_function(callee):
            yield from (call, NONE)
        elif callee is call["func"] and call["func"].kind == "Attribute":
            yield from library.method_result(tracer, call, call["func"])
        else:
            yield call


def parameter(tracer: Tracer, node: Node) -> Iterator[Feed]:
    function = node.parent
    if is_method(function) and node is function["params"] and "staticmethod" not in decorator_names(function):
        cls = frame_of(function)
        if function.text == "__init_subclass__":
            yield from classes.descendants(tracer, cls)
        yield cls if "classmethod" in decorator_names(function) or node.text == "cls" else Instance(cls, exact=False)
        return
    if node.mark in ("*", "**"):
        yield Box(node, "list" if node.mark == "*" else "dict")
    for caller in callers(tracer, function):
        edges, surely = caller.arguments(node) if isinstance(caller, Invocation) else ([], False)
        yield from edges
        if isinstance(caller, Unknown):
            yield from _fixture(tracer, node) or [Unknown(node, f"it is a parameter, and {caller.why}", caller.cause)]
        if not surely:
            yield from map(Edge, node.all("default"))


def _fixture(tracer: Tracer, parameter: Node) -> list[Feed]:
    """What pytest passes for a test's parameter."""
    workspace, here = tracer.workspace, parameter.module
    if not workspace.layout.is_test(here.path):
        return []
    above = (workspace.layout.file(folder / "conftest") for folder in here.path.parents)
    for module in (here, *tracer.modules(filter(None, above))):
        for node in module.names[parameter.text]:
            if node.kind == "FunctionDef" and fixture_decorator(node):
                given = (feed for feed in results(node, parameter) if isinstance(feed, Edge))
                return [value for edge in given for value in tracer.partial_origins(edge.source)]
    return []


@bounded(too_wide)
def callers(tracer: Tracer, function: Node) -> Iterator[Invocation | Unknown]:
    """The calls that may run a function, and a reason if there may be others."""
    name = f"`{function.text or 'lambda'}`"
    if outside := _called_from_outside(tracer, function):
        yield outside
        if exposure.is_left_alone(tracer, function):
            return
    is_called = False
    for start in _spellings(tracer, function):
        for use in tracer.uses(start):
            node = use.node
            call = node.parent.parent if node.parent.kind == "Arg" else node.parent
            found = invocations(tracer, call) if call.kind == "Call" and not use.within else []
            ours = [one for one in found if isinstance(one, Invocation) and one.function is function]
            if ours and (node.role == "func" or _runner_position(call) is not None):
                is_called = True
                yield from ours
            elif node.is_in("Call", "func") and start is function:
                yield Invocation(call, function, is_bound=_is_bound(tracer, function, node), is_certain=False)
            elif (use.how is How.LOST or (use.how is How.USED and not _only_names(node))) and tracer.solver.settled():
                yield Unknown(node, use.why or f"{name} is handed to code that we cannot read", use.cause)
    if not is_called and tracer.solver.settled():
        yield Unknown(function, f"nothing in the project calls {name}", Cause.UNUSED)


def _spellings(tracer: Tracer, function: Node) -> list[Node]:
    """The nodes whose value, when called, runs the function."""
    if function.text != "__init__" or not is_method(function):
        return [function]
    heirs = classes.descendants(tracer, frame_of(function))
    others = (cls for cls in classes.family(tracer, Instance(frame_of(function), exact=False)) if cls not in heirs)
    inherited = (node for cls in others for node in classes.constructors(cls) if node.role == "func")
    return [function, *heirs, *(node for cls in heirs for node in classes.constructors(cls)), *inherited]


def _only_names(node: Node) -> bool:
    """Whether a use of a function or class cannot lead to a call of it."""
    parent = node.parent
    if parent.kind == "Arg":
        return parent.role == "bases" or (parent.is_in("Call", "args") and parent.parent["func"].text in _INSPECTORS)
    if parent.kind == "Attribute" and parent.text in _SAME_FUNCTION:
        return False
    is_looked_at = node.has_role("func", "test") or parent.is_a("Attribute", "Comparison", "ComparisonTarget")
    return is_looked_at or in_annotation(node)


_SAME_FUNCTION = ("__call__", "__func__", "__wrapped__", "retry_with")  # these run it in another way
_INSPECTORS = ("isinstance", "issubclass", "super", "callable", "object", "setattr")


def _called_from_outside(tracer: Tracer, function: Node) -> Unknown | None:
    name = f"`{function.text}`"
    if function.kind == "Lambda":
        return None
    if opaque_decorator(tracer, function):
        return Unknown(function, f"{name} has a decorator that we cannot read")
    if exposure.is_public(tracer, function):
        return Unknown(function, f"{name} is public in a package that others install", Cause.UNUSED)
    if exposure.may_have_unfetched_users(tracer, function):
        return Unknown(function, f"{name} may be called {exposure.UNFETCHED}")
    if is_method(function) and function.text != "__init__":
        if function.text.endswith("__"):
            return Unknown(function, f"{name} is called by Python itself")
        bases = classes.outside_bases(tracer, frame_of(function))
        if not function.text.startswith("_") and any(
            not (isinstance(base, Outside) and base.name.startswith(_RECORD_BASES)) for base in bases
        ):
            return Unknown(function, f"{name} may override a method of another package")
    return None
