"""Options that reach a client by other ways than the call that builds it."""

from __future__ import annotations

from migrator.calls.subclasses import may_be_same
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import Outside, Value

OPTIONS = (
    "base_url", "api_base", "azure_endpoint", "api_version", "azure_deployment", "provider", "api_type",
    "http_client", "api_key", "organization", "project", "default_query",
)  # fmt: skip


def assigned_options(tracer: Tracer, owner: Value, near: Node) -> dict[str, list[Node]]:
    """Assignments such as `openai.base_url = ...` anywhere in the project."""
    workspace = tracer.workspace
    options: dict[str, list[Node]] = {}
    is_module = isinstance(owner, Outside)
    wanted = Outside("openai") if is_module else owner
    for key in OPTIONS if is_module else ("base_url", "api_key"):
        pattern = rf"\.{key}\b(?<!\bself\.{key})\s*=(?!=)"
        for module in workspace.modules(workspace.matching(f".{key}", pattern, near.module.path)):
            for store in filter(is_target, module.attributes[key]):
                owners = tracer.origins(store["value"]) if store["value"].dotted != "self" else []
                if any(may_be_same(tracer, found, wanted) for found in owners):
                    options.setdefault(key, []).append(store)
    return options
