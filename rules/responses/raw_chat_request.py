from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.syntax import Node

from .support.routes import ROUTE, Route

rule = Rule(
    "RM616",
    "raw-chat-request",
    "Chat Completions is called over plain HTTP",
    """
    `fix` rewrites only calls through the SDK. Post to `/v1/responses` instead, with the body changed as for an SDK
    call. The raw JSON has no `output_text`: join the `output_text` parts of its message items. A host in
    `chat-hosts` draws nothing. A bare path in a list is taken for one of a server's own routes.
    """,
    Example(
        """
        import requests

        body = {"model": "gpt-5.5", "messages": [{"role": "user", "content": "Hi"}]}
        requests.post(f"{client.base_url}chat/completions", json=body, headers=client.auth_headers)
        """,
        mended="""
        import requests

        body = {"model": "gpt-5.5", "input": [{"role": "user", "content": "Hi"}], "store": False}
        requests.post(f"{client.base_url}responses", json=body, headers=client.auth_headers)
        """,
    ),
    Severity.WARNING,
)

_SENDERS = ("post", "request", "stream", "Request", "urlopen", "build_request", "fetch")


@rule.on(ROUTE)
def sent(route: Route) -> Steps:
    uses = list(route.uses())
    strings = (node for use in uses for node in use.walk() if node.is_a("SimpleString", "Name", "FormattedString"))
    made = (value for node in strings for value in route.tracer.origins(node) if isinstance(value, Node))
    texts = [text for value in made if not value.is_statement for text in value.strings]
    if any(host in text for host in route.requests.settings_at(route.node).chat_hosts for text in texts):
        return
    for address in (use for use in uses if use.parent.is_in("Call", "args")):
        request = address.parent.parent
        if request["func"].text in _SENDERS and _has_a_body(request) and request.role != "decorators":
            yield Hold(request, rule.summary, "Post to `/v1/responses`, or call it through the SDK and run `fix`.")


def _has_a_body(request: Node) -> bool:
    """A server that registers the route, or a mock of it, sends nothing."""
    keywords = {argument.text or argument.mark for argument in request.all("args")}
    is_positional = request["func"].text in ("Request", "request") and len(request.positional) > 1
    return is_positional or not keywords.isdisjoint({"json", "data", "content", "body", "**"})
