from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.edit import Edit, add_pair

from .support.call import CALL, Call
from .support.history import dumps_without, makers_of, never_stores, of_type
from .support.inputs import Sent

rule = Rule(
    "RM582",
    "unstored-item",
    "An item that was not stored is replayed by its id",
    """
    After `store=False` the server has nothing under an item's id, and answers with a 404. A reasoning item must bring
    its `encrypted_content`, and an `item_reference` cannot work at all.
    """,
    Example(
        """
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            for item in client.responses.create(model="gpt-5.5", input=history, store=False).output:
                if item.type == "reasoning":
                    history.append({"type": "reasoning", "id": item.id, "summary": []})
                else:
                    history.append(item)
        """,
        """
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            for item in client.responses.create(model="gpt-5.5", input=history, store=False).output:
                if item.type == "reasoning":
                    history.append(
                        {"type": "reasoning", "id": item.id, "summary": [], "encrypted_content": item.encrypted_content}
                    )
                else:
                    history.append(item)
        """,
    ),
)

_MESSAGE = "Reasoning that was not stored is replayed without its `encrypted_content`"


@rule.on(CALL)
def items(call: Call) -> Steps:
    for item in of_type(call, "reasoning"):
        is_bare = item.known.keys.isdisjoint({"encrypted_content", "content"}) and not item.known.gaps
        if is_bare and _is_unstored(call, item):
            yield from item.repair(_MESSAGE, "add the item's `encrypted_content`", _added(call, item))
    for item in call.items:
        is_reference = item.only("type") == "item_reference" or (item.known.keys == {"id"} and not item.known.gaps)
        if is_reference and _is_unstored(call, item):
            yield from item.repair("This refers to an item that was not stored", "replay the item itself")
    for dump in dumps_without(call, "reasoning", "encrypted_content"):
        makers = makers_of(call, dump)
        if all(map(never_stores, makers)) and any(maker.reasons for maker in makers):
            yield Hold(dump, _MESSAGE, "Keep `encrypted_content` in the dump.")


def _is_unstored(call: Call, item: Sent) -> bool:
    """Where we cannot trace the id, it is from one of the project's calls."""
    ids = [entry.value for entry in item.known.named("id") if not entry.value.string]
    makers = [maker for node in ids for maker in makers_of(call, *call.tracer.origins(node))]
    is_written_out = bool(item.known.named("id")) and not ids
    return not is_written_out and all(map(never_stores, makers or call.review.calls))


def _added(call: Call, item: Sent) -> list[Edit]:
    entry = (item.items or {}).get("id")
    piece = entry and call.outputs.pieces.get(entry.value)
    if entry and piece and piece.base and entry.value.dotted and call.outputs.is_sure(entry.value):
        return [add_pair(item.node, "encrypted_content", f"{piece.base.dotted}.encrypted_content")]
    return []
