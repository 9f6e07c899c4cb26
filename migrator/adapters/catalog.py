"""The adapters that rules may call, and how to recognise the copies that `fix` made."""

import re
from typing import Final

MODULE_NAME: Final = "responses_adapters"
MODULE_HEADER: Final = '"""Adapters between Chat Completions and the Responses API, written by `migrate fix`.'
INLINE_START: Final = "# Adapters between Chat Completions and the Responses API, added by `migrate fix`."
INLINE_END: Final = "# End of the adapters."
_INLINE: Final = re.compile(f"{re.escape(INLINE_START)}.*?{re.escape(INLINE_END)}", re.DOTALL)

_FIRST_WITH_RESPONSES: Final = "1.66.0"
SDK_FLOORS: Final = {
    "to_input": _FIRST_WITH_RESPONSES,
    "to_tools": _FIRST_WITH_RESPONSES,
    "functions_to_tools": _FIRST_WITH_RESPONSES,
    "to_tool_choice": _FIRST_WITH_RESPONSES,
    "to_format": _FIRST_WITH_RESPONSES,
    "get_finish_reason": _FIRST_WITH_RESPONSES,
    "get_refusal": _FIRST_WITH_RESPONSES,
    "get_final_text": _FIRST_WITH_RESPONSES,
    "get_citations": _FIRST_WITH_RESPONSES,
    "get_logprobs": "1.92.0",
    "get_tool_calls": _FIRST_WITH_RESPONSES,
    "get_function_call": _FIRST_WITH_RESPONSES,
    "to_chat_message": _FIRST_WITH_RESPONSES,
    "to_chat_tool_calls": _FIRST_WITH_RESPONSES,
    "to_chat_usage": _FIRST_WITH_RESPONSES,
    "require_finished": "1.85.0",  # with_raw_response.parse
    "require_finished_async": "1.85.0",
    "checked": _FIRST_WITH_RESPONSES,
    "checked_async": _FIRST_WITH_RESPONSES,
    "chat_chunks": _FIRST_WITH_RESPONSES,
    "chat_chunks_async": _FIRST_WITH_RESPONSES,
    "checked_stream": _FIRST_WITH_RESPONSES,
    "checked_stream_async": _FIRST_WITH_RESPONSES,
    "via_responses": "1.92.0",  # responses.create takes each keyword that Chat shares with it
}


def sdk_floor(name: str) -> str:
    """The lowest version of `openai` on which an adapter runs."""
    return SDK_FLOORS[name]


def generated_spans(text: str) -> list[tuple[int, int]]:
    """The parts of a file that hold adapters: all of a shared module, or its inline blocks."""
    if MODULE_HEADER in text and re.search(rf"(?m)^{re.escape(MODULE_HEADER)}", text):
        return [(0, len(text))]
    return [block.span() for block in _INLINE.finditer(text)]
