"""Looks at all that goes into a keyword's value, and asks the rules about each piece where it is built.

Calls that send one history would each find the same. So it is first tried for no call in particular, and what comes of
that serves them all. Only where a rule asks which call it is, is it done for each.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

from migrator.calls.entries import Entries, as_unknown, dict_entries, is_absent
from migrator.calls.request import Request, Requests
from migrator.calls.types import may_name_chat_types, retyped
from migrator.rule import Built, Hold, Inspect, Opaque, Provides, Requires, Rewrite, Rule, Shape, Step
from migrator.rule.facts import Fact
from migrator.rule.registry import ask_first, rule_named
from migrator.rule.subjects import WhichCallError
from migrator.syntax.contexts import awaited
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.solver import remembered
from migrator.trace.tracer import Tracer
from migrator.trace.values import ITEM, SAME, Box, Edge, Unknown, Value, node_of
from migrator.trace.writes import writes_through

T = TypeVar("T")
_Said = tuple[Entries | None, list[tuple[Rule, Step]]]  # a dict's items, and the steps of the rule that claims it


def inspection_of(request: Request, step: Inspect) -> Inspection:
    """Other calls may get the same object, so it must not be changed."""
    first, *others = request.tracer.origins(step.node)
    is_one = step.each and not others
    if is_one and isinstance(first, Box) and first.kind != "dict" and request.tracer.origins(first.node) == [first]:
        step = Inspect(first.node, step.shape, each=True)  # whatever name each call has for it
    has_tools = any(map(request.may_set, ("tools", "functions")))
    return _shared(Inspection, request.requests, request, step, has_tools)


def _shared(work: Callable[..., T], requests: Requests, request: Request | None, *arguments: Hashable) -> T:
    def for_any_call() -> T | None:
        try:
            return work(requests, None, *arguments)
        except WhichCallError:
            return None

    return requests.recall((work, *arguments), for_any_call) or work(requests, request, *arguments)


class Inspection:
    def __init__(self, requests: Requests, request: Request | None, step: Inspect, has_tools: bool) -> None:
        self.requests, self.request, self.tracer = requests, request, requests.tracer
        self.shape, self.has_tools = step.shape, has_tools
        self.holds: list[Hold] = []
        self.obstacles: list[Hold] = []  # to rewriting the value at its source
        self.rewrites: list[tuple[Rule, Rewrite]] = []
        self.provides: set[Fact] = set()
        self.requires: list[Requires] = []
        self.edited: dict[tuple[Node, bool], None] = {}  # and whether it turns into any number of items
        # As in `Converted`.
        self.dicts: list[Entries] = []
        self.unseen: list[Value] = []
        self.items: list[Entries | None] = []
        self.seen: set[Hashable] = set()
        self.made: dict[Node, None] = {}

        self.inspect(step)
        # One obstacle settles it, so the costly checks come last and stop at the first.
        for made in self.made:
            if not self.obstacles and may_name_chat_types(self.tracer, made):
                self.retype(made)

    def inspect(self, step: Inspect) -> None:
        for value in self.tracer.origins(step.node):
            if not step.each:
                self.build(value, step.node, step.shape)
            elif isinstance(value, Box) and value.kind != "dict":
                self.each(value, step.shape)
            elif step.shape is not Shape.PART and not is_absent(value):
                unknown = as_unknown(value, step.node)
                self.lose_sight(step.shape, unknown.node, unknown.why)
                self.unseen.append(value)
                self.look_for_evidence(value, step)

    def each(self, box: Box, shape: Shape) -> None:
        if (box, shape) in self.seen:
            return
        self.seen.add((box, shape))
        self.made[box.node] = None
        for edge in self.tracer.edges_into(box):
            if not isinstance(edge, Unknown):
                self.element(edge, shape)
            elif not self.is_only_consulted(edge):
                self.lose_sight(shape, edge.node, edge.why)

    def lose_sight(self, shape: Shape, node: Node, why: str) -> None:
        self.obstacles.append(Opaque(node, why))
        if shape is self.shape:
            self.items.append(None)

    def is_only_consulted(self, gap: Unknown) -> bool:
        """Whether a conversation without tools is handed to a library for an answer, and so is not being filled."""
        argument = gap.node.parent
        if self.shape is not Shape.MESSAGE or not argument.is_in("Call", "args") or argument.mark:
            return False
        is_answer_used = awaited(argument.parent).parent.kind != "Expr"
        return is_answer_used and not self.has_tools

    def element(self, edge: Edge, shape: Shape) -> None:
        if len(edge.put) > 1 or edge.take not in ((), (ITEM,), (SAME,)):
            self.lose_sight(shape, edge.source, "it is built in a way that we do not follow")
        elif not edge.take:
            self.inspect(Inspect(edge.source, shape))
        elif shape is Shape.PART and not all(isinstance(v, Box) for v in self.tracer.origins(edge.source)):
            self.obstacles.append(Opaque(edge.source, "it comes from code or data that we cannot read"))
        else:
            self.inspect(Inspect(edge.source, shape, each=True))

    def look_for_evidence(self, value: Value, step: Inspect) -> None:
        """What the project visibly puts into a list that we cannot trace may be more than an adapter can convert."""
        node = node_of(value) or step.node
        if (value, step.shape) in self.seen:
            return
        self.seen.add((value, step.shape))
        twins = _twins(self.tracer, node) if node.is_a("Attribute", "Subscript") else []
        for start in dict.fromkeys([node, step.node, *twins]):
            if is_target(start):
                self.inspect(Inspect(start, step.shape, each=True))
            for edge in _put_into(self.tracer, start):
                self.element(edge, step.shape)

    def build(self, value: Value, given: Node, shape: Shape) -> None:
        if (value, given, shape) in self.seen:
            return
        self.seen.add((value, given, shape))
        entries, steps = _shared(_said, self.requests, self.request, value, given, shape)
        gaps = [gap for gap in entries.gaps if not self.is_only_consulted(gap)] if entries else []
        if shape is self.shape:
            self.items.append(None if gaps else entries)
        if entries:
            self.dicts.append(entries)
        elif not steps:
            self.unseen.append(value)
        if not steps or gaps:
            unknown = gaps[0] if gaps else as_unknown(value, given)
            self.obstacles.append(Opaque(unknown.node, unknown.why))
        for rule, step in steps:
            match step:
                case Rewrite():
                    self.rewrites.append((rule, step))
                    self.edited[step.node, step.resizes] = None
                case Inspect():
                    self.inspect(step)
                case Opaque():
                    self.obstacles.append(step)
                case Hold():
                    self.holds.append(step)
                case Provides():
                    self.provides.add(step.fact)
                case Requires():
                    self.requires.append(step)
                    self.edited[step.node, True] = None
        if isinstance(value, Box):
            self.made[value.node] = None

    def retype(self, made: Node) -> None:
        for node in self.requests.once(_typed_places, made):
            edits = retyped(self.tracer, node)
            if edits is None:
                self.obstacles.append(Opaque(node, "its annotation names a Chat type with no counterpart"))
            elif edits:
                rewrite = Rewrite(edits[0].anchor, "Chat Completions type", edits, "name the Responses type")
                self.rewrites.append((rule_named("chat-type"), rewrite))
                self.edited[made, False] = None


def _said(requests: Requests, request: Request | None, value: Value, given: Node, shape: Shape) -> _Said:
    entries = dict_entries(requests.tracer, [value], given) if isinstance(value, Box) else None
    built = Built(requests, request, value, given, entries)
    return entries, ask_first(("build", shape), built) or ask_first(("build last", shape), built)


@remembered
def _twins(tracer: Tracer, node: Node) -> list[Node]:
    """The expressions that are written the same, and so may be the same object although we cannot trace that."""
    word = node.text or node["value"].text
    pattern = r"\W+".join(re.findall(r"\w+", node.code)[-3:])
    near = tracer.readable(tracer.workspace.matching(word, pattern, node.module.path)) if word else []
    named = (other for module in near or () for other in module.attributes[word])
    return [other for found in named for other in (found, found.parent) if other.is_same_as(node)]


@remembered
def _put_into(tracer: Tracer, container: Node) -> list[Edge]:
    return [edge for use in tracer.uses(container) if not use.within for edge in writes_through(use.node)]


def _typed_places(requests: Requests, made: Node) -> Iterator[Node]:
    """Those that a value reaches, and that have a Chat type."""
    return (use.node for use in requests.tracer.uses(made) if retyped(requests.tracer, use.node) != [])
