from migrator.rule import Example, Hold, Repair, Rule, Steps
from migrator.rule.edit import rename, replace
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, field_read, passed_to
from migrator.rule.trace import ITEM, Element, How

from .support.call import CALL, Call
from .support.guards import may_be
from .support.history import is_own_dump, is_parsed, may_have_type
from .support.inputs import Sent
from .support.ownership import other_user

rule = Rule(
    "RM518",
    "bare-dump",
    "An output item is replayed as a bare dump or as its `str`",
    """
    `model_dump()` adds fields that the server never sent, such as `status: None` on a reasoning item, and refuses
    to take back. So does a round trip through `model_dump_json()`. `to_dict()` and `to_json()` give only what came.
    `str(item)` is Python's description of the object, and no item.
    """,
    Example(
        """
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            response = client.responses.create(model="gpt-5.5", input=history, store=False)
            history += [item.model_dump() for item in response.output]
        """,
        """
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            response = client.responses.create(model="gpt-5.5", input=history, store=False)
            history += [item.to_dict() for item in response.output]
        """,
    ),
)

_REFUSED = ("reasoning", "function_call")
_EXACT = {"model_dump": "to_dict", "dict": "to_dict", "model_dump_json": "to_json"}


@rule.on(CALL)
def dumps(call: Call) -> Steps:
    for item in call.replayed:
        piece = call.piece(item, ResultPart.ITEM)
        dump = piece and piece.dump
        if not (piece and dump and _is_bare(dump)) or _is_cleaned(call, item):
            continue
        if is_parsed(call, item) or not any(may_have_type(call, item, kind) for kind in _REFUSED):
            continue  # `parsed-dump` reports the first, which `to_dict()` would not mend
        obstacle = other_user(call.request, item.node) if is_own_dump(call, item) else _other_reader(dump)
        if not call.outputs.is_sure(dump["func"]["value"]):
            obstacle = Hold(dump, "Other values reach this code too")
        if item.is_sure:
            bare = dump["func"].text
            message, edits = f"The server refuses what a bare `{bare}()` adds", [rename(dump["func"], _EXACT[bare])]
            yield Repair(dump, message, edits, f"use `{_EXACT[bare]}()`", obstacle=obstacle)


def _is_bare(dump: Node) -> bool:
    return dump["func"].text in _EXACT and all(arg.text in ("mode", "indent") for arg in dump.all("args"))


def _is_cleaned(call: Call, item: Sent) -> bool:
    """Whether code may take fields out of the items of a dumped Response."""
    uses = call.tracer.uses(item.node, (ITEM,)) if isinstance(item.value, Element) else []
    return any(not use.within and use.how is not How.MOVED for use in uses)


def _other_reader(dump: Node) -> Hold | None:
    found = field_read(passed_to(dump, "loads") or dump)
    return None if found and found.name == "output" else Hold(dump, "Other code sees this dump")


@rule.on(CALL)
def descriptions(call: Call) -> Steps:
    contents = [one for item in call.items if item.only("role") == "assistant" for one in item.under("content")]
    for sent in (*call.items, *contents):
        node = sent.node
        if node is not sent.value or node.kind != "Call" or node["func"].dotted not in ("str", "repr"):
            continue
        for described in node.positional[:1]:
            is_item = bool(call.outputs.pieces_at(described, ResultPart.ITEM))
            if is_item or any(
                call.outputs.pieces_at(described, part) for part in (ResultPart.OUTPUT, ResultPart.RESPONSE)
            ):
                edits = [replace(node, described)] if is_item and sent.owner is None else []
                yield from sent.repair("Python's description of an item is replayed", "replay the item itself", edits)


@rule.on(CALL)
def copies(call: Call) -> Steps:
    for item in call.items:
        copied = item.node.positional if item.node.calls("dict", "vars") and len(item.node.all("args")) == 1 else []
        for one in copied:
            pieces = call.outputs.pieces_at(one, ResultPart.ITEM)
            if (
                pieces
                and not any(piece.dump for piece in pieces)
                and any(may_be(call.tracer, one, kind) for kind in _REFUSED)
            ):
                yield from item.repair("The server refuses the unset fields in this copy", "replay the item itself")
