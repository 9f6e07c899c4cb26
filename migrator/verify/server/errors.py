"""How each API reports a failure that a script asks for."""

import re

from .messages import FAILURE_MESSAGE, Json, Reply, Request

_STATUS_OF_CODE = {
    "context_length_exceeded": 400,
    "overflow": 400,
    "rate_limit_exceeded": 429,
    "insufficient_quota": 429,
}
_OVERFLOW = {
    "chat": "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens. "
    "Please reduce the length of the messages.",
    "responses": "Your input exceeds the context window of this model. Please adjust your input and try again.",
}
_FILTERED = "The response was filtered due to the prompt triggering Azure OpenAI's content management policy."
# A pattern for how the message of each such failure starts.
WORDING = "|".join(
    (
        *(re.escape(message[:30]) for message in (FAILURE_MESSAGE, _FILTERED, _OVERFLOW["responses"])),
        r"This model\\?'s maximum context",
        r"The (?:requested model|model|API deployment) .*does not exist",
    )
)


def is_refused_outright(reply: Reply) -> bool:
    """Whether Chat gives an HTTP error for this reply, even to a request for a stream."""
    return reply.failed or reply.error in _STATUS_OF_CODE


def http_status(request: Request, reply: Reply) -> int:
    is_chat = request.api == "chat"
    if reply.status:
        return reply.status
    if reply.failed:
        return 500 if is_chat else 200
    if reply.error == "unknown_model":
        return 404 if is_chat or request.is_azure else 400
    if reply.error == "azure_filter":
        return 400
    if not reply.error or (request.body.get("stream") and not (is_chat and is_refused_outright(reply))):
        return 200
    return _STATUS_OF_CODE.get(reply.error, 500)


def error_object(request: Request, reply: Reply) -> Json:
    if reply.error == "unknown_model":
        return _unknown_model(request)
    if reply.error == "azure_filter":
        return _azure_filter(request)
    if reply.error == "overflow":
        return invalid(_OVERFLOW[request.api], "context_length_exceeded", request.conversation_key)
    code = reply.error or {400: "context_length_exceeded", 429: "rate_limit_exceeded"}.get(reply.status or 0)
    kind = "invalid_request_error" if code in _STATUS_OF_CODE else "server_error"
    return {"message": FAILURE_MESSAGE, "type": kind, "param": None, "code": code or kind}


def invalid(message: str, code: str | None, param: str | None = None) -> Json:
    return {"message": message, "type": "invalid_request_error", "param": param, "code": code}


def _unknown_model(request: Request) -> Json:
    if request.is_azure:
        return invalid("The API deployment for this resource does not exist.", "DeploymentNotFound")
    if request.api == "chat":
        message = f"The model `{request.model}` does not exist or you do not have access to it."
        return invalid(message, "model_not_found")
    return invalid(f"The requested model '{request.model}' does not exist.", "model_not_found", "model")


def _azure_filter(request: Request) -> Json:
    error = invalid(_FILTERED, "content_filter", "prompt")
    results = {"hate": {"filtered": False, "severity": "safe"}, "jailbreak": {"filtered": True, "detected": True}}
    if request.api == "responses":
        verdict = {"blocked": True, "source_type": "prompt", "content_filter_results": results}
        return {**error, "content_filters": [verdict]}
    inner = {"code": "ResponsibleAIPolicyViolation", "content_filter_result": results}
    return {**error, "type": None, "status": 400, "innererror": inner}
