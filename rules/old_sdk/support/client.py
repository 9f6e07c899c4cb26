"""The client that a 0.x call becomes, and the keywords that were the SDK's own and not the API's."""

from __future__ import annotations

from migrator.rule import Hold, Rewrite, Steps
from migrator.rule.calls import Entries, Entry, Requests
from migrator.rule.edit import Edit, Imported, Layer, Part, Removal, Splice, Verbatim, each_after, operand, rename
from migrator.rule.syntax import NOT_CONSTANT, Node
from migrator.rule.trace import Tracer

from .survey import Survey, survey

CONNECTION = ("api_key", "organization", "api_base", "api_type", "api_version")
OPTIONS = ("engine", "deployment_id", "headers", "request_timeout", "timeout")
_DEFAULT_TIMEOUT = 600


def server_kinds(tracer: Tracer, types: list[Node]) -> set[str]:
    """`openai`, `azure` or `other` for each value that these may give `api_type`."""
    known = {"open_ai": "openai", "openai": "openai", "azure": "azure"}
    return {known.get(str(value).lower(), "other") for node in types for value in tracer.constants(node)}


def is_sure_text(tracer: Tracer, node: Node) -> bool:
    return all(isinstance(value, str) and value for value in tracer.constants(node))


def client_for(requests: Requests, call: Node, sdk: str, entries: Entries, *, is_async: bool) -> list[Part] | Hold:
    """The module itself, unless the call is async or has its own settings. A client is then built for the call.

    That is what the 0.x SDK did, so the call sees the module's settings as they are at that moment.
    """
    tracer, found = requests.tracer, survey(requests, call)
    given = {entry.key: entry for entry in entries.named(*CONNECTION)}
    if not (given or is_async):
        return [sdk]
    if packed := next((entry for entry in given.values() if entry.box), None):
        return Hold(packed.holder, f"`{packed.key}` now belongs to a client.", "Pass it in the call itself.")
    types = [given["api_type"].value] if "api_type" in given else found.stores("api_type")
    kinds = server_kinds(tracer, types) or {"openai"}
    if kinds != {"openai"} and (kinds != {"azure"} or any(node.enclosing("If") for node in types)):
        reason = "Whether the server is Azure's is decided at run time, and each kind has its own client class."
        return Hold(types[0], reason, "Build the client yourself, and migrate these calls by hand.")
    is_azure = kinds == {"azure"}
    if "api_type" in given and "api_base" not in given and (is_azure or found.stores("api_base")):
        return Hold(given["api_type"].holder, "The call has its own kind of server.", "Pass `api_base` with it.")
    names = {"api_key": "api_key", "organization": "organization"}
    names |= {"api_base": "azure_endpoint", "api_version": "api_version"} if is_azure else {"api_base": "base_url"}
    options = [option for old, new in names.items() if (option := _option(tracer, found, sdk, given, old, new))]
    if is_azure and not (found.stores("api_key") or "api_key" in given):
        return Hold(types[0], "On Azure the key is no longer read from OPENAI_API_KEY.", "Set `openai.api_key`.")
    if proxies := found.stores("proxy"):
        address = tracer.only_constant(proxies[0]) if len(proxies) == 1 else NOT_CONSTANT
        if not is_async:
            options.append([f"http_client={sdk}.http_client"])
        elif isinstance(address, str) and proxies[0].parent.parent.kind == "Module":
            options.append([f"http_client={sdk}.DefaultAsyncHttpxClient(proxy=", Verbatim(ascii(address)), ")"])
        else:
            reason = "An async client cannot take its proxy from the module."
            return Hold(proxies[0], reason, "Set HTTPS_PROXY in the environment instead.")
    arguments = each_after(", ", options)[1:]
    name = "AzureOpenAI" if is_azure else "OpenAI"
    return [f"{sdk}.Async{name}(" if is_async else f"{sdk}.{name}(", *arguments, ")"]


def _option(tracer: Tracer, found: Survey, sdk: str, given: dict[str, Entry], old: str, new: str) -> list[Part]:
    inherited = f"str({sdk}.{new})" if new == "azure_endpoint" else f"{sdk}.{new}"
    if old not in given:
        return [f"{new}={inherited}"] if found.stores(old) else []
    value = given[old].value
    falls_back = found.stores(old) and not is_sure_text(tracer, value)
    return [f"{new}=", *operand(value), f" or {inherited}"] if falls_back else [f"{new}=", value]


def keyword_steps(tracer: Tracer, entry: Entry, entries: Entries, removal: Edit) -> Steps:
    """What becomes of one of `CONNECTION` or `OPTIONS`."""
    key, holder, values = entry.key, entry.holder, tracer.constants(entry.value)
    message = f"The 0.x SDK's `{key}`"
    if key in CONNECTION:
        yield Rewrite(holder, message, [removal], "give it to a client")
    elif key == "timeout":
        yield Rewrite(holder, "The 0.x SDK's `timeout` did not limit the request", [removal], "remove it")
    elif values == [None]:
        yield Rewrite(holder, f"`{key}` asks for nothing here", [removal], "remove it")
    elif key == "headers":
        yield Rewrite(holder, message, [rename(entry.name, "extra_headers")], "make it `extra_headers`")
    elif key == "request_timeout":
        edits = [rename(entry.name, "timeout"), *_limit(entry.value, may_be_unset=None in values or 0 in values)]
        yield Rewrite(holder, message, edits, "make it `timeout`")
    else:
        yield from _deployment(entry, entries, may_be_unset=None in values)


def _limit(value: Node, *, may_be_unset: bool) -> list[Edit]:
    if value.kind == "Tuple" and len(value.children) == 2:
        connect, read = value.children
        return [
            Splice(value, value.lo, value.hi, (Imported("openai", "Timeout"), "(", read, ", connect=", connect, ")"))
        ]
    if not may_be_unset:
        return []
    default = f" or {_DEFAULT_TIMEOUT}"  # None now means no limit at all
    return [Splice(value, value.lo, value.hi, (*operand(value), default), layer=Layer.CONVERT)]


def _deployment(entry: Entry, entries: Entries, *, may_be_unset: bool) -> Steps:
    """The deployment is in the address, and so wins over `model`."""
    rivals = [
        other for other in entries.named("model", "engine", "deployment_id") if other != entry and entry.may_meet(other)
    ]
    if any(may_be_unset or other.key != "model" or other.box or entry.box for other in rivals):
        reason = f"The call may have both `{entry.key}` and `{rivals[0].key}`, which are now one keyword."
        yield Hold(entry.holder, reason, "Pass only the one that counts.")
    else:
        edits: list[Edit] = [rename(entry.name, "model"), *(Removal(other.holder) for other in rivals)]
        yield Rewrite(entry.holder, f"The 0.x SDK's `{entry.key}`", edits, "make it `model`")
