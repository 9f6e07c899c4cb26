from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.syntax import Node, frame_of, is_target
from migrator.rule.trace import Box, Edge, Value, method_call, node_of

from .support.call import CALL, Call

rule = Rule(
    "RM609",
    "resent-history",
    "The history is sent again to a server that has it",
    """
    With `previous_response_id` or a conversation the server already has the earlier turns, so the model reads them
    twice and you pay for them twice. Send only the new items.
    """,
    Example(
        """
        history = [{"role": "user", "content": "Hi"}]
        first = client.responses.create(model="gpt-5.5", input=history)
        history.append({"role": "user", "content": "And in French?"})
        client.responses.create(model="gpt-5.5", input=history, previous_response_id=first.id)
        """,
        mended="""
        first = client.responses.create(model="gpt-5.5", input="Hi")
        client.responses.create(model="gpt-5.5", input="And in French?", previous_response_id=first.id)
        """,
    ),
    Severity.WARNING,
)


@rule.on(CALL)
def resent(call: Call) -> Steps:
    key = "previous_response_id" if call.earlier else "conversation"
    earlier = call.earlier or _in_its_conversation(call)
    lists = _always_sent(call) if earlier else []
    if not lists or any(history.node.kind == "Subscript" or _is_emptied(call, history) for history in lists):
        return
    is_reused = any(
        history in _always_sent(other) and (other is not call or _outlives(call, history))
        for other in earlier
        for history in lists
    )
    if is_reused or (call.earlier and call.replayed):
        for entry in call.keywords("input"):
            yield Hold(entry.holder, rule.summary, f"Send only the new items, or leave `{key}` out.")


def _in_its_conversation(call: Call) -> list[Call]:
    """The calls that may have added to this one's conversation before: itself, unless it makes a new one each time."""
    given = _conversations(call) if call.request.always_sets("conversation") else []
    if len(given) != 1 or (made := node_of(given[0])) is None or made.constant is None:
        return []
    others = [other for other in call.review.calls if other is not call and _conversations(other) == given]
    earlier = [one for one in others if frame_of(one.node) is frame_of(call.node) and one.node.end < call.node.end]
    around = call.node.enclosing("For", "While", "FunctionDef")
    return earlier if made.kind == "Call" and around and around.contains(made) else [*earlier, call]


def _conversations(call: Call) -> list[Value]:
    """What the conversation is made by, whether the call is given it or its `id`."""
    found = [one.value for sent in call.given("conversation") for one in sent.under("id") or [sent]]
    ids = [value for value in found if isinstance(value, Node) and value.kind == "Attribute" and value.text == "id"]
    return [one for node in ids for one in call.tracer.origins(node["value"])] or found


def _always_sent(call: Call) -> list[Box]:
    """The input if it is always one list, and each list that is always spliced into it."""
    sources, found = [entry.value for entry in call.keywords("input")], []
    for source in sources if len(sources) == 1 else []:
        values = call.tracer.origins(source)
        if len(values) == 1 and isinstance(box := values[0], Box) and box not in found:
            found.append(box)
            sources += [feed.source for feed in call.tracer.feeds(box.node) if isinstance(feed, Edge) and feed.take]
    return found


def _is_emptied(call: Call, history: Box) -> bool:
    for node in (use.node for use in call.tracer.uses(history.node) if not use.within):
        called = method_call(node)
        if (called and called[0] in ("clear", "pop")) or (node.is_in("Subscript", "value") and is_target(node.parent)):
            return True
    return False


def _outlives(call: Call, history: Box) -> bool:
    """Whether the list is made once and grows, while the call runs many times."""
    made, loop = history.node, call.node.enclosing("For", "While")
    grows = any(isinstance(edge, Edge) and not made.contains(edge.source) for edge in call.tracer.edges_into(history))
    if frame_of(made) is frame_of(call.node):
        return grows and loop is not None and not loop.contains(made)
    is_made_once = frame_of(made).kind == "Module" or frame_of(made).text == "__init__"
    return grows and is_made_once and not made.enclosing("For", "While")
