"""The errors whose handlers decide how exact a rewrite must be, each by its class and that class's bases."""

from typing import Final

# What Chat raised where Responses may send a failed reply. The last two are the 0.x SDK's.
FAILED_REPLY: Final = (
    "InternalServerError", "RateLimitError", "BadRequestError", "APIStatusError", "APIError", "OpenAIError",
    "InvalidRequestError", "ServiceUnavailableError",
)  # fmt: skip
USE_OF_NONE: Final = ("TypeError", "AttributeError")
CUT_OFF_PARSE: Final = (
    "LengthFinishReasonError", "ContentFilterFinishReasonError", "OpenAIError", "ValidationError", "ValueError",
    "RuntimeError",
)  # fmt: skip
