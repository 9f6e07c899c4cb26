"""Which account a call is made with. Reasoning is encrypted for one, and any other refuses it."""

from collections.abc import Hashable

from migrator.rule import Request
from migrator.rule.calls import Client, Make
from migrator.rule.syntax import COMPREHENSIONS, NOT_CONSTANT, Node, frame_of
from migrator.rule.trace import Tracer, Value, constant

_OPTIONS = ("api_key", "organization", "project", "base_url", "api_base", "azure_endpoint")
_ENVIRONMENT = ("os.environ", "os.getenv", "os.environ.get", "streamlit.secrets")


def account_of(request: Request) -> Hashable | None:
    """The same for calls with one account. None if the call may be made with several."""
    accounts = {_account(request.tracer, client) for client in request.clients if client.make is not Make.FAKE}
    return accounts.pop() if len(accounts) == 1 else None


def _account(tracer: Tracer, client: Client) -> Hashable | None:
    if client.make is not Make.SDK or (client.gap and not _runs_once(client.node)):
        return None
    settings: list[Hashable] = ["Azure" in client.name, client.gap]
    for key in _OPTIONS:
        given = client.options.get(key, [])
        values = {_setting(tracer, value) for node in given for value in tracer.origins(node)}
        # One that is assigned or given to `with_options` replaces the account that the client began with.
        is_replaced = client.name != "openai" and not all(map(client.node.contains, given))
        if len(given) == 1 and not is_replaced and _runs_once(given[0]):
            settings.append((key, given[0] if None in values else frozenset(values)))
        elif None in values or len(values) > 1 or is_replaced:
            return None
        else:
            settings.append((key, frozenset(values)))
    return tuple(settings)


def _setting(tracer: Tracer, value: Value) -> Hashable | None:
    """What stands for a value that is the same throughout a run."""
    if constant(value) is not NOT_CONSTANT:
        return "constant", constant(value)
    if not isinstance(value, Node):
        return None
    if value.is_a("Call", "Subscript"):
        source, *keys = (child["value"] if child.kind == "Arg" else child for child in value.children)
        if keys and keys[0].string and any(name in _ENVIRONMENT for name in tracer.outside_names(source)):
            return "variable", keys[0].string
    return value if _runs_once(value) else None


def _runs_once(node: Node) -> bool:
    """Streamlit runs a whole script again for each input, and keeps its history."""
    is_repeated = node.enclosing("For", "While", *COMPREHENSIONS) or node.module.attributes["session_state"]
    return frame_of(node).kind == "Module" and not is_repeated
