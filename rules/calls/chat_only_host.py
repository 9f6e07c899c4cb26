from migrator.rule import Example, Hold, Request, Rule, Severity, Steps
from migrator.rule.calls import Address, Make, addresses, is_among

rule = Rule(
    "RM108",
    "chat-only-host",
    "A Chat Completions call to a server that has nothing else",
    """
    The host is in the `chat-hosts` setting, so the call has to stay as it is, and is only a warning.
    Take the host out of the setting once it serves Responses.
    """,
    Example(
        """
        other = OpenAI(base_url="https://api.cerebras.ai/v1")
        other.chat.completions.create(model="open-70b", messages=[{"role": "user", "content": "Hi"}])
        """,
    ),
    Severity.WARNING,
)


def chat_only_address(request: Request) -> Address | None:
    """An address, if all that the call may go to are in `chat-hosts`."""
    real = (client for client in request.clients if client.make in (Make.SDK, Make.UNKNOWN))
    found = [addresses(request.tracer, client) for client in real]
    is_so = all(own and all(is_among(address, request.settings.chat_hosts) for address in own) for own in found)
    # A sample or a deployment's file shows only what may be. The `.env` is what this checkout runs with.
    is_sure = all(not address.shown.path or address.shown.path.name == ".env" for own in found for address in own)
    return found[0][0] if is_so and is_sure else None


@rule.checks_call
def stays_on_chat(request: Request) -> Steps:
    if address := chat_only_address(request):
        reason = f"{address.host}{address.shown.source} serves only Chat Completions."
        yield Hold(address.node, reason, "Once it serves Responses, take it out of `chat-hosts`.", is_warning=True)
