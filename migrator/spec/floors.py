"""The lowest version of `openai` that has each feature on which migrated code may rely."""

from enum import StrEnum


class Floor(StrEnum):
    RESPONSES = "1.66.0"
    MODULE_CLIENT = "1.66.3"  # `openai.responses`, without a client
    NESTED_MODELS = "1.66.5"  # earlier ones can leave part of a reply as a plain dict
    RAW_PARSE = "1.85.0"  # `with_raw_response.parse`
    LOGPROBS = "1.92.0"
    SHARED_KEYWORDS = "1.92.0"  # `responses.create` takes each keyword that Chat then shared with it
    CUSTOM_TOOLS = "1.99.3"
    ERROR_EVENT = "1.99.3"  # before it, an `error` event has no `type`
    VERBOSITY = "1.100.1"
    HELPER_KEYWORDS = "1.103.0"  # until then `parse` and `stream` lacked some keywords of `create`
    CALLABLE_KEY = "1.106.0"  # `api_key` may be a function, which the async client awaits
    LISTED_TOOL_OUTPUT = "2.0.0"
    SKIPS_COMMENTARY = "3.14.1"  # before it, the SDK's own parsing fails on a commentary message
    PYDANTIC_TOOL = "3.25.0"
    PARSED_REPLAY = "3.42.0"  # before it, the SDK sends `parsed` back, which the server refuses


# The keywords that `responses.create` gained later.
KEYWORD_FLOORS = {
    "service_tier": "1.75.0",
    "top_logprobs": Floor.LOGPROBS,
    "prompt_cache_key": "1.98.0",
    "safety_identifier": "1.98.0",
    "prompt_cache_retention": "2.8.0",
    "moderation": "2.41.0",
    "prompt_cache_options": "2.45.0",
}


def keyword_floor(keyword: str, *, in_helper: bool) -> str:
    """Empty if Responses always had the keyword. The helpers are `parse` and `stream`."""
    floor = KEYWORD_FLOORS.get(keyword, "")
    return Floor.HELPER_KEYWORDS if in_helper and floor.startswith("1.") else floor
