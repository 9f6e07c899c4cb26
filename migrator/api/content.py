"""Whether a message's content that we cannot trace is text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from migrator.index.module import variable_of
from migrator.index.tree import Node
from migrator.trace.values import Element, How, Unknown, Value, node_of

if TYPE_CHECKING:
    from migrator.api.request import Requests

_PART = r"""["']type["']\s*:\s*["'](?:text|image_url|file|input_audio)["']|\btype\s*=\s*["'](?:text|image_url)["']"""
_LIST_TYPE = re.compile(r"\b(?:list|List|Sequence|Iterable|tuple|Tuple)\b|ContentPart")
_TEXT_FUNCTIONS = {
    "str", "repr", "input", "dumps", "dedent", "format", "join", "strip", "lstrip", "rstrip", "replace", "lower",
    "upper", "decode", "read", "read_text", "getenv", "chat_input", "text_input", "text_area", "render",
}  # fmt: skip


def may_hide_parts(requests: Requests, value: Value) -> str:
    """Why a value that we cannot see into may be a list of parts; empty if we take it for text."""
    node = node_of(value)
    is_opaque = isinstance(value, Unknown | Element) or (
        node is value and node.kind in ("Call", "Attribute", "Subscript")
    )
    if node is None or not is_opaque or (node.kind == "Call" and node["func"].text in _TEXT_FUNCTIONS):
        return ""
    if node.kind == "Attribute" and (node.text == "output_text" or node.code.endswith(".message.content")):
        return ""
    if isinstance(value, Unknown) and node.kind in ("Param", "Name"):
        declared = " ".join(annotation.code for annotation in variable_of(node).annotations)
        if _LIST_TYPE.search(declared):
            return "its annotation allows a list of parts"
        if re.search(r"\bstr\b", declared):
            return ""
    stray = requests.remember(_stray_part, node)
    return f"it may be a list with the part that {stray.module.path.name} builds" if stray else ""


def _stray_part(requests: Requests, near: Node) -> Node | None:
    """A content part that the project builds, and that goes somewhere that we cannot follow."""
    tracer, workspace = requests.tracer, requests.tracer.workspace
    for path in workspace.matching("type", _PART, near.module.path):
        for module in workspace.modules([path]):
            for part in (node.parent.parent for node in module.nodes if _names_a_part(node)):
                for use in tracer.uses(part):
                    call = use.node.parent.parent
                    is_handed_on = use.how is How.USED and use.node.parent.kind == "Arg" and call.kind == "Call"
                    if use.how is How.LOST or (is_handed_on and call["func"].text not in _KEEP_NOTHING):
                        return part
    return None


_KEEP_NOTHING = ("create", "acreate", "parse", "stream", "print", "len", "isinstance", "to_input")


def _names_a_part(node: Node) -> bool:
    if node.kind != "SimpleString" or node.role != "value" or node.parent.kind not in ("DictElement", "Arg"):
        return False
    key = node.parent.text or (node.parent.kind == "DictElement" and node.parent["key"].string)
    if key != "type" or node.string not in ("text", "image_url", "file", "input_audio"):
        return False
    return any(
        node.string in (item.text, item.children[0].string) for item in node.parent.siblings if item is not node.parent
    )
