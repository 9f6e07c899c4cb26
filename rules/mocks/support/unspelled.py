"""Fake clients that answer or watch Chat Completions without spelling it, so that no edit can move them."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.rule import Hold
from migrator.rule.syntax import Node, comparison_of, is_target, is_tested
from migrator.rule.trace import Edge, Tracer, own_members

from .coverage import Coverage
from .flow import calls_of, nodes_of, places, tests_matching
from .methods import StandIn
from .objects import material_of
from .patches import patch_at
from .sites import MockSite

_CATCH_ALLS = ("__getattr__", "__getattribute__")
_RECORDS = ("method_calls", "mock_calls")


def unspelled_mocks(coverage: Coverage, near: Node) -> Iterator[MockSite]:
    tracer = coverage.tracer
    for module in tests_matching(tracer, "__getattr", "def __getattr", near):
        for cls in module.classes:
            if any(own_members(cls, name) for name in _CATCH_ALLS):
                stuck = Hold(cls, "This fake client makes its fields up, so we cannot move what it answers.")
                yield _site(coverage, stuck, [cls, *calls_of(tracer, cls)])
    for name in _RECORDS:
        for module in tests_matching(tracer, name, name, near):
            for record in module.attributes[name]:
                if not _asks_only_if_empty(record):
                    stuck = Hold(record, f"The test reads the client's `{name}`, which would list other calls.")
                    yield _site(coverage, stuck, _mocks_under(tracer, record["value"]))


def _asks_only_if_empty(record: Node) -> bool:
    compared = comparison_of(record)
    return bool(is_tested(record) or (compared and compared.other.is_empty("List")))


def _mocks_under(tracer: Tracer, node: Node) -> list[Node]:
    """The mock that an expression is, or is the client's part of."""
    found = []
    for value in nodes_of(tracer, node):
        if patch_at(value) or material_of(tracer, value):
            found.append(value)
        elif value.kind == "Attribute" and value.text in ("chat", "completions", "beta", "return_value"):
            found += _mocks_under(tracer, value["value"])
    return found


def _site(coverage: Coverage, stuck: Hold, fakes: list[Node]) -> MockSite:
    """It covers the calls whose client may be one of the fakes."""
    tracer = coverage.tracer
    site = MockSite(stuck.node, StandIn(tracer), stuck=stuck)
    if fakes:
        replaced = {name for fake in fakes for name in _names_replaced(tracer, fake)}
        for call in coverage.run_with(stuck.node):
            if any(step in fakes or step.text in replaced for step in _way_to(tracer, call.site.client)):
                site.calls.append(call)
    return site


def _names_replaced(tracer: Tracer, fake: Node, depth: int = 0) -> Iterator[str]:
    """The names in whose place a test puts a fake, or something that gives it."""
    if depth > 3:
        return
    if patch := patch_at(fake):
        yield patch.name
    for node in (use.node for use in places(tracer, fake)):
        holder = node.parent.parent if node.parent.is_in("Call", "args") else node.parent
        if node.kind == "Attribute" and is_target(node):
            yield node.text
            givers = _mocks_under(tracer, node)
        else:
            is_giver = holder.kind == "Lambda" or material_of(tracer, holder) or patch_at(holder)
            givers = [holder] if is_giver else []
        if node.parent.kind == "Return" and (function := node.enclosing("FunctionDef")):
            givers.append(function)
        for giver in givers:
            yield from _names_replaced(tracer, giver, depth + 1)


def _way_to(tracer: Tracer, client: Node) -> set[Node]:
    """The expressions that a client passes on its way to a call, and the functions and classes that make it."""
    way, waiting = {client}, [client]
    for node in waiting:
        sources = [feed.source for feed in tracer.feeds(node) if isinstance(feed, Edge)]
        if node.kind == "Call":
            sources.append(node["func"])
        elif node.kind == "Attribute" and node["value"].text == "openai":
            sources.append(node["value"])
        waiting += [source for source in dict.fromkeys(sources) if source not in way]
        way.update(sources)
    return way
