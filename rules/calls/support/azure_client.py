"""Writes the call that builds an Azure client as one that builds the plain client for the v1 endpoint."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.rule import HoldError
from migrator.rule.calls import V1_PATH, Client, is_absent
from migrator.rule.edit import Edit, Imported, Part, Removal, add_pair, operand, rename, replace, restring, wrap
from migrator.rule.project import Import
from migrator.rule.syntax import Node, is_known_set, known_tests, variable_of
from migrator.rule.trace import Tracer, Unknown, Value, handlers_of, shown_in_environment

from .azure_uses import PROVIDER, SHARED_OPTIONS, as_plain_class

# Each with the variable that Azure's client reads in its place. The plain client would read OpenAI's own key.
_SECRETS = {"api_key": "AZURE_OPENAI_API_KEY", "azure_ad_token": "AZURE_OPENAI_AD_TOKEN"}
_DROPPED = ("api_version", "azure_deployment")
_LOOKUPS = ("os.getenv", "os.environ.get")


def edits_for_client(tracer: Tracer, client: Client) -> Iterator[Edit]:
    """Raises `HoldError` if the client cannot be written so."""
    call = client.node
    if call.kind != "Call" or len(tracer.origins(call["func"])) > 1 or not tracer.outside_names(call["func"]):
        raise HoldError(call, "it is not built by a plain call to Azure's class")
    if any(Import.of(alias).package == "langfuse" for alias in call.module.imports if alias.kind == "ImportAlias"):
        raise HoldError(call, "Langfuse's tracing would go with the import of its class")
    if call.keyword("default_factory"):
        raise HoldError(call, "it is built by a field's factory")
    for argument in call.all("args"):
        if argument.text in _DROPPED:
            yield Removal(argument)
        elif argument.text not in ("azure_endpoint", PROVIDER, *_SECRETS, *SHARED_OPTIONS):
            what = f"the plain client has no `{argument.text}`" if argument.text else "its options are not written out"
            raise HoldError(argument, what)
    yield as_plain_class(tracer, call["func"], client)
    yield from _address(tracer, call)
    yield from _credential(tracer, client)


def _address(tracer: Tracer, call: Node) -> Iterator[Edit]:
    variable, ending = "AZURE_OPENAI_ENDPOINT", f'.rstrip("/") + "{V1_PATH}"'
    endpoint = call.keyword("azure_endpoint")
    if endpoint is None:
        yield add_pair(call, "base_url", *_environment(tracer, call, variable), ending)
        return
    yield rename(endpoint.parent, "base_url")
    if endpoint.kind == "SimpleString" and endpoint.string:
        yield restring(endpoint, endpoint.string.rstrip("/") + V1_PATH)
    elif _looks_up(tracer, endpoint, variable):
        yield replace(endpoint, *_environment(tracer, call, variable), ending)
    elif _may_be_none(tracer, endpoint):
        yield replace(endpoint, "(", *operand(endpoint), " or ", *_environment(tracer, call, variable), ")", ending)
    elif endpoint.is_a("Name", "Attribute", "Subscript", "Call", "FormattedString"):
        yield wrap(endpoint, [], [ending])
    else:
        yield wrap(endpoint, ["("], [")", ending])


def _credential(tracer: Tracer, client: Client) -> Iterator[Edit]:
    call = client.node
    given = [argument for argument in call.all("args") if argument.text in (PROVIDER, *_SECRETS)]
    if len(given) > 1:
        raise HoldError(given[1], "it is given several credentials, and the plain client takes one")
    if given and given[0].text != "api_key":
        yield rename(given[0], "api_key")
    if given and given[0].text == PROVIDER:
        yield from _provider(tracer, given[0]["value"], is_async=client.name.startswith("Async"))
        return
    if given and not _may_be_none(tracer, given[0]["value"]):
        return
    variable = _SECRETS[given[0].text if given else "api_key"]
    if any(shown_in_environment(tracer, other, call) for other in _SECRETS.values() if other != variable):
        raise HoldError(call, "the environment may give it a key or a token")
    if not given:
        yield add_pair(call, "api_key", *_environment(tracer, call, variable))
    elif _looks_up(tracer, secret := given[0]["value"], variable):
        yield replace(secret, *_environment(tracer, call, variable))
    else:
        yield replace(secret, *operand(secret), " or ", *_environment(tracer, call, variable))


def _provider(tracer: Tracer, provider: Node, *, is_async: bool) -> Iterator[Edit]:
    """Azure's async client takes either kind of function, but the plain one awaits what it gets."""
    origins = tracer.origins(provider)
    if any(is_absent(value) or isinstance(value, Unknown) for value in origins):
        raise HoldError(provider, "its token provider may be None")
    if not is_async:
        return
    kinds = {_is_awaited(tracer, value) for value in origins}
    if kinds == {False}:
        yield wrap(provider, [Imported("functools", "partial"), "(", Imported("asyncio", "to_thread"), ", "], [")"])
    elif kinds != {True}:
        raise HoldError(provider, "we cannot tell whether its token provider is async")


