"""Whether a value reaches a Responses call as it was written, and who else would notice an edit to it."""

from __future__ import annotations

from migrator.rule import Hold
from migrator.rule.calls import Api, Entry, Request, observers
from migrator.rule.syntax import (
    Kind,
    Node,
    builtin_call,
    comparison_of,
    conditions,
    field_read,
    frame_of,
    is_condition,
    is_generated,
    variable_of,
)
from migrator.rule.trace import Slots, Unknown, Use, method_call

_DISPLAYS: tuple[Kind, ...] = ("Dict", "List", "Tuple", "ListComp")


def arrives_unchanged(request: Request, made: Node, within: Slots = ()) -> bool:
    """The tracer ignores conditions, so code that looks into the value on its way may be what converts or drops it."""
    uses = request.tracer.walk(made, within, lambda node: is_generated(node) or _is_examined(node))
    if not any(use.node.parent.parent in (request.node, request.site.partial) for use in uses):
        return False
    everywhere = request.tracer.uses(made)
    is_dict = not made.is_a("List", "ListComp")
    is_cut = is_dict and any(not use.within and loses_a_key(use.node) for use in everywhere)
    return not is_cut and not _may_be_for_another(request, made, everywhere)


def is_examined_anywhere(request: Request, made: Node) -> bool:
    return any(not use.within and _is_examined(use.node) for use in request.tracer.uses(made))


def keyword_arrives(request: Request, made: Node, holder: Node, key: str) -> bool:
    """The same for one key of a dict that is unpacked into the call."""
    uses = request.tracer.uses(made, (key,))  # which takes in the dict's copies
    losers = (use.node for use in uses if len(use.within) == 1 and loses_a_key(use.node, key))
    is_removed = any(box in request.entries.boxes for node in losers for box in request.tracer.origins(node))
    return not is_removed and not _may_be_for_another(request, holder, uses)


def other_user(request: Request, made: Node, *, key: str = "", resizes: bool = False) -> Hold | None:
    for observer in observers(request.requests, made, key=key, resizes=resizes):
        if isinstance(observer, Unknown):
            return Hold(observer.node, f"Other code sees this value: {observer.why}")
        if observer.site.api is not Api.RESPONSES:
            return Hold(observer.node, "A call to Chat Completions gets this value too")
    return None


def other_keyword_user(request: Request, keyword: Entry) -> Hold | None:
    return other_user(request, keyword.box.node, key=keyword.key) if keyword.box else None


def _is_examined(node: Node) -> bool:
    if node.kind != "Name" or not (variable := variable_of(node)).definitions:
        return False
    if all(d.is_in("Assign", "target") and d.parent["value"].kind in _DISPLAYS for d in variable.definitions):
        return False
    return node in variable.reads and any(map(_looks_inside, variable.reads))


def _looks_inside(read: Node) -> bool:
    found, compared = field_read(read), comparison_of(read)
    is_searched = compared is not None and compared.operator in ("In", "NotIn") and read.role == "comparator"
    is_opened = found is not None and (found.spelling != "attribute" or found.name in ("items", "keys"))
    is_judged = read.parent.is_in("Call", "args") and is_condition(read.parent.parent) and not builtin_call(read, "len")
    is_sorted_out = read.is_in("Match", "subject") or bool(builtin_call(read, "isinstance"))
    return is_searched or is_opened or is_judged or is_sorted_out


def loses_a_key(node: Node, key: str = "") -> bool:
    called = method_call(node)
    if called and called[0] == "pop" and called[1].positional:
        named = called[1].positional[0]
    elif node.is_in("Subscript", "value") and node.parent.parent.kind == "Del":
        named = node.parent["slice"]
    else:
        return False
    return not key or named.string in (None, key)


def _may_be_for_another(request: Request, written: Node, uses: list[Use]) -> bool:
    """Code that serves several APIs may write one shape or the other, and send each to the right one."""
    calls = (use.node.parent.parent for use in uses if use.node.parent.is_in("Call", "args"))
    if not any(_is_another_api(request, call) for call in calls):
        return False
    is_near = frame_of(written) in (written.module.root, frame_of(request.node))
    return not is_near or any(conditions(written)) or any(conditions(request.node))


def _is_another_api(request: Request, call: Node) -> bool:
    if other := request.requests.at(call):
        return other.site.api is not Api.RESPONSES
    return call["func"].text in ("create", "stream", "completion", "acompletion", "post")
