"""Follows a call's result through the project and has the rules claim each use of it."""

from __future__ import annotations

from collections.abc import Hashable

from msgspec.structs import replace

from migrator.calls.observers import is_harmless
from migrator.calls.types import retyped
from migrator.edit.conditions import is_dead
from migrator.edit.model import Decision
from migrator.engine.call_plan import CallPlan, Lessons, Need, excerpt
from migrator.rule import ClaimedReads, Converts, Follow, Hold, Provides, Read, Requires, Rewrite, Rule, Trait
from migrator.rule.facts import Fact
from migrator.rule.registry import ask_all, ask_first, rule_named
from migrator.rule.steps import HasShape, Step
from migrator.spec.results import Shape
from migrator.syntax.contexts import awaited, field_read
from migrator.syntax.tree import Node
from migrator.trace.values import ITEM, Element, How, Use, is_inert, node_of

_BY_HAND = "Pass --bridge to keep the Chat shape, or use only the fields that you need here, such as the text."


class KeepsChatShape(Fact, frozen=True):
    """A value that was converted back gets here."""

    node: Node


class ReadWalk:
    def __init__(self, plan: CallPlan, lessons: Lessons) -> None:
        self.plan, self.lessons, self.request = plan, lessons, plan.request
        self.tracer = plan.request.tracer
        self.claimed = ClaimedReads(plan.request)
        self.followed: set[Follow] = set()

    def finish(self) -> None:
        self.claimed.edits = self.plan.edits
        self.claimed.left_out = {key for key, name in self.plan.rekeyed.items() if name is None}
        for rule, step in ask_all("tidy", self.claimed):
            self.take(rule, step, self.request, self.request)

    def take(self, rule: Rule, step: Step, subject: Hashable, fallback: Hashable) -> None:
        """`subject` is given up on if the step's own need fails; `fallback` if something further on is unclaimed."""
        match step:
            case Rewrite():
                self.plan.rewrites.append((rule, step))
            case Hold():
                self.refuse(fallback, step)
            case Follow() if step not in self.followed:
                self.followed.add(step)
                self.follow(step, subject if step.can_convert and self.request.settings.adapters else fallback)
            case Converts():
                later = (
                    use.node for use in self.tracer.uses(step.node) if use.node is not step.node and not use.within
                )
                self.plan.provides.update(KeepsChatShape(node) for node in later)
            case Provides():
                self.plan.provides.add(step.fact)
            case Requires():
                hold = Hold(step.node, step.why, step.way_forward, can_bridge=True, rule=rule.name)
                self.plan.needs.append(Need(step.fact, subject, hold))

    def refuse(self, fallback: Hashable, hold: Hold) -> None:
        if fallback is self.request:
            self.plan.holds.append(hold)
        else:
            self.lessons.give_up(fallback, hold)

    def follow(self, follow: Follow, fallback: Hashable) -> None:
        self.plan.provides.add(
            HasShape(follow.value or (Element(follow.node) if follow.each else follow.node), follow.shape)
        )
        if follow.same_as:
            self.claimed.same_as[follow.node] = follow.same_as
        uses = self.tracer.walk(
            follow.node, (ITEM,) if follow.each else (), lambda at: self.claim(at, follow, fallback)
        )
        for use in uses:
            if not is_harmless(use):
                if not self.is_dead(use.node):
                    is_anothers = follow.shape is Shape.COMPLETION and self.may_read_another(use)
                    self.refuse(self.or_result(fallback) if is_anothers else fallback, self.unclaimed(use, follow))
            elif (edits := retyped(self.tracer, use.node)) is None:
                self.refuse(fallback, self.hold(use.node, "Its annotation names a Chat type with no counterpart."))
            elif edits:
                rewrite = Rewrite(edits[0].anchor, "Chat Completions type", edits, "name the Responses type")
                self.plan.rewrites.append((rule_named("chat-type"), rewrite))
                if not use.within:
                    self.need_only_ours(use.node, follow, fallback)

    def claim(self, node: Node, follow: Follow, fallback: Hashable) -> bool:
        traits = self.lessons.pool_traits(node, self.request)
        if Trait.FUNCTIONS in traits and Trait.NEW_TOOLS in traits:
            return False
        field = field_read(node)
        if field and Trait.DICT_LIKE not in traits and (field.spelling in ("key", "get")) != follow.is_dumped:
            field = None
        subject = field.node if field else node
        is_given_up = self.lessons.given_up(subject, self.request) is not None
        read = Read(self.request, node, follow.shape, traits, field, is_given_up)
        steps = [] if follow.is_dumped else ask_first(("use", follow.shape), read)
        if field and not steps and field.spelling != "hasattr":
            steps = ask_first(("read", follow.shape, field.name), read)
        if not steps:
            return False
        self.claimed.reads.append(read)
        self.need_only_ours(node, follow, fallback, allows_none=not (field and field.default))
        for rule, step in steps:
            if follow.is_dumped and isinstance(step, Follow):  # a part that is rebuilt would be no dict
                step = replace(step, is_dumped=True, can_convert=False)
            self.take(rule, step, subject, fallback)
        return True

    def or_result(self, fallback: Hashable) -> Hashable:
        """Before the call is given up on, a rule may yet give its whole result Chat's shape."""
        result = awaited(self.request.node)
        return result if fallback is self.request and not self.lessons.given_up(result, self.request) else fallback

    def may_read_another(self, use: Use) -> bool:
        """Whether a field is read where another provider's result may be too."""
        made = filter(None, (node_of(value) for value in self.tracer.origins(use.node) if not is_inert(value)))
        return not use.within and bool(field_read(use.node)) and not all(map(self.request.requests.at, made))

    def need_only_ours(self, node: Node, follow: Follow, fallback: Hashable, *, allows_none: bool = True) -> None:
        """Code can be rewritten only if all that reaches it changes shape too."""
        fallback = self.or_result(fallback)
        reason = f"`{excerpt(node)}` may also hold a value that stays as it is"
        for value in self.tracer.origins(node):
            if (made := node_of(value)) and self.is_dead(made):
                continue
            if not is_inert(value) or not (allows_none or follow.shape in (Shape.USAGE, Shape.USAGE_DETAILS)):
                hold = self.hold(
                    node, f"{reason}{_made_at(node_of(value))}.", "Read the two in separate code, or pass --bridge."
                )
                self.plan.needs.append(Need(HasShape(value, follow.shape), fallback, hold))
        self.plan.needs.append(Need(KeepsChatShape(node), fallback, self.hold(node, f"{reason}."), is_denial=True))

    def is_dead(self, node: Node) -> bool:
        return any(is_dead(node, edit) for edit in self.plan.edits if isinstance(edit, Decision))

    def unclaimed(self, use: Use, follow: Follow) -> Hold:
        node, name = use.node, follow.shape.value
        if use.how in (How.LOST, How.SHOWN):
            return self.hold(node, f"The {name} goes where we cannot follow: {use.why}.")
        if node.parent.is_in("Call", "args"):
            return self.hold(node, f"The {name} is passed to `{excerpt(node.parent.parent['func'])}`.")
        if not use.within and (field := field_read(node)):
            reason = f"`{field.name}` of the {name} has no safe form in Responses."
            return self.hold(field.node, reason, "Do without it, or pass --bridge.")
        return self.hold(node, f"The {name} is used whole, and would look different.")

    def hold(self, node: Node, reason: str, way_forward: str = _BY_HAND) -> Hold:
        return Hold(node, reason, way_forward, can_bridge=True)


def _made_at(node: Node | None) -> str:
    return f", from {node.module.path.name}:{node.module.source.place(node.start, node.start).line}" if node else ""
