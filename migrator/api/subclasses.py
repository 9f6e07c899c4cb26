"""The project's own subclasses of the SDK's client."""

from __future__ import annotations

import re

from migrator.index.scopes import is_target
from migrator.index.tree import Node
from migrator.trace.objects import declared, is_public, lookup
from migrator.trace.tracer import Tracer
from migrator.trace.values import How, Unknown

# The members that decide where a request goes and what it holds.
_PLUMBING = re.compile(
    r"(post|request|copy|with_\w+|_?base_url|default_query|_client|__getattr\w*|__new__)$"
    r"|_(build|prepare|process|request|send)_?(request|options|url|response)?\b"
)


def members_of(classes: list[Node]) -> set[str]:
    """The names that the classes define, or set on `self`."""
    statements = [node for cls in classes for node in cls.all("body")]
    targets = (node for statement in statements for node in statement.walk() if is_target(node))
    own = (node for node in targets if node.parent in statements or node.dotted.startswith("self."))
    return {node.text for node in (*own, *statements) if node.kind in ("Name", "Attribute", "FunctionDef", "ClassDef")}


def changes_requests(members: set[str]) -> bool:
    return any(map(_PLUMBING.match, members))


def setups_of(tracer: Tracer, classes: list[Node]) -> list[Node | Unknown]:
    """The calls whose keywords may reach the SDK's own `__init__`, and a reason if there may be others."""
    setups: list[Node | Unknown] = []
    for cls in classes:
        calls = (node for method in declared(cls, "__init__") for node in method.walk() if node.kind == "Call")
        setups += [call for call in calls if call["func"].text == "__init__"]
        if not lookup(tracer, cls, "__init__"):
            setups += _constructions(tracer, cls)
    return setups


def _constructions(tracer: Tracer, cls: Node) -> list[Node | Unknown]:
    has_factory = any(node.dotted == "classmethod" for method in cls.all("body") for node in method.all("decorators"))
    if has_factory or is_public(tracer, cls):
        return [Unknown(cls, f"`{cls.text}` may be built by code that we do not follow")]
    found: list[Node | Unknown] = []
    for use in (use for use in tracer.uses(cls) if use.how is not How.MOVED):
        node = use.node
        if node.is_in("Call", "func"):
            found.append(node.parent)
        elif use.how is not How.USED or node.parent.is_in("Call", "args"):
            found.append(Unknown(node, f"`{cls.text}` is handed to code that we cannot read"))
    return found
