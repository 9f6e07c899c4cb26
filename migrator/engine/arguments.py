"""Rewrites a keyword's value where it is built if nobody else would notice, and otherwise converts it at the call."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from migrator.calls.entries import as_unknown, dict_entries, is_absent
from migrator.calls.observers import observers
from migrator.calls.request import Request, Requests
from migrator.calls.types import retyped
from migrator.edit.build import builtin, pass_through, wrap
from migrator.edit.model import Adapter, Part
from migrator.engine.call_plan import CallPlan, Lessons, Need, excerpt
from migrator.engine.late_conversion import at_the_call, may_go_stale
from migrator.rule import (
    Built,
    Converted,
    Hold,
    Inspect,
    Opaque,
    Prepare,
    Provides,
    Requires,
    Reshape,
    Rewrite,
    Rule,
    Shape,
    Suffices,
)
from migrator.rule.facts import Fact
from migrator.rule.registry import ask_all, ask_first, rule_named
from migrator.syntax.contexts import awaited
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.values import ITEM, SAME, Box, Edge, Unknown, Value, node_of
from migrator.trace.writes import writes_through

_NO_ADAPTERS = "Allow generated functions by leaving out --no-adapters."


class _RewrittenAtSource(Fact, frozen=True):
    call: Request
    value: Node


class Reshaping:
    def __init__(self, plan: CallPlan, lessons: Lessons, rule: Rule, step: Reshape) -> None:
        self.plan, self.lessons, self.rule, self.step = plan, lessons, rule, step
        self.request, self.tracer = plan.request, plan.request.tracer
        self.subject = ("argument", step.entry.value)
        self.native = CallPlan(plan.request)
        self.obstacles: list[Hold] = []
        self.seen: set[Hashable] = set()
        self.converted = Converted(self.request, step.entry.value, [], [], [])
        self.made: dict[Node, None] = {}
        self.edited: dict[tuple[Node, bool], None] = {}  # and whether it turns into any number of items

    def run(self) -> None:
        value = self.step.entry.value
        self.inspect(Inspect(value, self.step.shape, self.step.each))
        # One obstacle settles it, so the costly checks come last and stop at the first.
        for made in self.made:
            self.retype(made)
        for made, resizes in self.edited:
            self.keep_private(made, resizes=resizes)
        if given_up := self.lessons.given_up(self.subject, self.request):
            self.obstacles.append(given_up)
        if self.obstacles:
            self.convert(self.obstacles[0])
            return
        if self.step.shape is Shape.MESSAGE and any(
            isinstance(found, Box) and found.kind == "other" for found in self.tracer.origins(value)
        ):
            listed: list[Part] = [builtin("list"), "("]
            self.take_copy(listed, ")", Rewrite(value, "", [wrap(value, listed, [")"])]))
        self.plan.rewrites += self.native.rewrites
        self.plan.needs += self.native.needs
        self.plan.provides |= {*self.native.provides, _RewrittenAtSource(self.request, self.step.entry.value)}

    def convert(self, obstacle: Hold) -> None:
        entry, adapter = self.step.entry, self.step.adapter
        if not self.request.settings.adapters:
            reason = f"`{entry.key}` cannot be rewritten at its source: {obstacle.reason}."
            self.plan.holds.append(Hold(obstacle.node, reason, _NO_ADAPTERS, can_bridge=True, rule=self.rule.name))
            return
        prepared: list[Part] = []
        closing, options = "", self.step.options
        for _, step in ask_all(("convert", self.step.shape), self.converted):
            if isinstance(step, Prepare):
                prepared += [Adapter(step.adapter), "("]
                closing += ")"
            elif isinstance(step, Suffices):
                adapter, options = step.adapter, ()
            else:
                self.plan.holds.append(step)
        before: list[Part] = [Adapter(adapter), "(", *prepared]
        after = closing + "".join(f", {option}" for option in options) + ")"
        edit = wrap(entry.value, before, [after]) if closing else pass_through(adapter, entry.value, *options)
        remedy = f"convert it at the call with `{adapter}`, because {obstacle.reason}"
        self.take_copy(before, after, Rewrite(entry.holder, f"`{entry.key}` has Chat's shape", [edit], remedy))

    def take_copy(self, before: list[Part], after: str, rewrite: Rewrite) -> None:
        entry = self.step.entry
        if may_go_stale(self.request, entry):
            if edits := at_the_call(self.request, entry, before, after):
                rewrite = replace(rewrite, edits=edits)
            else:
                reason = f"`{entry.key}` needs converting, but may change between here and the call."
                hold = Hold(entry.holder, reason, f"Pass `{entry.key}` in the call itself, or pass --bridge.", True)
                self.plan.holds.append(replace(hold, rule=self.rule.name))
        self.plan.rewrites.append((self.rule, rewrite))

    def inspect(self, step: Inspect) -> None:
        for value in self.tracer.origins(step.node):
            if not step.each:
                self.build(value, step.node, step.shape)
            elif isinstance(value, Box) and value.kind != "dict":
                self.each(value, step.shape)
            elif step.shape is not Shape.PART and not is_absent(value):
                unknown = as_unknown(value, step.node)
                self.lose_sight(step.shape, unknown.node, unknown.why)
                self.converted.unseen.append(value)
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
        if shape is self.step.shape:
            self.converted.items.append(None)

    def is_only_consulted(self, gap: Unknown) -> bool:
        """Whether a conversation without tools is handed to a library for an answer, and so is not being filled."""
        argument = gap.node.parent
        if self.step.shape is not Shape.MESSAGE or not argument.is_in("Call", "args") or argument.mark:
            return False
        is_answer_used = awaited(argument.parent).parent.kind != "Expr"
        return is_answer_used and not any(map(self.request.may_set, ("tools", "functions")))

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
        workspace, twins = self.tracer.workspace, []
        if node.is_a("Attribute", "Subscript"):
            word = node.text or node["value"].text
            pattern = r"\W+".join(re.findall(r"\w+", node.code)[-3:])
            near = workspace.readable(workspace.matching(word, pattern, node.module.path)) if word else []
            named = (other for module in near or () for other in module.attributes.get(word, []))
            twins = [other for found in named for other in (found, found.parent) if other.is_same_as(node)]
        for start in dict.fromkeys([node, step.node, *twins]):
            if is_target(start):
                self.inspect(Inspect(start, step.shape, each=True))
            for use in self.tracer.uses(start):
                if not use.within:
                    for edge in writes_through(use.node):
                        self.element(edge, step.shape)

    def build(self, value: Value, given: Node, shape: Shape) -> None:
        if (value, given, shape) in self.seen:
            return
        self.seen.add((value, given, shape))
        entries = dict_entries(self.tracer, [value], given) if isinstance(value, Box) else None
        built = Built(self.request, value, given, entries)
        steps = ask_first(("build", shape), built) or ask_first(("build last", shape), built)
        gaps = [gap for gap in entries.gaps if not self.is_only_consulted(gap)] if entries else []
        if shape is self.step.shape:
            self.converted.items.append(None if gaps else entries)
        if entries:
            self.converted.seen.append(entries)
        elif not steps:
            self.converted.unseen.append(value)
        if not steps or gaps:
            unknown = gaps[0] if gaps else as_unknown(value, given)
            self.obstacles.append(Opaque(unknown.node, unknown.why))
        for rule, step in steps:
            match step:
                case Rewrite():
                    self.native.rewrites.append((rule, step))
                    self.edited[step.node, step.resizes] = None
                case Inspect():
                    self.inspect(step)
                case Opaque():
                    self.obstacles.append(step)
                case Hold():
                    self.plan.holds.append(step)
                case Provides():
                    self.native.provides.add(step.fact)
                case Requires():
                    self.need(step.fact, step.node, step.why)
                    self.edited[step.node, True] = None
        if isinstance(value, Box):
            self.made[value.node] = None

    def retype(self, made: Node) -> None:
        if self.obstacles:
            return
        for node in self.request.requests.once(_typed_places, made):
            edits = retyped(self.tracer, node)
            if edits is None:
                self.obstacles.append(Opaque(node, "its annotation names a Chat type with no counterpart"))
            elif edits:
                rewrite = Rewrite(edits[0].anchor, "Chat Completions type", edits, "name the Responses type")
                self.native.rewrites.append((rule_named("chat-type"), rewrite))
                self.edited[made, False] = None

    def keep_private(self, made: Node, *, resizes: bool = False) -> None:
        key = self.step.entry.key
        found = observers(self.request.requests, made, resizes=resizes, sent_as=key) if not self.obstacles else ()
        if found in self.seen:
            return
        self.seen.add(found)
        for observer in found:
            if isinstance(observer, Unknown):
                self.obstacles.append(Opaque(observer.node, observer.why))
                continue
            why = f"it is shared with `{excerpt(observer.site.method)}`, which keeps Chat's shape"
            shared = observer.entries.named(key)
            for entry in shared:
                self.need(_RewrittenAtSource(observer, entry.value), observer.node, why)
            if not shared:
                self.obstacles.append(Opaque(observer.node, why))

    def need(self, fact: Fact, node: Node, why: str) -> None:
        self.native.needs.append(Need(fact, self.subject, Opaque(node, why)))


def _typed_places(requests: Requests, made: Node) -> Iterator[Node]:
    """Those that a value reaches, and that have a Chat type."""
    return (use.node for use in requests.tracer.uses(made) if retyped(requests.tracer, use.node) != [])
