"""Reads of a field that the SDK's type lacks."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.rule.spec import MODEL_MEMBERS, TYPES, USAGE_NAMES, Types, elements_of, field_names, field_of, kind_of
from migrator.rule.syntax import Field, Node

from .call import Call
from .typed import RESPONSES, STREAMS

# The server sends these too, and the SDK keeps whatever it gets.
_UNDECLARED = {
    "Response": {"billing", "content_filters", "frequency_penalty", "presence_penalty", "store"},
    "event": {"obfuscation"},
}
# To the tracer, a task or a future stands for its value.
_OF_FUTURES = {"add_done_callback", "cancel", "cancelled", "close", "done", "exception", "result", "running"}
# Chat's names have rules of their own, which can rewrite all that follows from the read.
CHAT_NAMES = {
    "Response": {
        "choices", "content", "created", "finish_reason", "function_call", "message", "parsed", "refusal",
        "system_fingerprint", "tool_calls",
    },
    "ResponseUsage": {*USAGE_NAMES},
    "stream": {"get_final_completion"},
    "event": {"choices", "usage"},
    "item": {"function", "tool_calls"},
}  # fmt: skip
_LEADS_DOWN = (
    "response", "item", "part", "usage", "input_tokens_details", "output_tokens_details", "incomplete_details",
    "error", "content", "output", "annotations", "action",
)  # fmt: skip
EVENTS = elements_of(STREAMS)
ITEMS = elements_of(field_of(RESPONSES, "output"))


def family_of(types: Types) -> str:
    """`Response`, `stream`, `event` or `item`, or else the name of a class."""
    families = {"Response": RESPONSES, "stream": STREAMS, "event": EVENTS, "item": ITEMS}
    return next((name for name, members in families.items() if types & members), min(types))


def described(holder: Node, types: Types) -> str:
    """What to call a value of this type in a message."""
    family, kinds = family_of(types), {kind_of(one) for one in types}
    if types.isdisjoint(TYPES):
        return "A list" if family.endswith("[]") else "A string"
    if len(kinds) == 1 and "" not in kinds:
        return f"The `{kinds.pop()}` {family if family in ('event', 'item') else 'object'}"
    if family not in TYPES or family == "Response":
        return f"This {family}"
    return f"`{holder.text}`" if holder.is_a("Name", "Attribute") else "This object"


def members_of(types: Types) -> set[str]:
    members = field_names(types)
    for one in types - STREAMS:
        members.update(dir(list) if one.endswith("[]") else MODEL_MEMBERS if one in TYPES else dir(str))
    return members


def lacking(call: Call) -> Iterator[tuple[Node, Field, Types]]:
    """Each read of a name that none of the holder's classes has, unless the name is Chat's."""
    for holder, field in call.typed_reads:
        types = call.typed.at(holder)
        family = family_of(types)
        known = members_of(types) | _UNDECLARED.get(family, set()) | CHAT_NAMES.get(family, set())
        if field.node.is_in("Call", "func"):
            known |= _OF_FUTURES
        if field.name not in known and not field.name.startswith("_"):
            yield holder, field, types


def raises(field: Field) -> bool:
    """Whether the read is of an attribute, with no default."""
    return field.spelling == "attribute" or (field.spelling == "getattr" and field.default is None)


def is_of_another_event(types: Types, name: str) -> bool:
    return family_of(types) == "event" and name in field_names(EVENTS) | {"name", "call_id"}


def is_of_the_other_result(types: Types, name: str) -> bool:
    """Whether a stream is read as a Response, or a Response as a stream."""
    if types <= STREAMS:
        return name in members_of(RESPONSES) | field_names(STREAMS) | CHAT_NAMES["Response"]
    return types <= RESPONSES and name in field_names(STREAMS) - {"response"}


def path_to(types: Types, name: str) -> str:
    """The shortest way to a field of this name further down, such as `usage.input_tokens`."""
    ways = [("", types)]
    for path, outer in ways:
        if elements := elements_of(outer):
            path, outer = f"{path}[...]", elements
        if path and name in field_names(outer):
            return f"{path}.{name}".removeprefix(".")
        ways += [(f"{path}.{field}", field_of(outer, field)) for field in _LEADS_DOWN if field in field_names(outer)]
    return ""
