"""Changes a keyword in its dict if nobody else would notice, and otherwise in a copy that is made at the call."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from migrator.calls.entries import Entry, dict_entries, with_either_cap
from migrator.calls.observers import observers
from migrator.edit.build import each_after, wrap
from migrator.edit.model import Adapter, Edit
from migrator.engine.call_plan import CallPlan, Lessons, Need, excerpt
from migrator.rule import Hold, Keyword, Request, Rewrite, Rule
from migrator.rule.facts import Fact
from migrator.rule.registry import rule_named
from migrator.spec.mapping import RENAMED
from migrator.trace.values import Unknown

SPELL_OUT = "Pass --bridge, or write the keywords in the call itself."


class _ChangedInItsDict(Fact, frozen=True):
    call: Request
    key: str


def settle_shared(plan: CallPlan, lessons: Lessons, entry: Entry, rule: Rule, first: int) -> None:
    """`plan.rewrites[first:]` are those of an entry of a dict."""
    request, key = plan.request, entry.key
    keyword, name = Keyword(request, entry), RENAMED.get(key, "")
    edits = [edit for _, rewrite in plan.rewrites[first:] for edit in rewrite.edits]
    is_removed = edits == [keyword.removed()]
    is_renamed = name.isidentifier() and edits == [keyword.renamed(name)]
    can_wait = request.settings.adapters and (is_removed or is_renamed)
    subject = "keyword", request, key
    if given_up := lessons.given_up(subject, request):
        if can_wait:
            plan.rewrites[first:] = [(own, replace(rewrite, edits=())) for own, rewrite in plan.rewrites[first:]]
            plan.rekeyed[key] = None if is_removed else name
        else:
            plan.holds.append(given_up)
        return
    plan.provides.add(_ChangedInItsDict(request, key))
    for observer, hold in _others(request, entry, rule, is_removed=is_removed):
        if observer:
            plan.needs.append(Need(_ChangedInItsDict(observer, key), subject if can_wait else request, hold))
        elif can_wait:
            lessons.give_up(subject, hold)
        else:
            plan.holds.append(hold)


def _others(request: Request, entry: Entry, rule: Rule, *, is_removed: bool) -> Iterator[tuple[Request | None, Hold]]:
    """Each call that gets the entry, or None for other code that sees it, with what to say if it is in the way."""
    assert entry.box
    if entry.is_computed:
        reason = f"`{entry.key}` must change, but the key is picked at run time."
        yield None, Hold(entry.holder, reason, SPELL_OUT, can_bridge=True, rule=rule.name)
    for observer in observers(request.requests, entry.box.node, key=entry.key, resizes=is_removed):
        if isinstance(observer, Unknown):
            reason = f"`{entry.key}` must change in a dict that other code sees: {observer.why}."
            yield None, Hold(observer.node, reason, SPELL_OUT, can_bridge=True, rule=rule.name)
        elif entry in observer.entries.found or observer.entries.gaps:
            reason = f"The dict with `{entry.key}` is shared with `{excerpt(observer.site.method)}`, which stays."
            way_forward = "Free that call, or give each its own dict."
            yield observer, Hold(observer.node, reason, way_forward, can_bridge=True, rule=rule.name)


def rekey_at_the_call(plan: CallPlan) -> None:
    request, tracer = plan.request, plan.request.tracer
    calls = filter(None, (request.site.partial, request.node))
    edits: list[Edit] = []
    for splat in (argument["value"] for call in calls for argument in call.all("args") if argument.mark == "**"):
        keys = with_either_cap(tracer, dict_entries(tracer, tracer.origins(splat), splat)).keys
        changes = [f'{old}="{new}"' if new else f"{old}=None" for old, new in plan.rekeyed.items() if old in keys]
        if changes:
            edits.append(wrap(splat, [Adapter("rekeyed"), "("], [*each_after(", ", changes), ")"], order=-1))
    plan.rewrites.append((rule_named("chat-call"), Rewrite(request.node, "", edits)))
