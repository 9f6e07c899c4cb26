import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

from migrator.rule import Example, Hold, Rule, Severity, Steps, Topic
from migrator.rule.calls import Client, Make, Requests, addresses, call_entries, is_among
from migrator.rule.spec import FRAMEWORKS, UNKNOWN, Entrance, Framework
from migrator.rule.syntax import NOT_CONSTANT, Module, Node, is_target
from migrator.rule.trace import HOLE, Tracer, shown_values

rule = Rule(
    "RM131",
    "framework",
    "A framework calls Chat Completions for the program",
    """
    The Agents SDK, LangChain, pydantic-ai, LlamaIndex, instructor, LiteLLM, Haystack and Semantic Kernel can each use
    Responses instead. The warning names the switch and what changes with it. `fix` does not make the switch, as it
    cannot see what the framework does with a reply.

    Code that has switched draws nothing. Nor do tests, the framework's own source, another vendor's provider, or a
    host in `chat-hosts`.

    The rule looks where the framework's own class or function is called. It does not see a model that a framework
    picks by default or reads from its own settings, your subclass of its class, or LiteLLM's `Router`.
    """,
    Example(
        """
        from langchain_openai import ChatOpenAI

        model = ChatOpenAI(model="gpt-5.5")
        """,
    ),
    Severity.WARNING,
)

_ADDRESSES = ("base_url", "api_base", "api_base_url", "openai_api_base", "openai_base_url")
_CLIENTS = ("client", "async_client", "openai_client", "provider")


class FrameworkCall(NamedTuple):
    requests: Requests
    node: Node
    framework: Framework
    entrance: Entrance


def _framework_calls(requests: Requests, module: Module) -> Iterator[FrameworkCall]:
    tracer = requests.tracer
    own = tracer.workspace.layout.published_as(module.path)
    for framework in (one for one in FRAMEWORKS if any(word in module.source.text for word in one.words)):
        for entrance in (one for one in framework.entrances if one.module.partition(".")[0] != own):
            for call in (call for name in entrance.names for call in _calls_named(tracer, module, name)):
                if any(name.startswith(f"{entrance.module}.") for name in tracer.outside_names(call["func"])):
                    yield FrameworkCall(requests, call, framework, entrance)


def _calls_named(tracer: Tracer, module: Module, name: str) -> Iterator[Node]:
    for alias in module.imports_with(name):
        if alias.get("asname") and alias["name"].text == name:
            yield from tracer.calls_to(alias)
    yield from (node.parent for node in (*module.names[name], *module.attributes[name]) if node.is_in("Call", "func"))


@rule.on(Topic("file", _framework_calls))
def is_on_chat(call: FrameworkCall) -> Steps:
    entrance, framework = call.entrance, call.framework
    if not all(any(_matches(call, key, pattern)) for key, pattern in entrance.only_if.items()):
        return
    if any((found := _matches(call, key, pattern)) and all(found) for key, pattern in entrance.unless.items()):
        return
    if entrance.before and not _is_pinned_before(call):
        return
    if not (_is_switched_everywhere(call) or _goes_to_chat_host(call)):
        message = f"{framework.name} calls Chat Completions for this"
        yield Hold(call.node, message, f"{entrance.switch} {framework.traps}")


def _arguments(call: FrameworkCall, *keys: str) -> list[Node]:
    given = [entry.value for entry in call_entries(call.requests.tracer, call.node).named(*keys)]
    return [*given, *call.node.positional[:1]] if call.entrance.first in keys else given


def _matches(call: FrameworkCall, key: str, pattern: str) -> list[bool]:
    """An answer for each value that an argument may have."""
    texts = (text for node in _arguments(call, key) for text in _texts(call.requests.tracer, node))
    return [bool(re.match(pattern, text)) for text in texts]


def _texts(tracer: Tracer, node: Node) -> list[str]:
    """Constants as text, and a library's member or object by its full name."""
    makers = (name for made in tracer.origin_nodes(node, "Call") for name in tracer.outside_names(made["func"]))
    names = [name for name in (*tracer.outside_names(node), *makers) if name.rpartition(".")[2][:1].isupper()]
    if members := [name for name in names if "." in name]:
        return members
    values = [shown.value for shown in shown_values(tracer, node)] or [NOT_CONSTANT]
    return [UNKNOWN if value is NOT_CONSTANT else str(value).replace(HOLE, UNKNOWN) for value in values]


def _is_pinned_before(call: FrameworkCall) -> bool:
    pins = call.requests.sdk.others(call.node.module.path, call.framework.distributions)
    return any(not pin.range.reaches(Version(call.entrance.before)) for pin in pins)


def _is_switched_everywhere(call: FrameworkCall) -> bool:
    setting, tracer = call.entrance.setting, call.requests.tracer
    if not setting:
        return False
    modules = tracer.workspace.modules(
        tracer.workspace.matching(setting, rf"\.{setting}\s*[:=]", call.node.module.path)
    )
    stores = (node for module in modules for node in module.attributes[setting] if is_target(node))
    values = [store.parent["value"] for store in stores if store.parent.kind == "Assign" and not tracer.in_tests(store)]
    return bool(values) and all(tracer.only_constant(value) is True for value in values)


def _goes_to_chat_host(call: FrameworkCall) -> bool:
    tracer = call.requests.tracer
    given, holders = _arguments(call, *_ADDRESSES), _arguments(call, *_CLIENTS)
    for holder in holders:  # grows, as a provider may be given a client
        for made in tracer.origin_nodes(holder, "Call"):
            entries = call_entries(tracer, made)
            given += [entry.value for entry in entries.named(*_ADDRESSES)]
            holders += [entry.value for entry in entries.named(*_CLIENTS) if entry.value not in holders]
    found = addresses(tracer, Client(Make.SDK, call.node, options={"base_url": given}))
    chat_hosts = call.requests.settings_at(call.node).chat_hosts
    return bool(found) and all(is_among(address, chat_hosts) for address in found)
