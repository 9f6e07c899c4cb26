import re

from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import NOT_CONSTANT, Kind, Node
from migrator.rule.trace import Edge, Element

from .support.call import CALL, Call
from .support.guards import may_be
from .support.history import SERVER_STATE, comes_with_all_output, dumps_without, may_have_type

rule = Rule(
    "RM607",
    "lost-reasoning",
    "The history loses reasoning, a `phase` or a compaction item",
    """
    A reasoning model does better when it gets its reasoning items and each message's `phase` back, and the server
    may refuse a call item that comes without the reasoning before it. This fires where the call is known to reason,
    and its history keeps only the text or some kinds of item, or rebuilds a message without its `phase`.

    A history that drops the compaction item, which `context_management` or `compact` gave, keeps growing or forgets all
    that the item stood for.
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
_MODELS_WITH_PHASES = re.compile(r"gpt-(?:5\.(?:3-codex|[4-9])|[6-9])")
_ASSISTANT = {"assistant", NOT_CONSTANT}
_FROM_ELSEWHERE: tuple[Kind, ...] = ("Param", "ImportAlias", "FunctionDef", "ClassDef")


@rule.on(CALL)
def history(call: Call) -> Steps:
    compacts = call.request.may_set("context_management") and call.lacks(*SERVER_STATE)
    known = [*call.replayed, *(item for item in call.items if item.only("type"))]
    for kind, is_sent in (("compaction", compacts), ("reasoning", call.reasons)):
        if not is_sent or any(may_have_type(call, item, kind) for item in known):
            continue
        for item in call.replayed:
            yield Hold(item.given, f"{kind.title()} items are filtered out of the history", _ADVICE)
        for item in call.items if not call.replayed else []:
            texts = item.known.named("content") if item.only("role") == "assistant" else []
            if any(call.outputs.pieces_at(entry.value, ResultPart.TEXT) for entry in texts):
                yield Hold(item.node, f"The history keeps the reply's text, and loses its {kind}", _ADVICE)


@rule.on(CALL)
def compacted(call: Call) -> Steps:
    replayed = {item.value for item in call.replayed if may_have_type(call, item, "compaction")}
    for kept in (box.node["elt"] for box in call.histories if box.node.kind == "ListComp"):
        is_a_filter = call.request.may_set("context_management") and not replayed.isdisjoint(call.tracer.origins(kept))
        if is_a_filter and not may_be(call.tracer, kept, "compaction"):
            yield Hold(kept, "Compaction items are filtered out of the history", "Keep the latest, and all after it.")
    for item in call.items:
        output = item.value.of if isinstance(item.value, Element) else None
        if output is None or output.kind != "Attribute" or comes_with_all_output(item):
            continue
        makers = call.tracer.origin_nodes(output["value"], "Call")
        is_compacted = any(maker["func"].ends_with("responses", "compact") for maker in makers)
        if is_compacted and not may_be(call.tracer, item.given, "compaction"):
            yield Hold(item.given, "The compaction item is filtered out", "Use the `output` of `compact` whole.")


@rule.on(CALL)
def phase(call: Call) -> Steps:
    if not any(_MODELS_WITH_PHASES.match(str(model)) for model in call.request.literals("model")):
        return
    for dump in dumps_without(call, "message", "phase"):
        yield Hold(dump, "The dump leaves out the message's `phase`", "Keep `phase` in it.")
    for item in call.items:
        is_bare = "phase" not in item.known.keys and not item.known.gaps and item.constants("role") & _ASSISTANT
        if is_bare and any(_is_from_an_item(call, entry.value) for entry in item.known.named("content")):
            yield Hold(item.node, "The message is rebuilt without its `phase`", _ADVICE)


def _is_from_an_item(call: Call, content: Node) -> bool:
    """Whether an expression is worked out from the `content` of one of the call's own items, in the same function."""
    reads, waiting = {field.node for _, field in call.reads(ResultPart.ITEM, "content")}, [content]
    for node in (node for whole in waiting for node in whole.walk()):
        if node in reads:
            return True
        if node.kind == "Name":
            sources = (feed.source for feed in call.tracer.feeds(node) if isinstance(feed, Edge))
            waiting += [one for one in sources if not one.is_a(*_FROM_ELSEWHERE) and one not in waiting]
    return False
