"""Chat's errors for a reply that was cut off before it could be parsed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import openai
from openai.types.responses import Response

from .chat_shapes import _T, _to_completion
from .reads import get_final_text, get_finish_reason

if TYPE_CHECKING:
    from collections.abc import Awaitable

    from openai._legacy_response import LegacyAPIResponse
    from openai.types.responses import ParsedResponse


@overload
def require_finished(
    raw: LegacyAPIResponse[ParsedResponse[_T]],
) -> ParsedResponse[_T]: ...
@overload
def require_finished(raw: object) -> Any: ...
def require_finished(raw: Any) -> Any:
    """Parse a raw `responses.parse` result, or raise as Chat did if it was cut off."""
    response = Response.construct(**raw.http_response.json())
    _raise_if_cut_off(response)
    try:
        return raw.parse()
    except ValueError:
        # The SDK tries to parse empty text and, before 3.14.1, commentary.
        response.output = [
            item
            for item in response.output
            if getattr(item, "phase", None) != "commentary"
            if item.type != "message"
            or all(getattr(part, "text", True) for part in item.content)
        ]
    parsed = raw._options.post_parser(response)
    parsed._request_id = raw.request_id
    return parsed


@overload
async def require_finished_async(
    call: Awaitable[LegacyAPIResponse[ParsedResponse[_T]]],
) -> ParsedResponse[_T]: ...
@overload
async def require_finished_async(call: object) -> Any: ...
async def require_finished_async(call: Any) -> Any:
    """`require_finished` for a call that is still to be awaited."""
    return require_finished(await call)


def _raise_if_cut_off(response: Response | None) -> None:
    if response is None or response.status != "incomplete":
        return
    reason = get_finish_reason(response)
    message = {"role": "assistant", "content": get_final_text(response)}
    completion = _to_completion(response, {"finish_reason": reason, "message": message})
    if reason == "length":
        raise openai.LengthFinishReasonError(completion=completion)
    error = openai.ContentFilterFinishReasonError()
    error.completion = completion
    raise error
