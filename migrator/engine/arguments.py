"""Rewrites a keyword's value where it is built if nobody else would notice, and otherwise converts it at the call."""

from __future__ import annotations

from collections.abc import Hashable

from msgspec.structs import replace

from migrator.calls.observers import observers
from migrator.calls.request import Request
from migrator.edit.build import builtin, pass_through, wrap
from migrator.edit.model import Adapter, Part
from migrator.engine.call_plan import CallPlan, Lessons, Need, excerpt
from migrator.engine.inspection import inspection_of
from migrator.engine.late_conversion import at_the_call, may_go_stale
from migrator.rule import (
    Converted,
    Hold,
    Inspect,
    Opaque,
    Prepare,
    Reshape,
    Rewrite,
    Rule,
    Shape,
    Suffices,
)
from migrator.rule.facts import Fact
from migrator.rule.registry import ask_all
from migrator.syntax.tree import Node
from migrator.trace.values import Box, Unknown

_NO_ADAPTERS = "Allow generated functions by leaving out --no-adapters."


class _RewrittenAtSource(Fact, frozen=True):
    call: Request
    value: Node


class Reshaping:
    def __init__(self, plan: CallPlan, lessons: Lessons, rule: Rule, step: Reshape) -> None:
        self.plan, self.lessons, self.rule, self.step = plan, lessons, rule, step
        self.request, self.tracer = plan.request, plan.request.tracer
        self.subject = ("argument", step.entry.value)
        self.found = found = inspection_of(self.request, Inspect(step.entry.value, step.shape, step.each))
        self.converted = Converted(self.request, step.entry.value, found.dicts, found.unseen, found.items)
        self.obstacles = list(found.obstacles)
        self.needs: list[Need] = []
        self.seen: set[Hashable] = set()

    def run(self) -> None:
        value = self.step.entry.value
        self.plan.holds += self.found.holds
        for required in self.found.requires:
            self.need(required.fact, required.node, required.why)
        for made, resizes in self.found.edited:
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
        self.plan.rewrites += self.found.rewrites
        self.plan.needs += self.needs
        self.plan.provides |= {*self.found.provides, _RewrittenAtSource(self.request, self.step.entry.value)}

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
        self.needs.append(Need(fact, self.subject, Opaque(node, why)))
