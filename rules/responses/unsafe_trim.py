from collections.abc import Iterator

from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.syntax import Node, frame_of
from migrator.rule.trace import Box, method_call

from .support.call import CALL, Call

rule = Rule(
    "RM608",
    "unsafe-trim",
    "The history is trimmed by count",
    """
    A cut at a fixed position can part a call from its output, or a reasoning item from the item after it, and the
    server refuses what is left. With `context_management` it can also drop the latest compaction item, which stands
    for everything before it. Cut at a user message, or just before the latest compaction item.
    """,
    Example(
        """
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            response = client.responses.create(model="gpt-5.5", input=history[-10:], store=False)
            history += response.output
        """,
        mended="""
        history, turns = [], []
        for question in ("Hi", "And then?"):
            turns.append(len(history))
            history.append({"role": "user", "content": question})
            response = client.responses.create(model="gpt-5.5", input=history[turns[-5:][0] :], store=False)
            history += response.output
        """,
    ),
    Severity.WARNING,
)

_MENDS_THE_CUT = ("function_call_output", "compaction", "user", "reasoning")


@rule.on(CALL)
def trims(call: Call) -> Steps:
    if call.request.may_set("context_management") and call.replayed:
        message = "This may cut past the latest compaction item"
    elif any("call_id" in item.known.keys for item in call.items):
        message = "This may part a tool call from its output"
    elif call.replayed and call.reasons:
        message = "This may part an item from its reasoning"
    else:
        return
    for cut in (cut for box in call.histories for cut in _cuts(call, box)):
        if not _is_mended(cut):
            yield Hold(cut, message, "Cut at a user message, or just before the latest compaction item.")


def _cuts(call: Call, history: Box) -> Iterator[Node]:
    made = history.node
    is_tail = made.kind == "Subscript" and _is_count(call, made["slice"].get("lower"), from_the_end=True)
    is_deque = made.kind == "Call" and made["func"].text == "deque"
    if is_tail or (is_deque and (made.keyword("maxlen") or made.positional[1:])):
        yield made
    for node in (use.node for use in call.tracer.uses(made) if not use.within):
        name, method = method_call(node) or ("", node)
        if name == "popleft" or (name == "pop" and [at.constant for at in method.positional] in ([0], [1])):
            yield method
        elif node.is_in("Subscript", "value") and node.parent.parent.kind == "Del":
            index = node.parent["slice"]
            if index.constant in (0, 1) or _is_count(call, index.get("upper"), from_the_end=False):
                yield node.parent


def _is_count(call: Call, bound: Node | None, *, from_the_end: bool) -> bool:
    if bound is None:
        return False
    first = bound
    while first.kind == "BinaryOperation":
        first = first["left"]
    is_negative = first.kind == "UnaryOperation"
    is_measured = first is not bound and first.kind == "Call" and first["func"].dotted == "len"
    return is_negative or is_measured or (not from_the_end and isinstance(call.tracer.only_constant(bound), int))


def _is_mended(cut: Node) -> bool:
    """Whether the code around the cut looks at what is left."""
    around = frame_of(cut) if frame_of(cut).kind != "Module" else cut.enclosing("For", "While", "If") or cut.statement
    tests = (node for node in around.walk() if node.kind == "Comparison")
    return any(node.string in _MENDS_THE_CUT for test in tests for node in test.walk())
