"""Asks the rules about one call: its client, its keywords and its result."""

from __future__ import annotations

from msgspec.structs import replace

from migrator.calls.entries import Entry
from migrator.calls.observers import observers
from migrator.engine.arguments import Reshaping
from migrator.engine.call_plan import Blocked, CallPlan, Lessons, Need, adapters_in, excerpt
from migrator.engine.reads import ReadWalk
from migrator.rule import Hold, Keep, Keyword, Request, Reshape, Rewrite
from migrator.rule.registry import answers, ask_all, rule_named
from migrator.trace.values import Unknown

_SPELL_OUT = "Pass --bridge, or write the keywords in the call itself."


def draft_call(request: Request, lessons: Lessons) -> CallPlan:
    draft = CallPlan(request)
    checks = []
    for rule, step in answers("check", request):
        checks.append((rule, step))
        if isinstance(step, Hold):
            draft.blocks.append(Blocked(rule, step))
            if not step.can_bridge:  # nothing can free the call now, and looking further may take long
                return draft
    if request.site.call:
        for gap in request.entries.gaps:
            hold = Hold(gap.node, f"Not all of the call's keywords can be traced: {gap.why}.", _SPELL_OUT, True)
            draft.blocks.append(Blocked(rule_named("chat-call"), hold))
        is_lost = bool(draft.blocks) and not request.settings.bridge  # then only what is plain to see is worth a look
        for entry in (one for one in request.entries.found if not is_lost or _is_in_plain_sight(one)):
            _draft_setting(draft, lessons, entry)
    if given_up := lessons.given_up(request, request):
        draft.blocks.append(given_up)
    if not draft.blocks:
        walk = ReadWalk(draft, lessons)
        for rule, step in [*checks, *ask_all("call", request)]:
            walk.take(rule, step, request, request)
        walk.finish()
        draft.provides |= {request, request.node}
    if not request.settings.adapters:
        _refuse_adapters(draft)
    if draft.blocks and request.settings.bridge and all(blocked.hold.can_bridge for blocked in draft.blocks):
        bridge = ask_all("bridge", request)
        if refusals := [Blocked(rule, step) for rule, step in bridge if isinstance(step, Hold)]:
            draft.blocks += refusals
        elif rewrites := [(rule, step) for rule, step in bridge if isinstance(step, Rewrite)]:
            return CallPlan(request, is_bridged=True, rewrites=rewrites)
        else:
            rule, hold = draft.blocks[0]
            way_forward = "The bridge cannot take this kind of call. Migrate it by hand."
            draft.blocks[0] = Blocked(rule, replace(hold, way_forward=way_forward))
    return draft


def _is_in_plain_sight(entry: Entry) -> bool:
    return entry.box is None and not any(node.kind == "Name" for node in entry.value.walk())


def _draft_setting(draft: CallPlan, lessons: Lessons, entry: Entry) -> None:
    steps = ask_all(("setting", entry.key), Keyword(draft.request, entry))
    # A call that cannot be rewritten is traced further only for what would keep it from the bridge too.
    if draft.blocks and not (draft.request.settings.bridge and entry.box is None):
        steps = [(rule, step if isinstance(step, Hold) else Keep()) for rule, step in steps]
    if not steps:
        # In a dict it may be the project's own, and be taken out before the call.
        hold = Hold(entry.holder, f"`{entry.key}` is no keyword that we know.", _SPELL_OUT, entry.box is not None)
        draft.blocks.append(Blocked(rule_named("chat-call"), hold))
    for rule, step in steps:
        if isinstance(step, Hold):
            draft.blocks.append(Blocked(rule, step))
        elif isinstance(step, Rewrite):
            draft.rewrites.append((rule, step))
        elif isinstance(step, Reshape):
            Reshaping(draft, lessons, rule, step).run()
    if entry.box and any(isinstance(step, Reshape) or (isinstance(step, Rewrite) and step.edits) for _, step in steps):
        rule = steps[0][0]
        for observer in observers(draft.request.requests, entry.box.node, key=entry.key):
            if isinstance(observer, Unknown):
                reason = f"`{entry.key}` must change in a dict that other code sees: {observer.why}."
                draft.blocks.append(Blocked(rule, Hold(observer.node, reason, _SPELL_OUT, can_bridge=True)))
            else:
                reason = f"The dict with `{entry.key}` is shared with `{excerpt(observer.site.method)}`, which stays."
                hold = Hold(observer.node, reason, "Free that call, or give each its own dict.", can_bridge=True)
                draft.needs.append(Need(observer, draft.request, Blocked(rule, hold)))


def _refuse_adapters(draft: CallPlan) -> None:
    for rule, rewrite in draft.rewrites:
        for name in adapters_in(list(rewrite.edits)):
            reason = f"This has no short form in Responses, and needs the generated function `{name}`."
            draft.blocks.append(Blocked(rule, Hold(rewrite.node, reason, "Leave out --no-adapters.", can_bridge=True)))
