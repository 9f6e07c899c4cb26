"""Data flow in tests, which also passes through fixtures, `@patch` and `parametrize`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.rule.calls import is_harmless
from migrator.rule.syntax import Module, Node, is_target, passed_to
from migrator.rule.trace import (
    ITEM,
    Box,
    Cause,
    How,
    Instance,
    Invocation,
    Slots,
    Tracer,
    Unknown,
    Use,
    Value,
    decorator_names,
    fixture_decorator,
    is_method,
    method_call,
    own_members,
    returned_by,
)

from .patches import injected, patch_at


def tests_matching(tracer: Tracer, word: str, pattern: str, near: Node) -> list[Module]:
    workspace = tracer.workspace
    tests = filter(workspace.layout.is_test, workspace.holding(word, near.module.path))
    return workspace.modules(path for path in tests if re.search(pattern, workspace.code(path)))


def requesters(tracer: Tracer, fixture: Node) -> list[Node]:
    """The parameters that pytest fills with a fixture's value."""
    decorator, home = fixture_decorator(fixture), fixture.module
    alias = decorator and decorator.keyword("name")
    name = (alias and alias.string) or fixture.text
    found = []
    for module in tests_matching(tracer, name, rf"\b{name}\b", fixture):
        own = own_members(module.root, name)
        is_below = home.path.name == "conftest.py" and module.path.is_relative_to(home.path.parent)
        is_visible = all(node.kind == "ImportAlias" for node in own) if own else is_below
        if module is home or is_visible:
            found += [node for node in module.names[name] if node.kind == "Param"]
    return [node for node in found if node not in injected(node.parent)]


def places(tracer: Tracer, start: Node, within: Slots = ()) -> list[Use]:
    """Like `Tracer.uses`, but on through fixtures, and through the factories that they hand out."""
    waiting, found = [(start, within)], []

    def is_entered(node: Node) -> bool:
        """What a context manager yields goes to `with`, not to a loop."""
        function = returned_by(node) if node.parent.kind == "Yield" else None
        if not function or not any(name.endswith("contextmanager") for name in decorator_names(function)):
            return False
        waiting.extend((call, ()) for call in calls_of(tracer, function))
        return True

    for node, inside in waiting:
        for use in tracer.walk(node, inside, is_entered):
            onward = _onward(tracer, use) if tracer.in_tests(use.node) else None
            found.append(use if onward is None else Use(use.node, use.within, How.MOVED))
            waiting += [step for step in onward or () if step not in waiting]
    return list(dict.fromkeys(found))


def final_uses(tracer: Tracer, start: Node, within: Slots = ()) -> list[Use]:
    """The places where a value does more than flow on."""
    return [use for use in places(tracer, start, within) if use.how is not How.MOVED]


def uses_of_mock(tracer: Tracer, mock: Node) -> Iterator[Use]:
    """What tests do with a mock, apart from passing it on and applying the patch that makes it."""
    for use in places(tracer, mock):
        is_applied = use.node.role == "decorators" or use.node.is_in("WithItem", "item")
        if tracer.in_tests(use.node) and not is_harmless(use) and not is_applied:
            yield use


def _onward(tracer: Tracer, use: Use) -> list[tuple[Node, Slots]] | None:
    node = use.node
    if use.how is How.USED:
        if (called := method_call(node)) and called[0] in ("start", "__enter__"):
            return [(called[1], use.within)]
        call = passed_to(node, "enter_context", "enterContext")
        return [(call, use.within)] if call else None
    if use.how not in (How.LOST, How.SHOWN):
        return None
    if function := returned_by(node):
        if fixture_decorator(function):
            return [(parameter, use.within) for parameter in requesters(tracer, function)]
        slots = (ITEM, *use.within) if node.parent.kind == "Yield" else use.within
        return [(call, slots) for call in calls_of(tracer, function)]
    if node.kind == "Attribute" and is_target(node):  # the test runner reads no field of a test's own object
        return [] if all(isinstance(owner, Instance) for owner in tracer.origins(node["value"])) else None
    return [] if node.parent.kind == "Arg" and use.cause is Cause.DECORATOR else None


def calls_of(tracer: Tracer, definition: Node) -> list[Node]:
    """The calls that tests make to one of their own functions or classes."""
    called = (use.node for use in places(tracer, definition) if not use.within and use.node.is_in("Call", "func"))
    return list(dict.fromkeys(node.parent for node in called if not definition.contains(node)))


def values(tracer: Tracer, node: Node, asked: frozenset[Node] = frozenset()) -> list[Value]:
    """Like `Tracer.origins`. A mock that a patch makes is known by the patch's call."""
    return list(dict.fromkeys(found for value in tracer.origins(node) for found in resolved(tracer, value, asked)))


def nodes_of(tracer: Tracer, node: Node) -> list[Node]:
    """Those of its `values` that are no more than the node that makes them."""
    return [value for value in values(tracer, node) if isinstance(value, Node)]


def items(tracer: Tracer, box: Box) -> list[Value]:
    return [found for value in tracer.contents(box, ITEM) for found in resolved(tracer, value)]


def resolved(tracer: Tracer, value: Value, asked: frozenset[Node] = frozenset()) -> list[Value]:
    if isinstance(value, Node) and value.calls("start"):
        started = [found for part in value["func"].children for found in values(tracer, part, asked)]
        return [found for found in started if patch_at(found)] or [value]
    if not isinstance(value, Unknown) or not tracer.in_tests(value.node):
        return [value]
    parameter = value.node
    if parameter.kind != "Param":  # a mock that is handed a list adds nothing to it
        return [] if any(isinstance(found, Box) for found in tracer.origins(parameter)) else [value]
    if parameter in asked:
        return []
    if patch := injected(parameter.parent).get(parameter):
        return [patch.call]
    sources = [*_parametrized(tracer, parameter)] or [*_passed(tracer, parameter)]
    return [found for source in sources for found in values(tracer, source, asked | {parameter})] or [value]


def _parametrized(tracer: Tracer, parameter: Node) -> Iterator[Node]:
    for mark in parameter.parent.all("decorators"):
        if mark.kind != "Call" or mark["func"].text != "parametrize" or len(mark.positional) < 2:
            continue
        spelled, table = mark.positional[:2]
        names = (spelled.string or "").replace(",", " ").split() or [node.string or "" for node in spelled.children]
        tables = tracer.origins(table) if parameter.text in names else []
        for row in (row for found in tables if isinstance(found, Box) for row in found.node.all("elements")):
            is_bare = len(names) == 1 and spelled.string and not row.calls("param")
            cells = [row] if is_bare else row.positional or row.all("elements")
            yield from cells[names.index(parameter.text) :][:1]


def _passed(tracer: Tracer, parameter: Node) -> Iterator[Node]:
    function = parameter.parent
    for call in calls_of(tracer, function):
        edges, surely = Invocation(call, function, is_bound=is_method(function)).arguments(parameter)
        yield from (edge.source for edge in edges if not edge.take and not edge.put)
        if not surely:
            yield from parameter.all("default")
