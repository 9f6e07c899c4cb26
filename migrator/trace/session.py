"""Streamlit's `session_state`, where its apps keep their history. Its keys behave like the project's globals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.syntax.contexts import comparison_of, field_read
from migrator.syntax.module import Module
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.solver import query
from migrator.trace.values import Edge, Feed, Unknown
from migrator.trace.writes import giver, method_call

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_NAME = "session_state"


def key_of(node: Node) -> str | None:
    """The key, if the node is `st.session_state.key`, `st.session_state["key"]` or a `get` of it."""
    base = node["func"].get("value") if node.kind == "Call" else node.get("value")
    if base is None or base.text != _NAME or not _imports_streamlit(node.module):
        return None
    if is_target(node):
        return node.text if node.kind == "Attribute" else node["slice"].string
    found = field_read(base)
    is_method = node.kind == "Attribute" and node.is_in("Call", "func")
    return found.name if found and found.node is node and not is_method else None


def _imports_streamlit(module: Module) -> bool:
    return bool(module.imports_with("streamlit"))


@query
def _mentions(tracer: Tracer, key: str, near: Node) -> Iterator[Node | Unknown]:
    """Each node that stands for the key, and each use of the state that may touch any key."""
    workspace = tracer.workspace
    modules = tracer.readable(workspace.matching(_NAME, _NAME, near.module.path))
    if modules is None:
        yield Unknown(near, "the session's state is used in more files than we follow")
    for module in modules or ():
        for state in (*module.attributes[_NAME], *(n for n in module.names[_NAME] if n.kind == "Name")):
            called = method_call(state)
            node = called[1] if called else state.parent
            if (found := key_of(node) if node.is_a("Call", "Attribute", "Subscript") else None) is not None:
                if found == key:
                    yield node
            elif not _leaves_alone(state, key):
                yield Unknown(state, "the session's state is also used whole, or by a computed key")


def _leaves_alone(state: Node, key: str) -> bool:
    called, parent = method_call(state), state.parent
    if called and called[0] in ("pop", "setdefault"):
        return bool(called[1].positional) and called[1].positional[0].string not in (None, key)
    is_emptied = parent.parent.kind == "Del" or (called is not None and called[0] in ("clear", "keys"))
    return is_emptied or (state.role == "comparator" and comparison_of(state) is not None)


def read(tracer: Tracer, node: Node, key: str) -> Iterator[Feed]:
    found = _mentions(tracer, key, node.module.root)
    stores = [giver(one) for one in found if isinstance(one, Node) and is_target(one) and one.parent.kind != "Del"]
    yield from map(Edge, [*stores, *(node.positional[1:] if node.kind == "Call" else ())])
    if not stores or any(isinstance(one, Unknown) for one in found):  # a widget sets its own key
        yield node


def readers(tracer: Tracer, store: Node, key: str) -> list[Node | Unknown]:
    found = _mentions(tracer, key, store.module.root)
    return [one for one in found if isinstance(one, Unknown) or not is_target(one) or giver(one) is not one]
