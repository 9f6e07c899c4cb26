from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.syntax import frame_of, is_target
from migrator.rule.trace import Box, Edge, method_call

from .support.call import CALL, Call

rule = Rule(
    "RM609",
    "resent-history",
    "The history is sent again with `previous_response_id`",
    """
    The server already has everything up to that response, so the model reads it twice and you pay for it twice.
    Send only the new items.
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
    history = _only_list(call) if call.earlier else None
    if history is None or history.node.kind == "Subscript" or _is_emptied(call, history):
        return
    is_reused = any(
        _only_list(earlier) == history and (earlier is not call or _outlives(call, history)) for earlier in call.earlier
    )
    if is_reused or call.replayed:
        for entry in call.keywords("input"):
            yield Hold(entry.holder, rule.summary, "Send only the new items, or leave `previous_response_id` out.")


def _only_list(call: Call) -> Box | None:
    values = [sent.value for sent in call.given("input")]
    return values[0] if len(values) == 1 and isinstance(values[0], Box) else None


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
