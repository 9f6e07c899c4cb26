from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from migrator.rule import Example, Hold, Keep, Keyword, Request, Rule, Steps
from migrator.rule.calls import Requests, may_be_same
from migrator.rule.project import Pin, Upkeep, display
from migrator.rule.syntax import Node
from migrator.rule.trace import may_run_together

rule = Rule(
    "RM112",
    "instrumentation",
    "A tracing library records Chat calls, and would miss a Responses call",
    """
    These record only Chat Completions, so their calls are held: OpenTelemetry's `openai_v2`, Elastic's instrumentation,
    Lunary, Literal AI and Chainlit. The first two need no code, so it is enough that a
    manifest, a Dockerfile or a shell script installs them. AgentOps misses only `parse`.

    These record Responses too, and hold a call only where the project pins a version from before they did: AgentOps,
    Braintrust, Datadog, Langfuse, LangSmith, Logfire, MLflow, New Relic, OpenInference, OpenLIT, Opik, Sentry,
    Traceloop and Weave.

    A client from `langfuse.openai` is the SDK's own, and so is what LangSmith's or Braintrust's `wrap_openai` or Opik's
    `track_openai` gives back. Its calls migrate, and keep the keywords that Langfuse and LangSmith take for themselves.
    """,
    Example(
        """
        import lunary

        lunary.monitor(client)
        client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
    ),
)


class Library(NamedTuple):
    distribution: str
    switch: str  # the package and the function or class that turn it on; empty if installing it may be enough
    since: str = ""  # the first version that records Responses
    misses: tuple[str, ...] = ()  # the methods that it records on Chat alone, even so
    takes_client: bool = False


_LIBRARIES = (
    Library("opentelemetry-instrumentation-openai-v2", "opentelemetry.instrumentation.openai_v2.OpenAIInstrumentor"),
    Library("opentelemetry-instrumentation-openai-v2", ""),
    Library("elastic-opentelemetry-instrumentation-openai", ""),
    Library("lunary", "lunary.monitor", takes_client=True),
    Library("literalai", "literalai.instrument_openai"),
    Library("chainlit", "chainlit.instrument_openai"),
    Library("agentops", "agentops.init", "0.4.6", misses=("parse",)),
    Library("braintrust", "braintrust.wrap_openai", "0.0.189"),
    Library("ddtrace", "", "3.8.0"),
    Library("langfuse", "langfuse.openai", "2.60.0"),
    Library("langsmith", "langsmith.wrap_openai", "0.3.16"),
    Library("logfire", "logfire.instrument_openai", "3.8.0"),
    Library("mlflow", "mlflow.openai.autolog", "2.22.0"),
    Library("newrelic", "", "14.1.0"),
    Library("openinference-instrumentation-openai", "", "0.1.25"),
    Library("openlit", "openlit.init", "1.33.16"),
    Library("opentelemetry-instrumentation-openai", "", "0.41.0"),
    Library("opik", "opik.track_openai", "1.6.14"),
    Library("sentry-sdk", "sentry_sdk.OpenAIIntegration", "2.34.0"),
    Library("traceloop-sdk", "traceloop.Traceloop", "0.41.0"),
    Library("weave", "weave.init", "0.51.38"),
)
# The keywords that a library takes out of a call on either API, with its switch.
_OWN_KEYWORDS = {
    **dict.fromkeys(
        ("name", "langfuse_prompt", "langfuse_public_key", "trace_id", "parent_observation_id"), "langfuse.openai"
    ),
    "langsmith_extra": "langsmith.wrap_openai",
}
_DISTRIBUTIONS = tuple(dict.fromkeys(library.distribution for library in _LIBRARIES))
_BY_HAND = "Take it out, and record the calls with a library that knows Responses."


@rule.checks_call
def is_still_recorded(request: Request) -> Steps:
    pins = request.requests.once(_pins, request.node.module.path)
    for library in _LIBRARIES:
        own = [pin for pin in pins if pin.name == library.distribution]
        old = [pin for pin in own if library.since and not pin.range.reaches(Version(library.since))]
        if library.since and not old and request.method not in library.misses:
            continue
        reason, way_forward = f"{library.distribution} would not record this call on Responses.", _BY_HAND
        if old:
            reason = f"`{old[0]}` in {display(old[0].place.path)} records only Chat Completions calls."
            way_forward = f"Require {library.distribution}>={library.since}."
        if library.switch:
            for node in request.requests.once(_switches, library.switch, request.node.module.path):
                if not library.takes_client or _is_given_client(request, node):
                    yield Hold(node, reason, way_forward)
        elif old:
            yield Hold(request.node, reason, way_forward)
        elif asked := [pin for pin in own if pin.upkeep is not Upkeep.GENERATED] or own:
            where = display(asked[0].place.path)
            yield Hold(
                request.node, f"{where} installs {asked[0].name}, which records only Chat Completions.", _BY_HAND
            )


@rule.setting(*_OWN_KEYWORDS)
def is_for_the_library(keyword: Keyword) -> Steps:
    request = keyword.request
    if request.requests.once(_switches, _OWN_KEYWORDS[keyword.entry.key], request.node.module.path):
        yield Keep()


def _pins(requests: Requests, path: Path) -> list[Pin]:
    return requests.sdk.others(path, _DISTRIBUTIONS)


def _switches(requests: Requests, switch: str, path: Path) -> Iterator[Node]:
    """Where a program that runs this file turns a library on."""
    tracer, workspace = requests.tracer, requests.tracer.workspace
    package, *middle, name = switch.split(".")
    for module in workspace.modules(workspace.matching(package, rf"{name}\b(?<!\w{name})", path)):
        if workspace.layout.is_test(module.path) and module.path != path:
            continue
        aliases = [alias for alias in module.imports if alias.kind == "ImportAlias"]
        found = [
            node for node in (*aliases, *module.attributes[name]) if _means(requests, node, package, [*middle, name])
        ]
        if found and may_run_together(tracer, module.path, path):
            yield from found


def _means(requests: Requests, node: Node, package: str, parts: list[str]) -> bool:
    """Whether a node is a name of the package, or a method of one of its objects, that has these parts."""
    tracer = requests.tracer
    names = tracer.outside_names(node)
    if node.kind == "ImportAlias" and names:  # to the tracer, a client that a library hands out is the SDK's
        names += [f"{module.dotted}.{node['name'].dotted}" for module in node.parent.all("module")]
    if node.kind == "Attribute" and not names:
        made = tracer.origin_nodes(node["value"], "Call")
        names = [f"{maker}.{node.text}" for call in made for maker in tracer.outside_names(call["func"])]
    return any(name.startswith(f"{package}.") and set(parts) <= set(name.split(".")) for name in names)


def _is_given_client(request: Request, switch: Node) -> bool:
    """Whether the function may be given the call's client, as it may unless it is given one that is built elsewhere."""
    tracer = request.tracer
    calls = tracer.calls_to(switch)
    given = [value for call in calls for argument in call.all("args") for value in tracer.origins(argument["value"])]
    clients = [*tracer.origins(request.site.client), *(client.node for client in request.clients)]
    is_traced = all(isinstance(value, Node) and value.kind == "Call" for value in (*given, *clients))
    return not is_traced or any(may_be_same(tracer, value, client) for value in given for client in clients)
