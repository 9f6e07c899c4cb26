"""Whether a message's content that we cannot trace is text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrator.rule.project import display
from migrator.rule.syntax import Node, is_generated, variable_of
from migrator.rule.trace import (
    Box,
    Element,
    Tracer,
    Unknown,
    Value,
    annotations_of,
    declared,
    may_run_together,
    node_of,
)

from .strays import escapes, is_serialised, stated_dicts, written_parts

if TYPE_CHECKING:
    from migrator.rule.calls import Requests

_TEXT_FUNCTIONS = {
    "str", "repr", "input", "dumps", "dedent", "format", "join", "strip", "lstrip", "rstrip", "replace", "lower",
    "upper", "decode", "read", "read_text", "getenv", "chat_input", "text_input", "text_area", "write_stream",
}  # fmt: skip
_REPLIES = ("ChatCompletionMessage", "ChatCompletion", "ChatCompletionChunk", "ChoiceDelta")


def may_hide_parts(requests: Requests, given: Node) -> str:
    """Why an expression may be a list of parts that we cannot see; empty if we take it for text."""
    tracer = requests.tracer
    values = tracer.origins(given)
    if any(is_generated(node) for node in map(node_of, values) if node):
        return ""
    return next(filter(None, (_why_parts(requests, value, given) for value in values)), "")


def _why_parts(requests: Requests, value: Value, given: Node) -> str:
    tracer, node = requests.tracer, node_of(value)
    is_repeated = node is value and node.kind == "BinaryOperation" and node.text == "Multiply"
    if node and is_repeated and any(isinstance(one, Box) for side in node.children for one in tracer.origins(side)):
        return "it is a repeated list"
    is_opaque = isinstance(value, Unknown | Element) or (node is value and node.is_a("Call", "Attribute", "Subscript"))
    if node is None or not is_opaque or node.calls(*_TEXT_FUNCTIONS):
        return ""
    own = variable_of(given).annotations if given.kind == "Name" else []
    types = declared(tracer, *own, *annotations_of(tracer, value))
    if types.allows_list:
        return "its annotation allows a list of parts"
    if "str" in types.alternatives:
        return ""
    base, key = _read(node)
    if key in ("text", "output_text") or (base and _is_in_a_reply(tracer, base)):
        return ""
    if key == "content":
        return "it is the `content` of something that we cannot see, and may be a list of parts"
    if stated := next(stated_dicts(tracer, value, "type", "text", "image_url", "file"), None):
        return f"it may be a list of parts{stated.source}"
    word = node.parent.text if node.kind == "Param" else key
    for part in written_parts(tracer, node):
        # It must have a way here: within one program, through storage, or to the name that this is read by.
        is_named = bool(word) and part.module.path in tracer.workspace.holding(word or "", node.module.path)
        is_stored = is_serialised(tracer, part) and any(one.mentions("load", "loads") for one in (node, given))
        has_way = is_named or is_stored or may_run_together(tracer, part.module.path, node.module.path)
        if (has_way and escapes(tracer, part)) or any(use.node is node for use in tracer.uses(part)):
            return f"it may be a list with the part that {display(part.module.path)} builds"
    return ""


def _read(node: Node) -> tuple[Node | None, str | None]:
    """What a read is from, and by which name."""
    if node.kind == "Attribute":
        return node["value"], node.text
    if node.kind == "Subscript":
        return node["value"], node["slice"].string
    if node.kind == "Call" and node["func"].kind == "Attribute" and node["func"].text == "get" and node.positional:
        return node["func"]["value"], node.positional[0].string
    return None, None


def _is_in_a_reply(tracer: Tracer, node: Node, depth: int = 0) -> bool:
    """Whether an expression is, or is part of, a Chat reply, whose content is always text."""
    if depth >= 4:
        return False
    for value in tracer.origins(node):
        made = node_of(value)
        if made is None:
            continue
        base, key = _read(made)
        if made.calls("model_dump", "to_dict", "dict"):
            base = made["func"].get("value")
        is_declared = any(
            name.endswith(_REPLIES) for name in declared(tracer, *annotations_of(tracer, value)).mentioned
        )
        if key == "choices" or is_declared or is_generated(made) or (base and _is_in_a_reply(tracer, base, depth + 1)):
            return True
    return False
