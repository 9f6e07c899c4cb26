"""The events of Chat's `.stream()` helper and of a Responses stream."""

from typing import Final

TEXT_EVENT: Final = "response.output_text.delta"
REFUSAL_EVENT: Final = "response.refusal.delta"
LAST_EVENTS: Final = ("response.completed", "response.incomplete")

# Each of the helper's events, its name in Responses, and the new names of its fields.
HELPER_EVENTS: Final = {
    "content.delta": (TEXT_EVENT, {"delta": "delta", "snapshot": "snapshot"}),
    "content.done": ("response.output_text.done", {"content": "text", "parsed": "parsed"}),
    "refusal.delta": (REFUSAL_EVENT, {"delta": "delta"}),
    "refusal.done": ("response.refusal.done", {"refusal": "refusal"}),
    "tool_calls.function.arguments.delta": (
        "response.function_call_arguments.delta",
        {"arguments_delta": "delta", "arguments": "snapshot"},
    ),
    "tool_calls.function.arguments.done": ("response.function_call_arguments.done", {"arguments": "arguments"}),
}
# Those that carry a piece of text, and the field that has it. Others come at other times in Responses.
PIECE_FIELDS: Final = {
    event: old for event, (_, fields) in HELPER_EVENTS.items() for old, new in fields.items() if new == "delta"
}
