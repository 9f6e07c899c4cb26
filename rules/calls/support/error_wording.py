"""How the two APIs word the errors that they report differently."""

import re

UNKNOWN_MODEL_CODE = "model_not_found"
# What a program can see of one cause, on Chat and on Responses: the class, the status, the message and the body's keys.
UNKNOWN_MODEL = (
    "NotFoundError Error code: 404 The model does not exist or you do not have access to it. The model has been "
    "deprecated, learn more here. invalid_request_error model_not_found",
    "BadRequestError Error code: 400 The requested model does not exist. invalid_request_error model_not_found",
)
_CHATS_OVERFLOW = (
    "This model's maximum context length is tokens. However, your messages resulted in tokens. Please reduce the "
    "length of the messages."
)
OVERFLOW_PHRASE = "exceeds the context window"
_OVERFLOW = (
    f"{_CHATS_OVERFLOW} Input tokens exceed the configured limit of tokens. context_length_exceeded",
    "Your input exceeds the context window of this model. Please adjust your input and try again. "
    "context_length_exceeded",
)
_FILTERED = "The response was filtered due to the prompt triggering Azure OpenAI's content management policy."
_AZURE_FILTER = (
    f"{_FILTERED} content_filter innererror ResponsibleAIPolicyViolation content_filter_result jailbreak",
    f"{_FILTERED} content_filter content_filters blocked content_filter_results jailbreak",
)
_KEYWORDS = (
    "messages max_tokens max_completion_tokens response_format reasoning_effort functions tool_calls tool_call_id",
    "input max_output_tokens text.format reasoning.effort function_call call_id",
)
_SHARED = (
    "Error code: 429 Rate limit reached for model on tokens per min (TPM), requests per min (RPM). Please try again "
    "in. Request too large for. rate_limit_exceeded You exceeded your current quota. insufficient_quota Incorrect API "
    "key provided. Invalid API key invalid_api_key content_policy_violation unsupported_parameter unsupported_value"
)
# A phrase that is none of the above may still be about a refused request, whose wording nothing promises.
_ABOUT_THE_REQUEST = re.compile(
    r"context|token|length|too long|model|message|parameter|argument|filter|policy|invalid|support|bad.?request"
)


def may_differ(phrase: str, *, is_pattern: bool = False, is_about_the_request: bool = False) -> bool:
    """Whether looking for a phrase in an error may give one answer on Chat and another on Responses."""
    try:
        sought = re.compile(phrase if is_pattern else re.escape(phrase), re.IGNORECASE)
    except re.error:
        return True
    # A word such as "limit" is after the rate limit. Only some of Chat's models have it in their error for an overflow.
    overflow = (_CHATS_OVERFLOW, _OVERFLOW[1]) if sought.search(_SHARED) else _OVERFLOW
    pairs = (UNKNOWN_MODEL, overflow, _AZURE_FILTER, _KEYWORDS)
    found = [(bool(sought.search(chat)), bool(sought.search(responses))) for chat, responses in pairs]
    if any(on_chat != on_responses for on_chat, on_responses in found):
        return True
    if (True, True) in found or sought.search(_SHARED):
        return False
    return is_about_the_request or bool(_ABOUT_THE_REQUEST.search(phrase.lower()))


def means_overflow(phrase: str, *, is_lowered: bool) -> bool:
    """Whether a phrase is found in Chat's error for an input that is too long, and in no other that we know."""
    others = (*UNKNOWN_MODEL, _OVERFLOW[1], *_AZURE_FILTER, *_KEYWORDS, _SHARED)
    is_found = phrase in (_CHATS_OVERFLOW.lower() if is_lowered else _CHATS_OVERFLOW)
    return is_found and " " in phrase.strip() and not any(phrase.lower() in text.lower() for text in others)
