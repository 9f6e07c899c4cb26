from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.edit import rename
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Field, Node
from migrator.rule.trace import How

from .support.call import CALL, Call
from .support.outputs import ResultUse

rule = Rule(
    "RM515",
    "item-id",
    "A tool's result is paired by the item's `id`",
    """
    A call item has two ids. `id` (`fc_...`) names the item, and `call_id` (`call_...`) is the one that its result
    must carry. With the wrong one the server finds no such call.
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
