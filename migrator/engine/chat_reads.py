"""Mends Chat's reads of a Response with the migration's own rules, as if the call had just been moved."""

from __future__ import annotations

from collections.abc import Hashable
from weakref import WeakKeyDictionary

from migrator.calls.request import Trait
from migrator.edit.model import Edit
from migrator.engine.call_plan import Blocked, CallPlan, Lessons, adapters_in
from migrator.engine.reads import ReadWalk
from migrator.rule import Follow, Hold, Shape
from migrator.rule.registry import rule_named
from migrator.rule.responses.call import Call, Review
from migrator.rule.responses.inputs import Sent
from migrator.rule.responses.outputs import ResultPart
from migrator.rule.responses.ownership import other_user
from migrator.rule.responses.steps import Obstacle
from migrator.spec.methods import DICT_DUMPS
from migrator.syntax.contexts import Field, comparison_of
from migrator.syntax.tree import Node

_MOVED_FIELDS = {"choices": ("output", "output_text"), "created": ("created_at",)}
_HELPER_EVENTS = ("content.", "refusal.", "tool_calls.", "logprobs.")
_PLANS: WeakKeyDictionary[Review, dict[Node, tuple[list[Edit], Obstacle | None]]] = WeakKeyDictionary()


def response_reads(call: Call) -> list[tuple[Node, Field]]:
    found = (
        pair for name, instead in _MOVED_FIELDS.items() for pair in call.misreads(ResultPart.RESPONSE, name, *instead)
    )
    return [(sight.node, field) for sight, field in found]


def chunk_reads(call: Call) -> list[Field]:
    return [
        field for name in ("choices", "usage") for _, field in call.misreads(ResultPart.EVENT, name, "type", "response")
    ]


def helper_reads(call: Call) -> list[Node]:
    """Chat's names for the events and the result of the `.stream()` helper."""
    compared = (
        comparison_of(f.node) for sight, f in call.reads(ResultPart.EVENT, "type") if call.outputs.is_sure(sight.node)
    )
    names = [found.other for found in compared if found and (found.other.string or "").startswith(_HELPER_EVENTS)]
    return [*names, *(field.node for _, field in call.misreads(ResultPart.STREAM, "get_final_completion"))]


def mended(call: Call) -> tuple[list[Edit], Obstacle | None]:
    """The edits for all of a call's Chat reads, or what is in their way."""
    if call.review not in _PLANS:
        _PLANS[call.review] = {draft.request.node: _outcome(draft) for draft in _plan(call.review)}
    return _PLANS[call.review][call.node]


def _outcome(draft: CallPlan) -> tuple[list[Edit], Obstacle | None]:
    holds = (Obstacle(blocked.hold.node, blocked.hold.reason.rstrip(".")) for blocked in draft.blocks)
    return draft.edits, next(holds, None)


def _plan(review: Review) -> list[CallPlan]:
    lessons = Lessons()
    histories: set[Hashable] = {
        ("history", item.given)
        for call in review.calls
        for item in call.items
        if _may_be_a_reply(item) and not other_user(call.request, item.given, resizes=True)
    }
    while True:
        learnt = lessons.learnt
        drafts = [_draft(call, lessons) for call in review.calls]
        live = [draft for draft in drafts if not draft.blocks]
        provided = histories.union(*(draft.provides for draft in live))
        for need in (need for draft in live for need in draft.needs) if learnt == lessons.learnt else ():
            if (need.fact in provided) == need.is_denial:
                lessons.give_up(need.subject, need.blocked)
        if learnt == lessons.learnt:
            return drafts


def _draft(call: Call, lessons: Lessons) -> CallPlan:
    request, draft = call.request, CallPlan(call.request)
    request.traits |= _traits(call)
    is_plain_stream = request.streams and not request.parses and not request.site.accessor
    if chunk_reads(call) and (not is_plain_stream or call.reads(ResultPart.EVENT, "type", "response", "delta", "item")):
        _hold(draft, call.node, "The result is not read only as a stream of chunks")
        return draft
    walk = ReadWalk(draft, lessons)
    for node, shape in _starts(call):
        if not call.outputs.is_sure(node):
            _hold(draft, node, "Other values reach this code too")
        draft.provides |= {(value, shape) for value in call.tracer.origins(node)}
        if not walk.claim(node, Follow(node, shape), request):
            _hold(draft, node, "This read has no safe form in Responses")
    walk.finish()
    draft.blocks += filter(None, [lessons.given_up(request, request)])
    for _, rewrite in draft.rewrites:
        if rewrite.floor and not request.allows_sdk(rewrite.floor):
            _hold(draft, rewrite.node, f"This needs openai {rewrite.floor}")
    adapters = adapters_in(draft.edits)
    if adapters and not request.settings.adapters:
        _hold(draft, call.node, f"This needs the generated function `{adapters[0]}`, which --no-adapters rules out")
    if {"to_chat_message", "to_chat_tool_calls"}.intersection(adapters) and _may_be_sent_again(call, draft):
        _hold(draft, call.node, "The reply is needed in Chat's shape, and Responses would refuse that as input")
    return draft


def _may_be_sent_again(call: Call, draft: CallPlan) -> bool:
    """Whether a call in a file that the reply reaches sends something that may be a reply."""
    reads = (rewrite.node for _, rewrite in draft.rewrites)
    reached = {call.node.module, *(use.node.module for node in reads for use in call.tracer.uses(node))}
    sent = (item for other in call.review.calls for item in other.items)
    return any(_may_be_a_reply(item) for item in sent if {item.given.module, item.request.node.module} & reached)


def _traits(call: Call) -> Trait:
    """What Responses' own keywords say of the result. A stored reply of unknown origin may call tools."""
    traits = Trait(0) if call.makers else Trait.TOOLS | Trait.NEW_TOOLS
    for maker in call.makers:
        traits |= maker.request.traits
    return traits


def _starts(call: Call) -> list[tuple[Node, Shape]]:
    starts = [(node, Shape.COMPLETION) for node, _ in response_reads(call)]
    if chunk_reads(call):
        starts.append((call.node, Shape.STREAM))
    if helper_reads(call):
        starts += [
            (sight.node, Shape.HELPER_STREAM) for sight, _ in call.reads(ResultPart.STREAM, "get_final_completion")
        ]
        for sight, field in ((sight, sight.field) for sight in call.sights(ResultPart.EVENT)):
            compared = field and comparison_of(field.node)
            if field and not (compared and (compared.other.string or "").startswith(("response.", "error"))):
                starts.append((sight.node, Shape.HELPER_EVENT))
    return starts


def _may_be_a_reply(item: Sent) -> bool:
    node = item.node
    is_dump = node.kind == "Call" and node["func"].text in DICT_DUMPS
    return is_dump or "tool_calls" in item.known.keys or (node.kind == "Attribute" and node.text == "message")


def _hold(draft: CallPlan, node: Node, reason: str) -> None:
    draft.blocks.append(Blocked(rule_named("chat-read"), Hold(node, reason, "")))
