"""Names the lines of settings files that the move to Azure's v1 endpoint leaves without a reader."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.edit.model import Removal, parts_of
from migrator.engine.call_plan import CallPlan
from migrator.project.root import display
from migrator.project.workspace import Workspace
from migrator.syntax.tree import Node

_VARIABLE = re.compile(r"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+")


def unread_variables(workspace: Workspace, live: list[CallPlan]) -> Iterator[str]:
    edits = [edit for plan in live for rule, one in plan.rewrites if rule.name == "azure-v1" for edit in one.edits]
    moved = {node for edit in edits for part in parts_of(edit) if isinstance(part, Node) for node in part.walk()}
    removed = {node for edit in edits if isinstance(edit, Removal) for node in edit.anchor.walk()} - moved
    for name in sorted({node.string for node in removed if node.string and _VARIABLE.fullmatch(node.string)}):
        modules = workspace.readable([path for path in workspace.holding(name) if not workspace.layout.is_test(path)])
        nodes = (node for module in modules or [] for node in module.root.walk())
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
