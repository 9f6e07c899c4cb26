"""Recognises code that only restates a reply: a whole dump of it, or a dict that copies it field by field."""

from migrator.rule.spec import DICT_DUMPS
from migrator.rule.syntax import Node


def dumped(node: Node) -> Node | None:
    """The object, if the expression dumps one to a dict and leaves out nothing that a reply says."""
    if node.kind != "Call" or node["func"].kind != "Attribute" or node["func"].text not in DICT_DUMPS:
        return None
    excluded = node.keyword("exclude")
    left_out = {name.string for name in excluded.children or [excluded]} if excluded else set()
    is_whole = not node.keyword("include") and left_out.isdisjoint({None, "content", "tool_calls", "refusal"})
    return node["func"]["value"] if is_whole else None


def copied_reply(display: Node) -> Node | None:
    """The reply, if a dict is an assistant message with just that reply's text and tool calls."""
    items = {item["key"].string: item["value"] for item in display.children if item.kind == "DictElement"}
    if display.kind != "Dict" or len(display.children) != 3 or items.keys() != {"role", "content", "tool_calls"}:
        return None
    calls = _copied_calls(items["tool_calls"])
    reply = calls["value"] if calls.kind == "Attribute" and calls.text == "tool_calls" else None
    if reply is None or (items["role"].string != "assistant" and not items["role"].is_attribute_of(reply, "role")):
        return None
    text = items["content"]
    if text.kind == "BooleanOperation" and text.text == "Or" and text["right"].constant in ("", None):
        text = text["left"]
    return reply if text.is_attribute_of(reply, "content") else None


def _copied_calls(calls: Node) -> Node:
    """The list that a comprehension copies call by call; else the expression itself."""
    if calls.kind != "ListComp" or len(calls["for_in"].children) != 2:
        return calls
    return calls["for_in"]["iter"] if _copies_call(calls["elt"], calls["for_in"]["target"].text) else calls


def _copies_call(copy: Node, name: str) -> bool:
    if call := dumped(copy):
        return call.dotted == name
    leaves = {
        item["key"].string: item["value"].string or item["value"].dotted
        for item in copy.walk()
        if item.kind == "DictElement" and item["value"].kind != "Dict"
    }
    wanted = {"id": f"{name}.id", "name": f"{name}.function.name", "arguments": f"{name}.function.arguments"}
    return leaves in ({**wanted, "type": "function"}, {**wanted, "type": f"{name}.type"})
