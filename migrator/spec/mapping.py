"""Chat names and their Responses names. The rules read these too, so import nothing."""

# A dot means a key inside that keyword's dict.
RENAMED = {
    "messages": "input", "functions": "tools", "function_call": "tool_choice",
    "max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens",
    "reasoning_effort": "reasoning.effort", "verbosity": "text.verbosity",
    "response_format": "text.format",
}  # fmt: skip

CAPS = ("max_tokens", "max_completion_tokens")

UNCHANGED = {
    "extra_headers", "extra_query", "metadata", "model", "moderation", "user",
    "parallel_tool_calls", "prompt_cache_key", "prompt_cache_options", "top_p",
    "prompt_cache_retention", "safety_identifier", "service_tier", "store", "stream",
    "temperature", "timeout", "top_logprobs",
}  # fmt: skip

# Values that ask for nothing. Of these keywords, Responses has only `top_p`.
NO_OPS: dict[str, list[object]] = {
    "audio": [None], "extra_body": [None, {}], "frequency_penalty": [None, 0],
    "logit_bias": [None, {}], "modalities": [None, ["text"]], "n": [None, 1],
    "prediction": [None], "presence_penalty": [None, 0], "seed": [None],
    "stop": [None, [], ()], "top_p": [None, 1], "web_search_options": [None],
}  # fmt: skip

# A regular expression, for `re.search`.
CHAT_ONLY_MODELS = r"-search-preview|-search-api|-audio-preview|gpt-audio"

MIN_OUTPUT_TOKENS = 16

LOGPROBS_INCLUDE = "message.output_text.logprobs"

PART_TYPES = {"text": "input_text", "image_url": "input_image", "file": "input_file"}

USAGE_NAMES = {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "total_tokens": "total_tokens",
    "prompt_tokens_details": "input_tokens_details",
    "completion_tokens_details": "output_tokens_details",
}

FIRST_AZURE_VERSION = "2025-03-01"

CHAT_ONLY_HOSTS = (
    "generativelanguage.googleapis.com", "api.anthropic.com", "api.cerebras.ai",
)  # fmt: skip
