from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node

from .support.call import CALL, Call
from .support.guards import may_be
from .support.inputs import Sent

rule = Rule(
    "RM607",
    "lost-reasoning",
    "The history loses the model's reasoning",
    """
    A reasoning model does better when it gets its reasoning items and each message's `phase` back, and the server
    may refuse a call item that comes without the reasoning before it. This fires where the call is known to reason,
    and its history keeps only the text, or only some kinds of item.
    """,
    Example(
        """
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            response = client.responses.create(model="gpt-5.5", input=history, store=False)
            history.append({"role": "assistant", "content": response.output_text})
        """,
        mended="""
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            response = client.responses.create(model="gpt-5.5", input=history, store=False)
            history.extend(response.output)
        """,
    ),
    Severity.WARNING,
)

_ADVICE = "Replay all of it: `history.extend(response.output)`."


@rule.on(CALL)
def history(call: Call) -> Steps:
    if not call.reasons or any(may_be(call.tracer, _item(call, one), "reasoning") for one in _one_by_one(call)):
        return
    if len(_one_by_one(call)) < len(call.replayed) or any(item.only("type") == "reasoning" for item in call.items):
        return
    for item in call.replayed:
        yield Hold(item.given, "Reasoning items are filtered out of the history", _ADVICE)
    if call.replayed:
        return
    for item in call.items:
        texts = item.known.named("content") if item.only("role") == "assistant" else []
        if any(call.outputs.pieces_at(entry.value, ResultPart.TEXT) for entry in texts):
            yield Hold(item.node, "The history keeps only the reply's text", _ADVICE)


def _one_by_one(call: Call) -> list[Sent]:
    """The replayed items that do not come as a whole `output`."""
    return [item for item in call.replayed if item.value in call.tracer.origins(item.given)]


def _item(call: Call, replayed: Sent) -> Node:
    piece = call.piece(replayed, ResultPart.ITEM)
    return piece.base if piece and piece.base and piece.dump is replayed.node else replayed.given
