"""What code does with a result and all that is inside it, whatever shape the plan gives it in the end."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api.methods import JSON_PARSERS
from migrator.index.contexts import builtin_call, field_read
from migrator.index.scopes import is_target
from migrator.index.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import ITEM
from migrator.trace.writes import changes_list, giver, method_call

_OBJECTS = (
    "choices", "message", "delta", "tool_calls", "function", "function_call", "annotations", "usage",
    "prompt_tokens_details", "completion_tokens_details",
)  # fmt: skip
_TRIMMERS = (
    "strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix", "split", "rsplit", "partition",
    "splitlines", "group", "lower",
)  # fmt: skip
_TRIMMING_FUNCTIONS = ("sub", "search", "match", "findall", "join", "str", "dedent")
_MOST_STEPS = 60


def places(tracer: Tracer, made: Node) -> Iterator[Node]:
    """Each expression that has the value, one of its elements, or an object that is read from those."""
    waiting = [made]
    for start in waiting:
        for use in (*tracer.uses(start), *tracer.uses(start, (ITEM,))):
            if not use.within:
                yield use.node
                if (found := field_read(use.node)) and found.name in _OBJECTS and found.node not in waiting:
                    waiting.append(found.node)


def first_change(tracer: Tracer, made: Node) -> Node | None:
    """Where code changes a value, or something inside it."""
    for node in places(tracer, made):
        if (node.role == "value" and is_target(node.parent)) or changes_list(node) or builtin_call(node, "setattr"):
            return node.parent
    return None


def text_is_parsed(tracer: Tracer, call: Node) -> bool:
    """Whether the reply's text reaches a JSON parser, perhaps gathered from pieces or with a code fence cut off."""
    waiting = [found.node for node in places(tracer, call) if (found := field_read(node)) and found.name == "content"]
    for text in waiting:
        for use in tracer.uses(text) if len(waiting) < _MOST_STEPS else ():
            node, parent = use.node, use.node.parent
            function = parent.parent["func"].text if parent.is_in("Call", "args") else ""
            if function in JSON_PARSERS:
                return True
            if function in _TRIMMING_FUNCTIONS:
                made = parent.parent
            elif use.within:
                continue
            elif (called := method_call(node)) and called[0] in _TRIMMERS:
                made = called[1]
            elif node.is_in("AugAssign", "value"):
                made = giver(parent["target"])
            elif node.is_in("Subscript", "value") or parent.kind == "BinaryOperation":
                made = parent
            else:
                continue
            waiting += [made] * (made not in waiting)
    return False
