"""The shapes of both APIs' results, and which field of each shape gives which."""

from collections.abc import Mapping
from enum import Enum, StrEnum, auto
from typing import Final, TypeVar

from migrator.spec.mapping import USAGE_NAMES

S = TypeVar("S")
# For each shape, its fields and their shapes: None for plain data. `name()` is a method, and ITEMS is each element.
Fields = Mapping[S, Mapping[str, S | None]]
ITEMS: Final = "[]"


class Shape(StrEnum):
    """What a value is to Chat. Once migrated, a choice and a reply are just the Response that they came from."""

    MESSAGE = "message"
    PART = "content part"
    TOOL = "tool"
    FUNCTION = "function definition"
    TOOL_CHOICE = "tool choice"
    FORMAT = "response format"

    RAW = "raw response"
    COMPLETION = "completion"
    CHOICES = "choices"
    CHOICE = "choice"
    REPLY = "reply"
    DELTA = "delta"
    TOOL_CALLS = "tool calls"
    TOOL_CALL = "tool call"
    CALLED = "called function"
    CITATIONS = "annotations"
    CITATION = "annotation"
    LOGPROBS = "logprobs"
    USAGE = "usage"
    USAGE_DETAILS = "usage details"
    STREAM = "stream"
    HELPER_STREAM = "stream helper"
    HELPER_EVENT = "stream event"


def _plain(names: str) -> dict[str, None]:
    return dict.fromkeys(names.split())


_REPLY: Final = {
    **_plain("role content refusal audio parsed"),
    "annotations": Shape.CITATIONS,
    "tool_calls": Shape.TOOL_CALLS,
    "function_call": Shape.CALLED,
}
# A chunk counts as a completion, since the same code often reads both.
CHAT: Final[Fields[Shape]] = {
    Shape.RAW: {"parse()": Shape.COMPLETION},
    Shape.STREAM: {ITEMS: Shape.COMPLETION},
    Shape.HELPER_STREAM: {
        ITEMS: Shape.HELPER_EVENT,
        "until_done()": Shape.HELPER_STREAM,
        "get_final_completion()": Shape.COMPLETION,
    },
    Shape.HELPER_EVENT: {
        **_plain("type snapshot delta content refusal parsed name index arguments arguments_delta parsed_arguments"),
        "chunk": Shape.COMPLETION,
    },
    Shape.COMPLETION: {
        **_plain("id model object created service_tier system_fingerprint metadata moderation"),
        "choices": Shape.CHOICES,
        "usage": Shape.USAGE,
    },
    Shape.CHOICES: {ITEMS: Shape.CHOICE},
    Shape.CHOICE: {**_plain("index finish_reason logprobs"), "message": Shape.REPLY, "delta": Shape.DELTA},
    Shape.REPLY: _REPLY,
    Shape.DELTA: _REPLY,
    Shape.TOOL_CALLS: {ITEMS: Shape.TOOL_CALL},
    Shape.TOOL_CALL: {**_plain("id type index"), "function": Shape.CALLED, "custom": Shape.CALLED},
    Shape.CALLED: _plain("name arguments parsed_arguments input"),
    Shape.CITATIONS: {ITEMS: Shape.CITATION},
    Shape.USAGE: {name: Shape.USAGE_DETAILS if name.endswith("_details") else None for name in USAGE_NAMES},
}


class ResultPart(Enum):
    """What a value is to Responses."""

    RAW = auto()
    RESPONSE = auto()
    JSON = auto()  # a Response as text
    ID = auto()
    OUTPUT = auto()
    ITEM = auto()
    ITEM_ID = auto()
    CALL_ID = auto()
    ARGUMENTS = auto()
    TEXT = auto()
    PARSED = auto()
    USAGE = auto()
    STREAM = auto()
    EVENT = auto()


# Only the fields that some rule follows.
RESPONSES: Final[Fields[ResultPart]] = {
    ResultPart.RAW: {"http_response": ResultPart.RAW, "text": ResultPart.JSON, "content": ResultPart.JSON},
    ResultPart.STREAM: {
        ITEMS: ResultPart.EVENT,
        "until_done()": ResultPart.STREAM,
        "get_final_response()": ResultPart.RESPONSE,
    },
    ResultPart.EVENT: {"response": ResultPart.RESPONSE, "item": ResultPart.ITEM, "item_id": ResultPart.ITEM_ID},
    ResultPart.RESPONSE: {
        "id": ResultPart.ID,
        "output": ResultPart.OUTPUT,
        "output_text": ResultPart.TEXT,
        "output_parsed": ResultPart.PARSED,
        "usage": ResultPart.USAGE,
    },
    ResultPart.OUTPUT: {ITEMS: ResultPart.ITEM},
    ResultPart.ITEM: {"id": ResultPart.ITEM_ID, "call_id": ResultPart.CALL_ID, "arguments": ResultPart.ARGUMENTS},
    ResultPart.USAGE: dict.fromkeys(USAGE_NAMES.values()),
}
