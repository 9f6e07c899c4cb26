"""Names the lines of settings files that the move to Azure's v1 endpoint leaves without a reader."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.edit.model import Removal, parts_of
from migrator.engine.call_plan import CallPlan
from migrator.project.root import display
from migrator.project.workspace import Workspace
from migrator.rule import Rewrite
from migrator.syntax.tree import Node

_VARIABLE = re.compile(r"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+")
_AZURE_CLIENT = re.compile(r"Azure\w*OpenAI")
_SDKS_VERSION = "OPENAI_API_VERSION"


def unread_variables(workspace: Workspace, live: list[CallPlan]) -> Iterator[str]:
    upgrades = [one for plan in live for rule, one in plan.rewrites if rule.name == "azure-v1"]
    edits = [edit for one in upgrades for edit in one.edits]
    moved = {node for edit in edits for part in parts_of(edit) if isinstance(part, Node) for node in part.walk()}
    removed = {node for edit in edits if isinstance(edit, Removal) for node in edit.anchor.walk()} - moved
    names = {node.string for node in removed if node.string and _VARIABLE.fullmatch(node.string)}
    if _reads_the_version_no_more(workspace, upgrades):
        names.add(_SDKS_VERSION)
    for name in sorted(names):
        modules = workspace.readable([path for path in workspace.holding(name) if not workspace.layout.is_test(path)])
        nodes = (node for module in modules or [] for node in module.nodes_near(re.escape(name)))
        if modules is None or any(name in (node.string, node.text) and node not in removed for node in nodes):
            continue
        lines = [
            f"{display(path)}:{number}"
            for path, data in sorted(workspace.project.texts_holding(name).items())
            for number, line in enumerate(data.splitlines(), 1)
            if re.search(rf"\b{name}\b".encode(), line)
        ]
        if lines:
            yield f"The migrated Python code does not read {name}, which stands in {', '.join(lines)}."


def _reads_the_version_no_more(workspace: Workspace, upgrades: list[Rewrite]) -> bool:
    """An Azure client that is given no version reads it from the environment, as do the frameworks' own."""
    moved = {one.node for one in upgrades if one.node.kind == "Call"}
    if all(call.keyword("api_version") for call in moved):
        return False
    modules = workspace.readable([path for path in workspace.holding("Azure") if not workspace.layout.is_test(path)])
    calls = (node for module in modules or [] for node in module.nodes_near("Azure") if node.kind == "Call")
    return modules is not None and all(call in moved for call in calls if _AZURE_CLIENT.search(call["func"].text))
