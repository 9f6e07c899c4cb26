"""A conversion takes a copy. In a dict of keywords that could go stale, so it may have to wait for the call."""

from __future__ import annotations

from migrator.calls.entries import Entry
from migrator.calls.observers import observers
from migrator.calls.request import Request
from migrator.edit.build import add_pair, insert_before, replace
from migrator.edit.lines import starts_line
from migrator.edit.model import Edit, Part, Removal
from migrator.edit.names import free_name, is_mentioned
from migrator.rule.naming import always_runs
from migrator.spec.mapping import RENAMED
from migrator.syntax.guards import are_alternatives
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of, scope_of
from migrator.syntax.tree import Node
from migrator.trace.values import Unknown

_QUIET_CALLS = ("len", "print", "get", "getenv", "isinstance", "time", "debug", "info", "int", "float", "str")


def may_go_stale(request: Request, entry: Entry) -> bool:
    """For this call, or for another that unpacks the same dict."""
    sharing = (one for one in _readers(request, entry) if isinstance(one, Request))
    return bool(entry.box) and not all(_stays_fresh(entry, one.node) for one in (request, *sharing))


def at_the_call(request: Request, entry: Entry, before: list[Part], after: str) -> list[Edit]:
    """Edits that put the value between `before` and `after` just as it is sent; none if there is no way."""
    call, key = request.node, RENAMED.get(entry.key, entry.key)
    splats = [argument["value"] for argument in call.all("args") if argument.mark == "**"]
    if len(splats) != 1 or not splats[0].dotted or "." in key or not request.always_sets(entry.key):
        return []
    if _can_move(request, entry) and not request.is_type_checked:  # without the key, the dict has a narrower type
        return [Removal(entry.holder), add_pair(call, key, *before, entry.value.text, after)]
    statement, name = call.statement, free_name("converted", lambda name: not is_mentioned(call.module, name))
    runs_first = not any(node.kind == "Call" for argument in call.all("args") for node in argument.walk())
    has_room = starts_line(statement) and not statement.is_a("If", "While") and scope_of(statement) is scope_of(call)
    if not (runs_first and has_room and always_runs(call, statement)):
        return []
    given = splats[0].dotted
    copy = insert_before(statement, f'{name} = {{**{given}, "{key}": ', *before, f'{given}["{key}"]{after}}}')
    return [copy, replace(splats[0], name)]


def _readers(request: Request, entry: Entry) -> tuple[Request | Unknown, ...]:
    return observers(request.requests, entry.box.node, key=entry.key) if entry.box else ()


def _can_move(request: Request, entry: Entry) -> bool:
    """Whether only this call reads the key, and the value is a name that still means the same there."""
    value = entry.value
    if value.kind != "Name" or scope_of(value) is not scope_of(request.node):
        return False
    is_settled = not value.enclosing("For", "While") and all(
        frame_of(node) is frame_of(value) and node.start < value.start for node in variable_of(value).definitions
    )
    is_only_one = request.entries.named(entry.key) == [entry] and set(_readers(request, entry)) == {request}
    return is_only_one and is_settled


def _stays_fresh(entry: Entry, call: Node) -> bool:
    """Whether the dict goes straight to the call, with no code between that may read or change the value."""
    frame = frame_of(call)
    if entry.box and entry.box.node.kind == "Param" and entry.holder.kind == "Arg":
        start, is_near = frame.all("params")[-1].end if frame.get("params") else 0, entry.box.node.parent is frame
    else:
        loop = next((n.parent for n in call.ancestors() if n.role == "body" and n.parent.is_a("For", "While")), None)
        start = entry.holder.statement.end
        is_near = frame_of(entry.holder) is frame and (loop is None or loop.contains(entry.holder))
    between = [node for node in frame.walk() if start <= node.start and node.end <= call.start]
    between = [node for node in between if not are_alternatives(call, node)]
    if not is_near or any(node.string == entry.key for node in between):
        return False
    if entry.value.is_a("ListComp", "BinaryOperation") or any(node.kind == "Slice" for node in entry.value.children):
        return True  # it is a copy already
    is_quiet = (node["func"].text in _QUIET_CALLS for node in between if node.kind == "Call")
    return all(is_quiet) and not any(node.is_a("Await", "Yield", "AugAssign", "Del") for node in between)
