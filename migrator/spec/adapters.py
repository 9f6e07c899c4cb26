"""The adapters that rules may call, and how to recognise the copies that `fix` made."""

import re
from typing import Final

MODULE_NAME: Final = "responses_adapters"
MODULE_HEADER: Final = '"""Adapters between Chat Completions and the Responses API, written by `migrate fix`.'
INLINE_START: Final = "# Adapters between Chat Completions and the Responses API, added by `migrate fix`."
INLINE_END: Final = "# End of the adapters."
# Follows the first marker, or heads what a later run adds. Copies above it are of the first edition, which had no mark.
EDITION: Final = "`migrate fix`. v2"
SIGN: Final = ("by `migrate fix`.", "")  # for a search of the files that may hold copies
_INLINE: Final = re.compile(f"{re.escape(INLINE_START)}.*?{re.escape(INLINE_END)}", re.DOTALL)

_FIRST_WITH_RESPONSES: Final = "1.66.0"
_READS_REPLIES: Final = "1.66.5"  # earlier ones can leave part of a reply as a plain dict
_SHARES_KEYWORDS: Final = "1.92.0"  # responses.create takes each keyword that Chat shares with it
SDK_FLOORS: Final = {
    "to_input": _FIRST_WITH_RESPONSES,
    "to_content": _FIRST_WITH_RESPONSES,
    "pair_function_calls": _FIRST_WITH_RESPONSES,
    "split_custom_calls": _FIRST_WITH_RESPONSES,
    "to_tools": _FIRST_WITH_RESPONSES,
    "functions_to_tools": _FIRST_WITH_RESPONSES,
    "to_tool_choice": _FIRST_WITH_RESPONSES,
    "to_format": _FIRST_WITH_RESPONSES,
    "unknown_model_as_404": _FIRST_WITH_RESPONSES,
    "get_finish_reason": _READS_REPLIES,
    "get_usage": _READS_REPLIES,
    "get_refusal": _READS_REPLIES,
    "require_success": _FIRST_WITH_RESPONSES,
    "require_success_async": _FIRST_WITH_RESPONSES,
    "get_content": _READS_REPLIES,
    "get_citations": _READS_REPLIES,
    "get_logprobs": "1.92.0",
    "get_tool_calls": _READS_REPLIES,
    "get_function_call": _READS_REPLIES,
    "to_chat_message": _READS_REPLIES,
    "to_chat_tool_calls": _READS_REPLIES,
    "to_chat_usage": _READS_REPLIES,
    "require_finished": "1.85.0",  # with_raw_response.parse
    "require_finished_async": "1.85.0",
    "checked": _READS_REPLIES,
    "checked_async": _READS_REPLIES,
    "checked_answer": _READS_REPLIES,
    "checked_answer_async": _READS_REPLIES,
    "checked_start": _READS_REPLIES,
    "checked_start_async": _READS_REPLIES,
    "chat_chunks": _READS_REPLIES,
    "chat_chunks_async": _READS_REPLIES,
    "chat_stream": _READS_REPLIES,
    "chat_stream_async": _READS_REPLIES,
    "if_stream": _READS_REPLIES,
    "if_stream_async": _READS_REPLIES,
    "checked_stream": _READS_REPLIES,
    "checked_stream_async": _READS_REPLIES,
    "chat_events": _READS_REPLIES,
    "chat_events_async": _READS_REPLIES,
    "via_responses": _SHARES_KEYWORDS,
    "WithAsync": _SHARES_KEYWORDS,
    "WithStreams": _SHARES_KEYWORDS,
    "WithAsyncStreams": _SHARES_KEYWORDS,
    "WithFunctions": _SHARES_KEYWORDS,
    "WithCustomTools": _SHARES_KEYWORDS,
    "WithLogprobs": _SHARES_KEYWORDS,
    "WithCitations": _SHARES_KEYWORDS,
    "WithParse": _SHARES_KEYWORDS,
    "WithHelper": _SHARES_KEYWORDS,
}
# Those around a call that give Chat's chunks for it.
CHUNK_ADAPTERS: Final = frozenset({"chat_chunks", "chat_chunks_async", "chat_stream", "chat_stream_async"})


def sdk_floor(name: str) -> str:
    """The lowest version of `openai` on which an adapter runs."""
    return SDK_FLOORS[name]


def generated_spans(text: str) -> list[tuple[int, int]]:
    """The parts of a file that hold adapters: all of a shared module, or its inline blocks."""
    if MODULE_HEADER in text and re.search(rf"(?m)^{re.escape(MODULE_HEADER)}", text):
        return [(0, len(text))]
    return [block.span() for block in _INLINE.finditer(text)]
