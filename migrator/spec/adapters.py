"""The adapters that rules may call, and how to recognise the copies that `fix` made."""

import re
from typing import Final

from migrator.spec.floors import Floor

MODULE_NAME: Final = "responses_adapters"
MODULE_HEADER: Final = '"""Adapters between Chat Completions and the Responses API, written by `migrate fix`.'
INLINE_START: Final = "# Adapters between Chat Completions and the Responses API, added by `migrate fix`."
INLINE_END: Final = "# End of the adapters."
# Follows the first marker, or heads what a later run adds. Copies above it are of the first edition, which had no mark.
EDITION: Final = "`migrate fix`. v2"
SIGN: Final = ("by `migrate fix`.", "")  # for a search of the files that may hold copies
_INLINE: Final = re.compile(f"{re.escape(INLINE_START)}.*?{re.escape(INLINE_END)}", re.DOTALL)

_BY_FLOOR: Final = {
    Floor.RESPONSES: (
        "to_input", "to_plain_input", "to_content", "pair_function_calls", "split_custom_calls", "to_tools",
        "functions_to_tools", "to_tool_choice", "to_format", "rekeyed", "raising", "raising_async", "old_error",
        "unknown_model_as_404", "require_success", "require_success_async",
    ),
    Floor.NESTED_MODELS: (
        "get_finish_reason", "get_usage", "get_refusal", "get_content", "get_citations", "get_tool_calls",
        "get_function_call", "to_chat_message", "to_chat_tool_calls", "to_chat_usage", "to_chat_completion",
        "checked", "checked_async", "checked_answer", "checked_answer_async", "checked_start", "checked_start_async",
        "checked_stream", "checked_stream_async", "chat_chunks", "chat_chunks_async", "chat_stream",
        "chat_stream_async", "if_stream", "if_stream_async", "chat_events", "chat_events_async",
        "to_chat_citations", "text_pieces", "text_pieces_async", "checked_early", "checked_early_async",
        "ToolChunker", "FullChunker",
    ),
    Floor.RAW_PARSE: ("require_parsed", "require_finished", "require_finished_async"),
    Floor.SHARED_KEYWORDS: (
        "get_logprobs", "via_responses", "WithAsync", "WithStreams", "WithAsyncStreams", "WithFunctions",
        "WithCustomTools", "WithLogprobs", "WithCitations", "WithParse", "WithHelper", "old_style", "old_style_async",
        "WithTools", "WithFormats",
    ),
}  # fmt: skip
# The lowest version of `openai` on which each adapter runs.
SDK_FLOORS: Final = {name: floor for floor, names in _BY_FLOOR.items() for name in names}
# Those that give Chat's chunks for a stream, or each one's text.
CHUNK_ADAPTERS: Final = frozenset(
    {"chat_chunks", "chat_chunks_async", "chat_stream", "chat_stream_async", "text_pieces", "text_pieces_async"}
)


def generated_spans(text: str) -> list[tuple[int, int]]:
    """The parts of a file that hold adapters: all of a shared module, or its inline blocks."""
    if MODULE_HEADER in text and re.search(rf"(?m)^{re.escape(MODULE_HEADER)}", text):
        return [(0, len(text))]
    return [block.span() for block in _INLINE.finditer(text)]
