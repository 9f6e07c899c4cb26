from migrator.rule import Example, Hold, Rule, Severity, Steps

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


@rule.on(ROUTE)
def sent(route: Route) -> Steps:
    senders, chat_hosts = route.senders(), route.requests.settings_at(route.node).chat_hosts
    if senders and chat_hosts and any(host in text for text in route.texts() for host in chat_hosts):
        return
    for request in senders:
        yield Hold(request, rule.summary, "Post to `/v1/responses`, or call it through the SDK and run `fix`.")