def _is_awaited(tracer: Tracer, provider: Value) -> bool | None:
    if not isinstance(provider, Node):
        return None
    if provider.kind == "FunctionDef" and provider.mark == "async":
        return True
    if provider.kind == "FunctionDef" and any(returns.dotted == "str" for returns in provider.all("returns")):
        return False
    makers = tracer.outside_names(provider["func"]) if provider.kind == "Call" else []
    if makers == ["azure.identity.aio.get_bearer_token_provider"]:
        return True
    return False if makers == ["azure.identity.get_bearer_token_provider"] else None


def _may_be_none(tracer: Tracer, node: Node) -> bool:
    is_set = is_known_set(node) or _is_set_by_its_test(node)
    return not is_set and not all(_is_text(tracer, value) for value in tracer.origins(node))


def _is_set_by_its_test(node: Node) -> bool:
    """As under `if key := os.getenv(...):`."""
    reaching = list(variable_of(node).reaching(node)) if node.kind == "Name" else []
    return any(
        answer and test.kind == "NamedExpr" and reaching == [test["target"]] for test, answer in known_tests(node)
    )


def _is_text(tracer: Tracer, value: Value) -> bool:
    if not isinstance(value, Node):
        return False
    if value.kind == "Call" and any(name in _LOOKUPS for name in tracer.outside_names(value["func"])):
        return len(value.positional) == 2 and not _may_be_none(tracer, value.positional[1])
    is_setting = value.kind == "Subscript" and tracer.outside_names(value["value"]) == ["os.environ"]
    is_built = value.is_a("FormattedString", "BinaryOperation") or value.calls("str", "strip", "rstrip", "format")
    return is_setting or is_built or value.string is not None


def _looks_up(tracer: Tracer, node: Node, variable: str) -> bool:
    is_lookup = node.kind == "Call" and any(name in _LOOKUPS for name in tracer.outside_names(node["func"]))
    return is_lookup and [argument["value"].string for argument in node.all("args")] == [variable]


def _environment(tracer: Tracer, call: Node, variable: str) -> list[Part]:
    """A read of the variable that fails without it, as Azure's client did."""
    old = ("OpenAIError",) if variable in _SECRETS.values() else ("ValueError",)
    if any(one.catches(old) != one.catches(("KeyError", "LookupError")) for one in handlers_of(tracer, call)):
        raise HoldError(call, f"a handler may expect its error for a missing {variable}")
    module = call.module
    at_top = (alias for alias in module.imports if alias.parent.parent is module.root and alias.end < call.start)
    has_os = any(Import.of(alias) == Import("os", "") for alias in at_top)
    return ["os.environ" if has_os else Imported("os", "environ"), f'["{variable}"]']
