"""The adapters that `fix` copied into a project. The tracer sees into them, and the linter must not."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from migrator.spec.adapters import generated_spans
from migrator.syntax.module import Module
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer

_SPANS: WeakKeyDictionary[Module, list[tuple[int, int]]] = WeakKeyDictionary()


def is_generated(node: Node) -> bool:
    if node.module not in _SPANS:
        _SPANS[node.module] = generated_spans(node.module.source.text)
    return any(start <= node.start < end for start, end in _SPANS[node.module])


def adapter_given(tracer: Tracer, argument: Node) -> str:
    """The name of the adapter that an expression is handed to, if any."""
    if not argument.parent.is_in("Call", "args"):
        return ""
    callees = tracer.origins(argument.parent.parent["func"])
    return next((f.text for f in callees if isinstance(f, Node) and f.kind == "FunctionDef" and is_generated(f)), "")
