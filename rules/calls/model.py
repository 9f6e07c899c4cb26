import re

from migrator.rule import Example, Hold, Keyword, Request, Rewrite, Rule, Steps
from migrator.rule.calls import Make, is_absent, may_be_set, observers
from migrator.rule.edit import Part, Verbatim, replace
from migrator.rule.spec import CHAT_ONLY_MODELS
from migrator.rule.syntax import Node, variable_of
from migrator.rule.trace import Tracer, shown_values

rule = Rule(
    "RM107",
    "model",
    "Another model would answer, or none",
    """
    Search and audio models exist only on Chat Completions, so a call that may name one is held.

    On Azure, Chat Completions sends a request to the client's `azure_deployment`, whatever `model` says.
    Responses ignores that option and goes by `model`, so `fix` writes the deployment's name there.
    """,
    Example(
        """
        from openai import AzureOpenAI

        azure = AzureOpenAI(api_version="2025-04-01-preview", azure_deployment="payroll")
        azure.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
        """
        azure = AzureOpenAI(api_version="2025-04-01-preview", azure_deployment="payroll")
        require_success(
            azure.responses.create(model="payroll", input=[{"role": "user", "content": "Hi"}], store=False)
        )
        """,
    ),
)


@rule.setting("model")
def exists_on_responses(keyword: Keyword) -> Steps:
    for model in shown_values(keyword.request.tracer, keyword.value):
        if isinstance(model.value, str) and re.search(CHAT_ONLY_MODELS, model.value):
            reason = f"{model.named('The model')} exists only on Chat Completions."
            yield Hold(keyword.node, reason, "Choose another model.", can_bridge=keyword.varies)


@rule.setting("model")
def names_the_deployment(keyword: Keyword) -> Steps:
    tracer, clients = keyword.request.tracer, keyword.request.clients
    given = [node for client in clients for node in client.options.get("azure_deployment", [])]
    deployments = [node for node in given if may_be_set(tracer, node)]
    if all(is_the_deployment(tracer, node, keyword.value) for node in deployments):
        return
    is_always_set = len(deployments) == 1 == sum(client.make is not Make.FAKE for client in clients)
    name = deployment_at(tracer, deployments[0], keyword.value) if is_always_set and not _has_rival(keyword) else None
    if name is None:
        reason = "Responses ignores `azure_deployment`, and `model` may name another deployment."
        way_forward = "Take `azure_deployment` off the client and give it to each call as `model`, or pass --bridge."
        yield Hold(deployments[0], reason, way_forward, can_bridge=True)
    else:
        message = "`model` is not the client's `azure_deployment`"
        yield Rewrite(keyword.node, message, [replace(keyword.value, name)], "name the deployment")


def _has_rival(keyword: Keyword) -> bool:
    """Whether another client may get this `model` too, through a name for `completions` or a shared dict."""
    request, box = keyword.request, keyword.entry.box
    tracer, site = request.tracer, request.site
    others = (value for value in tracer.origins(site.receiver) if value not in tracer.origins(site.resource))
    receivers = observers(request.requests, box.node, key="model") if box else ()
    is_shared = any(isinstance(other, Request) and other.clients != request.clients for other in receivers)
    return is_shared or not all(map(is_absent, others))


def is_the_deployment(tracer: Tracer, deployment: Node, model: Node) -> bool:
    return _is_among(tracer, deployment, model) and _is_among(tracer, model, deployment)


def _is_among(tracer: Tracer, node: Node, other: Node) -> bool:
    """Whether each value of one is a value of the other. Two reads of one environment variable are the same."""
    others = tracer.origins(other)
    return all(
        value in others
        or (isinstance(value, Node) and any(isinstance(o, Node) and value.is_same_as(o) for o in others))
        for value in tracer.origins(node)
    )


def deployment_at(tracer: Tracer, deployment: Node, model: Node) -> Part | None:
    """The deployment's name, in words that mean the same where `model` is given."""
    if deployment.module is model.module and not any(map(is_absent, tracer.origins(deployment))):
        names = [node.text for node in deployment.walk() if node.kind == "Name"]
        variables = [variable_of(node) for name in names for node in model.module.names[name]]
        is_global = all(found.scope.kind == "Module" and len(found.definitions) == 1 for found in variables)
        if is_global and not (deployment.kind == "Call" and len(deployment.all("args")) < 2):  # `getenv` may be None
            return deployment
    name = tracer.only_constant(deployment)
    if isinstance(name, str):
        return f'"{name}"' if re.fullmatch(r"[\w.-]+", name) else Verbatim(ascii(name))
    return None
