from collections.abc import Callable

from migrator.rule import Example, Hold, Rule, Steps, plain_items
from migrator.rule.calls import Source, dict_entries
from migrator.rule.spec import DUMPS, ResultPart
from migrator.rule.syntax import (
    Node,
    blocks_around,
    builtin_call,
    comparison_of,
    field_read,
    is_condition,
    is_generated,
    passed_to,
    variable_of,
)
from migrator.rule.trace import ITEM, Box, Slots, Use, method_call

from .support.call import CALL, Call
from .support.guards import may_be
from .support.history import CALLS, RESULTS
from .support.inputs import loaded_lists
from .support.order import comes_too_late
from .support.ownership import loses_a_key

rule = Rule(
    "RM584",
    "item-as-dict",
    "An output item is treated as a message dict",
    """
    `response.output` holds the SDK's objects, so a history that takes them in is no longer plain data: `json.dumps` and
    `item["role"]` raise. Even as dicts, reasoning, calls and their results have no `role`.
    """,
    Example(
        """
        import json

        history = [{"role": "user", "content": "Hi"}]
        history += client.responses.create(model="gpt-5.5", input=history, store=False).output
        print([item["role"] for item in history], json.dumps(history))
        """,
        mended="""
        import json

        history = [{"role": "user", "content": "Hi"}]
        response = client.responses.create(model="gpt-5.5", input=history, store=False)
        history += [item.to_dict() for item in response.output]
        print([item.get("role") for item in history], json.dumps(history))
        """,
    ),
)

_OBJECTS = (ResultPart.RESPONSE, ResultPart.ITEM, ResultPart.USAGE, ResultPart.EVENT)
_NO_ROLE = "Use `.get`, or test the item's `type` first."


@rule.on(CALL)
def objects(call: Call) -> Steps:
    if any(
        field.spelling in ("key", "get") and not use.dump for use, field in call.reads(ResultPart.RESPONSE, "output")
    ):
        return  # the client may be a wrapper that gives plain data
    for use, source in call.outputs.results[call.request].places:
        if not source.dump and source.shape in _OBJECTS:
            yield from _misuse(call, source, use)


@rule.on(CALL)
def loaded(call: Call) -> Steps:
    """The tracer does not follow an item into a history that was read from a file."""
    for item in (item for item in call.replayed if item.is_presumed and not call.outputs.pieces[item.value].dump):
        for history in loaded_lists(item.keyword, call.tracer):
            for use in call.tracer.uses(history, (ITEM,)):
                if not comes_too_late(call.tracer, item.given, use.node, [Box(history, "list")]):
                    yield from _misuse(call, Source(history, ResultPart.ITEM, each=True), use)


def _misuse(call: Call, source: Source[ResultPart], use: Use) -> Steps:
    field, encoder = field_read(use.node), _encoder(call, use)
    is_keyed = source.shape is ResultPart.ITEM and field and field.spelling in ("key", "get") and not use.within
    if encoder and _arrives(call, source.node, _within(source), use, _is_asked_about):
        yield Hold(encoder, "`json` cannot encode the SDK's objects", "Convert each with `to_dict()` first.")
    elif field and is_keyed and _arrives(call, source.node, _within(source), use, _is_asked_about):
        advice = "Convert each item with `to_dict()` first, and read what it may lack with `.get`."
        yield Hold(field.node, f"An output item is no dict, so reading `{field.name}` raises", advice)


@rule.on(CALL)
def roles(call: Call) -> Steps:
    kinds = [
        kind for kind, is_sent in (("reasoning", call.reasons), ("function_call", call.offers_functions)) if is_sent
    ]
    for use, source in call.outputs.results[call.request].places:
        if source.dump and source.shape is ResultPart.ITEM and _reads_role(use):
            may_lack = any(source.each or may_be(call.tracer, source.base or source.node, kind) for kind in kinds)
            if may_lack and _arrives(call, source.node, _within(source), use, _is_sorted_out):
                yield Hold(use.node.parent, "Reasoning and calls have no `role`", _NO_ROLE)
    for item in call.items:
        if item.only("type") in (*CALLS, *RESULTS) and "role" not in item.known.keys and not item.known.gaps:
            for use in filter(_reads_role, call.tracer.uses(item.node)):
                if _arrives(call, item.node, (), use, _is_sorted_out):
                    yield Hold(use.node.parent, f"A `{item.only('type')}` has no `role`", _NO_ROLE)


def _within(source: Source[ResultPart]) -> Slots:
    return (ITEM,) if source.each else ()


def _reads_role(use: Use) -> bool:
    field = field_read(use.node)
    return not use.within and field is not None and (field.name, field.spelling) == ("role", "key")


