from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, conditions, variable_of
from migrator.rule.trace import method_call

from .support.call import CALL, Call
from .support.inputs import Sent

rule = Rule(
    "RM604",
    "paired-by-position",
    "Calls and results are paired by position",
    """
    Results that are filtered, or gathered as they finish, do not line up with the calls, and `output` also holds
    items that are no calls. The server then gives a result to the wrong call, with no error. A list made from the
    calls, one for one and in order, draws nothing.
    """,
    Example(
        """
        from concurrent.futures import ThreadPoolExecutor, as_completed

        tools = [{"type": "function", "name": "echo", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Echo twice."}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        history += response.output
        calls = [item for item in response.output if item.type == "function_call"]
        futures = [ThreadPoolExecutor().submit(str, call.arguments) for call in calls]
        for call, done in zip(calls, as_completed(futures)):
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": done.result()})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        mended="""
        from concurrent.futures import ThreadPoolExecutor, as_completed

        tools = [{"type": "function", "name": "echo", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Echo twice."}]
        response = client.responses.create(model="gpt-5.5", input=history, tools=tools, store=False)
        history += response.output
        calls = [item for item in response.output if item.type == "function_call"]
        futures = {ThreadPoolExecutor().submit(str, call.arguments): call.call_id for call in calls}
        for done in as_completed(futures):
            history.append({"type": "function_call_output", "call_id": futures[done], "output": done.result()})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
    ),
    Severity.WARNING,
)

_KEEP_ORDER = ("gather", "list", "tuple", "map", "run", "enumerate")
_CHANGE_ORDER = ("as_completed", "imap_unordered", "sorted", "reversed", "set", "filter")


@rule.on(CALL)
def results(call: Call) -> Steps:
    for item in call.items:
        if "output" not in item.known.keys:
            continue
        for entry in item.known.named("call_id"):
            for piece in call.outputs.pieces_at(entry.value, ResultPart.CALL_ID):
                calls, others, where = _pairing(piece.base, item) if piece.base else (None, [], item.node)
                if calls and not all(_follows(other, calls, 0) for other in others):
                    yield Hold(where, rule.summary, "Keep each result together with its call's `call_id`.")


def _pairing(tool_call: Node, result: Sent) -> tuple[Node | None, list[Node], Node]:
    """The sequence that a call is taken from, those that are iterated in step with it, and where that happens."""
    if tool_call.kind == "Subscript":
        loop = _loop_binding(tool_call["slice"])
        if loop and _is_call_of(loop["iter"], "enumerate"):
            return tool_call["value"], loop["iter"].positional[:1], tool_call
    elif loop := _loop_binding(tool_call):
        iterated = loop["iter"]
        position = next((at for at, name in enumerate(loop["target"].children) if name.text == tool_call.text), None)
        if _is_call_of(iterated, "zip") and position is not None and position < len(iterated.positional):
            return iterated.positional[position], iterated.positional, iterated
        if _is_call_of(iterated, "enumerate") and position == 1:
            lookups = (node for entry in result.known.named("output") for node in entry.value.walk())
            counter = loop["target"].children[0].text
            others = [node["value"] for node in lookups if node.kind == "Subscript" and node["slice"].dotted == counter]
            return iterated.positional[0], others, iterated
    return None, [], tool_call


def _loop_binding(name: Node) -> Node | None:
    definitions = variable_of(name).reaching(name) if name.kind == "Name" else []
    targets = [node.parent for node in definitions if node.parent.kind == "Tuple" and node.parent.role == "target"]
    return next((target.parent for target in targets if target.parent.is_a("For", "CompFor")), None)


def _is_call_of(node: Node, name: str) -> bool:
    return node.kind == "Call" and node["func"].dotted == name and bool(node.positional)


def _follows(node: Node, calls: Node, depth: int) -> bool:
    """False only with evidence that a sequence is not one for one with the calls, in their order."""
    if node.is_same_as(calls) or depth > 6:
        return True
    if node.kind == "Name":
        values = [d.parent["value"] for d in variable_of(node).reaching(node) if d.is_in("Assign", "target")]
        added = (found[1] for read in variable_of(node).reads if (found := method_call(read)) and found[0] == "append")
        loops = ((one, loop) for one in added if (loop := one.enclosing("For")))
        is_filled_in_step = all(
            _follows(loop["iter"], calls, depth + 1) and not _is_skipped(one, loop) for one, loop in loops
        )
        return is_filled_in_step and all(_follows(value, calls, depth + 1) for value in values)
    if node.kind == "Await":
        return _follows(node["expression"], calls, depth + 1)
    if node.is_a("ListComp", "GeneratorExp"):
        return not node["for_in"].get("ifs") and _follows(node["for_in"]["iter"], calls, depth + 1)
    if node.kind == "Call" and node["func"].text in _KEEP_ORDER:
        return all(_follows(arg["value"], calls, depth + 1) for arg in node.all("args") if not arg.text)
    return node.kind != "Call" or node["func"].text not in _CHANGE_ORDER


def _is_skipped(append: Node, loop: Node) -> bool:
    """Whether the one `append` of a loop is under a condition."""
    is_alone = sum(node.is_same_as(append["func"]) for node in loop.walk() if node.kind == "Attribute") == 1
    return is_alone and any(loop.contains(test) for test, _ in conditions(append))
