"""Options that reach a client by other ways than the call that builds it."""

from __future__ import annotations

from migrator.api.subclasses import may_be_same
from migrator.index.scopes import is_target
from migrator.index.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import Outside, Value

OPTIONS = (
    "base_url", "api_base", "azure_endpoint", "api_version", "azure_deployment", "provider", "api_type",
    "http_client", "api_key", "organization", "project",
)  # fmt: skip
_URL_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")


def assigned_options(tracer: Tracer, owner: Value, near: Node) -> dict[str, list[Node]]:
    """Assignments such as `openai.base_url = ...` anywhere in the project."""
    workspace = tracer.workspace
    options: dict[str, list[Node]] = {}
    is_module = isinstance(owner, Outside)
    wanted = Outside("openai") if is_module else owner
    for key in OPTIONS if is_module else ("base_url", "api_key"):
        pattern = rf"\.{key}\b(?<!\bself\.{key})\s*=(?!=)"
        for module in workspace.modules(workspace.matching(key, pattern, near.module.path)):
            for store in filter(is_target, module.attributes.get(key, [])):
                owners = tracer.origins(store["value"]) if store["value"].dotted != "self" else []
                if any(may_be_same(tracer, found, wanted) for found in owners):
                    options.setdefault(key, []).append(store)
    return options


def addresses_in_environment(tracer: Tracer, near: Node, *, is_module: bool) -> list[Node]:
    """The SDK reads its address from the environment, which the project may set."""
    workspace = tracer.workspace
    found = []
    for name in _URL_VARIABLES if is_module else _URL_VARIABLES[:1]:
        pattern = rf"""environ\[["']{name}["']\]\s*=(?!=)|(?:setdefault|putenv)\(\s*["']{name}"""
        paths = workspace.matching(name, pattern, near.module.path)
        for module in workspace.modules(path for path in paths if not workspace.layout.is_test(path)):
            for key in (node for node in module.nodes if node.kind == "SimpleString" and node.string == name):
                if key.role == "slice" and is_target(key.parent):
                    found.append(key.parent)
                elif key.parent.is_in("Call", "args") and key.parent.parent["func"].text in ("setdefault", "putenv"):
                    found += key.parent.parent.positional[1:2]
    return found
