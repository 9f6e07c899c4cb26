from migrator.rule import Example, Hold, Repair, Rule, Steps
from migrator.rule.calls import may_be_set
from migrator.rule.edit import rename
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import NOT_CONSTANT, Field, Node
from migrator.rule.trace import How, Outside, Unknown, constant, node_of

from .support.call import CALL, Call
from .support.history import CALLS, RESULTS, of_type
from .support.outputs import ResultUse

rule = Rule(
    "RM515",
    "item-id",
    "A tool's result is paired by something other than its call's `call_id`",
    """
    A call item has two ids. `id` (`fc_...`) names the item, and `call_id` (`call_...`) is the one that its result
    must carry. With the wrong one the server finds no such call, nor with a position, a constant or a random id.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Time?"}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        history += response.output
        for item in response.output:
            if item.type == "function_call":
                history.append({"type": "function_call_output", "call_id": item.id, "output": "noon"})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Time?"}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        history += response.output
        for item in response.output:
            if item.type == "function_call":
                history.append({"type": "function_call_output", "call_id": item.call_id, "output": "noon"})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
    ),
)

_OTHER_NAMES = ((ResultPart.ITEM, "name"), (ResultPart.EVENT, "output_index"), (ResultPart.RESPONSE, "id"))


@rule.on(CALL)
def results(call: Call) -> Steps:
    wrong = [
        (item, entry)
        for item in call.items
        for entry in item.known.named("call_id", "tool_call_id")
        if call.outputs.pieces_at(entry.value, ResultPart.ITEM_ID)
    ]
    # A history that rebuilds each call with the same wrong id is consistent, and works.
    if any(item.only("type") in ("function_call", "custom_tool_call") for item, _ in wrong):
        return
    for item, entry in wrong:
        fields = [field for _, field in _id_reads(call) if field.node in call.tracer.origins(entry.value)]
        is_private = all(_goes_only_to(call, field.node, entry.value) for field in fields)
        is_whole = len(fields) == len(call.outputs.pieces_at(entry.value, ResultPart.ITEM_ID))
        edits = [rename(field.key or field.node, "call_id") for field in fields if is_private and is_whole]
        if item.is_sure:
            yield Repair(entry.value, "`call_id` is taken from the item's `id`", edits, "read the item's `call_id`")


def _id_reads(call: Call) -> list[tuple[ResultUse, Field]]:
    return list(dict.fromkeys(read for other in call.review.calls for read in other.reads(ResultPart.ITEM, "id")))


def _goes_only_to(call: Call, read: Node, value: Node) -> bool:
    uses = call.tracer.walk(read, (), lambda node: node is value)
    return all(use.how is How.MOVED for use in uses)


@rule.on(CALL)
def made_up(call: Call) -> Steps:
    results = of_type(call, *RESULTS)
    rebuilt = (
        [one for other in call.review.calls for one in other.items if one.only("type") in CALLS] if results else []
    )
    ids = (entry.value for item in rebuilt for entry in item.known.named("call_id"))
    # A history that makes up the calls' ids too may be consistent.
    if not all(call.outputs.pieces_at(node, ResultPart.CALL_ID) for node in ids):
        return
    if call.earlier or call.replayed or rebuilt:
        for entry in (entry for item in results for entry in item.known.named("call_id")):
            if may_be_set(call.tracer, entry.value) and _is_made_up(call, entry.value):
                yield Hold(
                    entry.value, "This is not the id that the server gave the call", "Read the item's `call_id`."
                )


def _is_made_up(call: Call, node: Node) -> bool:
    """Whether it is built from nothing but constants, positions, random ids and the reply's other names."""
    reads = (read for other in call.review.calls for named in _OTHER_NAMES for read in other.reads(*named))
    other_names, waiting = {field.node for _, field in reads}, [node]
    for value in (value for at in waiting for value in call.tracer.origins(at)):
        made = node_of(value)
        if value == Outside("enumerate") or constant(value) is not NOT_CONSTANT or value in other_names:
            continue
        if made is None or isinstance(value, Unknown):
            return False
        if made.calls("range", "len", "count", "uuid4"):
            continue
        if made.kind == "FormattedString":
            parts = [hole["expression"] for hole in made.children]
        elif made.is_a("BinaryOperation", "AugAssign"):
            parts = made.children
        elif made.calls("format") and made["func"].kind == "Attribute":
            parts = [made["func"]["value"], *(argument["value"] for argument in made.all("args"))]
        elif made.calls("str") or (made.kind == "Attribute" and made.text == "hex"):
            parts = made.positional or made.all("value")
        else:
            return False
        waiting += [part for part in parts if part not in waiting]
    return True