def _encoder(call: Call, use: Use) -> Node | None:
    """The call of `json.dumps` that gets the value as it is, and has no way to convert it."""
    encoder = passed_to(use.node, "dumps", "dump")
    if not encoder or encoder.positional[:1] != [use.node] or use.node.kind == "Subscript":
        return None
    is_json = call.tracer.outside_names(encoder["func"]) in (["json.dumps"], ["json.dump"])
    converts = any(argument.text in ("default", "cls") or argument.mark for argument in encoder.all("args"))
    is_kept = all(slot is ITEM for slot in use.within[1:]) and (use.within[:1] in ((), (ITEM,)) or _is_plain(call, use))
    return encoder if is_json and not converts and is_kept else None


def _is_plain(call: Call, use: Use) -> bool:
    """Whether this is one dict that stays as it was written."""
    values = call.tracer.origins(use.node)
    if len(values) != 1 or not isinstance(box := values[0], Box):
        return False
    is_cut = any(not later.within and loses_a_key(later.node) for later in call.tracer.uses(box.node))
    return not is_cut and bool(plain_items(box.node, dict_entries(call.tracer, values, use.node)))


def _arrives(call: Call, start: Node, within: Slots, read: Use, is_vetted: Callable[[Node], bool]) -> bool:
    """Whether the value gets to a read past no code that could convert it or sort it out, and in time."""
    tracer = call.tracer

    def stops(node: Node) -> bool:
        is_picked = node.kind == "Subscript" or node.calls("pop", "next")  # that may well be another element
        return is_generated(node) or is_vetted(node) or (is_picked and not _is_surely_an_item(call, node))

    uses = tracer.walk(start, within, stops)
    holders = [use.node for use in uses if use.within]
    if read not in uses or _is_tried(read.node) or any(_is_asked_about(one) or _is_redone(one) for one in holders):
        return False
    changes = [use.node for use in uses if _is_joined(use.node) and read in tracer.uses(use.node, use.within)]
    lists = [value for holder in holders for value in tracer.origins(holder) if isinstance(value, Box)]
    # A copy that was taken before the change lacks the items too.
    copies = (box.node for box in lists if any(box.node.contains(one) and one is not box.node for one in holders))
    moments = [read.node, *(copy for copy in copies if read in tracer.uses(copy, (ITEM,)))]
    return not changes or not any(all(comes_too_late(tracer, one, at, lists) for one in changes) for at in moments)


def _is_surely_an_item(call: Call, pick: Node) -> bool:
    """So is `history[-1]`, in the statement after the one that adds the output."""
    before = pick.statement.siblings[: pick.statement.siblings.index(pick.statement)][-1:]
    if pick.kind != "Subscript" or pick["slice"].constant != -1 or not before or before[0].get("body"):
        return call.outputs.is_sure(pick)
    is_added = any(before[0].contains(use.node) and _is_joined(use.node) for use in call.uses(ResultPart.OUTPUT))
    return is_added or call.outputs.is_sure(pick)


def _is_joined(node: Node) -> bool:
    return node.is_in("AugAssign", "value") or passed_to(node, "append", "extend") is not None


def _is_redone(history: Node) -> bool:
    """Whether the code around a list takes its last items out, replaces one, or sets its field to a new list."""
    name, method = method_call(history) or ("", history)
    is_replaced = history.is_in("Subscript", "value") and history.parent.is_in("Assign", "target")
    targets = history.statement.all("target") if history.statement.kind == "Assign" else []
    is_rebuilt = history.kind == "Attribute" and history.role == "iter" and any(map(history.is_same_as, targets))
    return name == "clear" or (name == "pop" and not method.positional) or is_replaced or is_rebuilt


def _reads_of(node: Node) -> list[Node]:
    return variable_of(node).reads if node.kind == "Name" else []


def _is_asked_about(node: Node) -> bool:
    """Whether code looks at what kind of value a variable holds."""
    for read in _reads_of(node):
        is_judged = (
            read.parent.is_in("Call", "args") and is_condition(read.parent.parent) and not builtin_call(read, "len")
        )
        is_dumped = read.parent.kind == "Attribute" and read.parent.text in DUMPS and read.enclosing("Try") is not None
        is_asked = builtin_call(read, "isinstance", "hasattr", "getattr", "type") or read.is_in("Match", "subject")
        if is_judged or is_dumped or is_asked:
            return True
    return False


def _is_sorted_out(node: Node) -> bool:
    """The same, or whether it looks at what keys a dict has."""
    reads = _reads_of(node)
    is_searched = any(read.role == "comparator" and comparison_of(read) for read in reads)
    is_probed = any(field.name == "type" or field.spelling == "get" for field in filter(None, map(field_read, reads)))
    return is_searched or is_probed or _is_asked_about(node)


def _is_tried(node: Node) -> bool:
    """Whether a handler is there for this very error. One around a whole function only hides it."""
    for attempt in blocks_around(node, "Try"):
        is_named = any(clause.mentions("TypeError", "KeyError", "AttributeError") for clause in attempt.all("handlers"))
        if is_named or (attempt.all("handlers") and attempt.all("body") == [node.statement]):
            return True
    return False
