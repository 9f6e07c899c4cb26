from migrator.rule import Example, Hold, Rule, Severity, Steps

from .support.routes import ROUTE, Route

rule = Rule(
    "RM617",
    "chat-batch",
    "A Batch request line is for Chat Completions",
    """
    `fix` cannot see the code that reads the batch's results, often days later. Change the line's `url` and the
    batch's `endpoint` to `/v1/responses`, the `body` as for an SDK call, and the reader with them.
    """,
    Example(
        """
        line = {"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": {"model": "gpt-5.5"}}
        """,
        mended="""
        body = {"model": "gpt-5.5", "input": "Hi", "store": False}
        line = {"custom_id": "1", "method": "POST", "url": "/v1/responses", "body": body}
        """,
    ),
    Severity.WARNING,
)

_ADVICE = "Use `/v1/responses`, and change the body and the code that reads the results."


@rule.on(ROUTE)
def lines(route: Route) -> Steps:
    for node in route.uses():
        pair, holder = node.parent, node.parent.parent
        if not pair.is_a("DictElement", "Arg") or node.role != "value":
            continue
        keys = {other: other.text or other.children[0].string for other in pair.siblings}
        if keys[pair] == "url" and "custom_id" in keys.values():
            yield Hold(holder, rule.summary, _ADVICE)
        elif keys[pair] == "endpoint" and holder.kind == "Call" and holder["func"].ends_with("batches", "create"):
            yield Hold(pair, "The batch is for Chat Completions", _ADVICE)
