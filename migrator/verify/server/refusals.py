"""What the real server refuses beyond the shape of a request: limits, pairs of items, and stored state."""

import json
import re
from collections.abc import Iterable

from .messages import Json, Request
from .shapes import Refusal, check_shape, invalid_value

_MOVED = {
    "messages": "input",
    "response_format": "text.format",
    "max_completion_tokens": "max_output_tokens",
    "reasoning_effort": "reasoning.effort",
    "verbosity": "text.verbosity",
}
_CHAT_ONLY_MODEL = re.compile(r"-(search|audio)-preview|^gpt-audio|^gpt-5-search-api")
_RESPONSES_ONLY_MODEL = re.compile(r"^(o[13]|gpt-5(\.5)?)-pro|^gpt-5-codex|-deep-research|^computer-use-preview")
_REASONS_BY_DEFAULT = re.compile(r"^(o\d|gpt-5(\.[56])?(-|$)|gpt-6)")
_OPENAI_MODEL = re.compile(r"^(gpt-|o\d)")
_FIRST_AZURE_VERSION = "2025-03-01"
_ID_PREFIXES = {"function_call": "fc", "custom_tool_call": "ctc", "message": "msg", "reasoning": "rs"}


class Memory:
    """What the server has produced so far, against which replayed items are checked."""

    def __init__(self) -> None:
        self.conversations: dict[str, list[Json]] = {}
        self.stored: set[str] = set()
        self.encrypted: dict[str, tuple[str, str]] = {}  # by item: its content, and the account that can read it
        self.reasoning_before: dict[str, str] = {}

    def remember(self, request: Request, response_id: str, output: list[Json]) -> None:
        if request.body.get("store") is not False:
            self.conversations[response_id] = [*request.items, *output]
            self.stored.update(item["id"] for item in output)
        if output and output[0]["type"] == "reasoning":
            self.encrypted[output[0]["id"]] = (output[0]["encrypted_content"], request.account)
            self.reasoning_before.update((item["id"], output[0]["id"]) for item in output[1:])


def check_chat(request: Request) -> None:
    body = request.body
    check_shape("chat", {**body, "model": request.model})
    if _RESPONSES_ONLY_MODEL.search(request.model):
        raise Refusal("This model is only supported in v1/responses and not in v1/chat/completions.", "model")
    if body.get("stream_options") and not body.get("stream"):
        raise Refusal("The 'stream_options' parameter is only allowed when 'stream' is enabled.", "stream_options")
    _check_chat_model(request)
    _check_sampling(body, body.get("reasoning_effort"), bool(body.get("logprobs")))
    if (body.get("response_format") or {}).get("type") == "json_object" and not _mentions_json(request):
        raise Refusal("'messages' must contain the word 'json' in some form to use 'json_object'.", "messages")
    calls = [call["id"] for message in request.items for call in message.get("tool_calls") or ()]
    _check_pairs(calls, [message["tool_call_id"] for message in request.items if message["role"] == "tool"], "messages")


def check_responses(request: Request, memory: Memory) -> None:
    """Also fills in `request.earlier`."""
    body = request.body
    _check_route(request)
    for name in body.keys() & _MOVED.keys():
        message = (
            f"Unsupported parameter: '{name}'. In the Responses API, this parameter has moved to '{_MOVED[name]}'."
        )
        raise Refusal(message, name, "unsupported_parameter")
    _check_assistant_parts(request.items)
    check_shape("responses", body)
    _check_settings(request)
    if previous := body.get("previous_response_id"):
        if body.get("conversation"):
            message = "'previous_response_id' and 'conversation' are mutually exclusive."
            raise Refusal(message, None, "mutually_exclusive_parameters")
        if previous not in memory.conversations:
            message = f"Previous response with id '{previous}' not found."
            raise Refusal(message, "previous_response_id", "previous_response_not_found")
    _check_replayed_items(request.items, request.account, memory)
    request.earlier = memory.conversations.get(previous or "", [])
    if not request.items:
        raise Refusal("Missing required parameter: 'input'.", "input", "missing_required_parameter")
    if ((body.get("text") or {}).get("format") or {}).get("type") == "json_object" and not _mentions_json(request):
        message = "Response input messages must contain the word 'json' in some form to use 'text.format' of type"
        raise Refusal(f"{message} 'json_object'.", "input")
    _check_files(request.items)
    if body.get("conversation"):
        return  # it holds items that this server has not seen
    searches = [item.get("call_id") for item in request.items if item.get("type") == "tool_search_call"]
    for kind in ("function_call", "custom_tool_call"):
        calls = [item["call_id"] for item in request.items if item.get("type") == kind]
        results = [item.get("call_id") for item in request.items if item.get("type") == f"{kind}_output"]
        _check_pairs(calls, [result for result in results if result not in searches])


def _check_chat_model(request: Request) -> None:
    """What only some of OpenAI's models take. Any other name may be a deployment of one that does."""
    model = request.model
    if request.is_azure or not _OPENAI_MODEL.search(model):
        return
    if request.body.get("web_search_options") is not None and "search" not in model:
        raise Refusal("Web search options not supported with this model.", "web_search_options")
    for index, message in enumerate(request.items):
        path, role = f"messages[{index}]", message["role"]
        if model.startswith("o1-mini") and role in ("system", "developer"):
            text = f"Unsupported value: '{path}.role' does not support '{role}' with this model."
            raise Refusal(text, f"{path}.role", "unsupported_value")
        if "audio" not in model and any(part.get("type") == "input_audio" for part in _parts(message, "content")):
            text = f"Invalid '{path}'. Content blocks are expected to be either text or image_url type."
            raise Refusal(text, path, "invalid_value")


def _check_files(items: list[Json]) -> None:
    for index, item in enumerate(items):
        for key in ("content", "output"):
            for position, part in enumerate(_parts(item, key)):
                if (part.get("file_data") or "").startswith("data:audio/"):
                    path = f"input[{index}].{key}[{position}].file_data"
                    raise Refusal(f"Invalid file data: '{path}'. Got an unsupported MIME type.", path, "invalid_value")


def _parts(item: Json, key: str) -> list[Json]:
    return [part for part in item[key] if isinstance(part, dict)] if isinstance(item.get(key), list) else []


def _check_route(request: Request) -> None:
    version = request.query.get("api-version", "")
    if version[:1].isdigit() and version < _FIRST_AZURE_VERSION:
        raise Refusal(
            f"Azure OpenAI Responses API is enabled only for api-version {_FIRST_AZURE_VERSION}-preview and later"
        )
    if "/deployments/" in request.path:
        raise Refusal("Resource not found", status=404)


def _check_settings(request: Request) -> None:
    body = request.body
    if not body.get("model"):
        raise Refusal("Missing required parameter: 'model'.", "model", "missing_required_parameter")
    if _CHAT_ONLY_MODEL.search(body["model"]):
        raise Refusal(f"The requested model '{body['model']}' is not supported with the Responses API.", "model")
    if (cap := body.get("max_output_tokens")) is not None and cap < 16:
        message = f"integer below minimum value. Expected a value >= 16, but got {cap} instead."
        raise Refusal(f"Invalid 'max_output_tokens': {message}", "max_output_tokens", "integer_below_min_value")
    effort = (body.get("reasoning") or {}).get("effort")
    _check_sampling(body, effort, "message.output_text.logprobs" in (body.get("include") or ()))
    if body.get("top_p") == 1 and effort != "none" and (effort or _REASONS_BY_DEFAULT.search(body["model"])):
        raise _unsupported("top_p")
    choice = body.get("tool_choice")
    offered = [tool.get("name") for tool in body.get("tools") or ()]
    if isinstance(choice, dict) and choice["type"] in ("function", "custom") and choice["name"] not in offered:
        raise Refusal(f"Tool choice '{choice['name']}' not found in 'tools' parameter.", "tool_choice")


def _check_sampling(body: Json, effort: str | None, wants_logprobs: bool) -> None:
    if (temperature := body.get("temperature") or 0) < 0:
        message = f"decimal below minimum value. Expected a value >= 0, but got {temperature} instead."
        raise Refusal(f"Invalid 'temperature': {message}", "temperature", "decimal_below_min_value")
    # Only where the request itself turns reasoning on: a model's defaults change, and bind both APIs alike.
    if effort in (None, "none"):
        return
    for name in ("temperature", "top_p"):
        if body.get(name) not in (None, 1):
            raise _unsupported(name)
    if wants_logprobs:
        raise Refusal("logprobs are not supported with reasoning models.", "include", "unsupported_parameter")


def _unsupported(name: str) -> Refusal:
    return Refusal(f"Unsupported parameter: '{name}' is not supported with this model.", name, "unsupported_parameter")


def _check_assistant_parts(items: list[Json]) -> None:
    """The SDK's types allow input parts from the assistant. The server does not."""
    supported = ("output_text", "refusal")
    for index, item in enumerate(items):
        for position, part in enumerate(_parts(item, "content")):
            if item.get("role") == "assistant" and part.get("type") not in supported:
                raise invalid_value(part.get("type"), supported, f"input[{index}].content[{position}]")


def _check_replayed_items(items: list[Json], account: str, memory: Memory) -> None:
    seen = set()
    for index, item in enumerate(items):
        kind, identifier = item.get("type", "message"), item.get("id")
        if identifier is None:
            continue
        seen.add(identifier)
        prefix = _ID_PREFIXES.get(kind, "")
        if not identifier.startswith(prefix):
            message = f"Invalid 'input[{index}].id': '{identifier}'. Expected an ID that begins with '{prefix}'."
            raise Refusal(message, f"input[{index}].id", "invalid_value")
        if (reasoning := memory.reasoning_before.get(identifier)) and reasoning not in seen:
            message = f"Item '{identifier}' of type '{kind}' was provided without its required 'reasoning' item"
            raise Refusal(f"{message}: '{reasoning}'.", "input")
        if kind == "reasoning":
            _check_reasoning(item, items[index + 1] if index + 1 < len(items) else {}, account, memory)


def _check_reasoning(item: Json, following: Json, account: str, memory: Memory) -> None:
    identifier, encrypted = item["id"], item.get("encrypted_content")
    if not encrypted and identifier not in memory.stored:
        message = f"Item with id '{identifier}' not found. Items are not persisted when `store` is set to false."
        raise Refusal(message, "input", status=404)
    if encrypted and (encrypted, account) != memory.encrypted.get(identifier):
        message = f"The encrypted content for item {identifier} could not be verified."
        raise Refusal(message, None, "invalid_encrypted_content")
    is_bare_call = "call_id" in following and "name" in following and following.get("id") is None
    if not is_bare_call and memory.reasoning_before.get(following.get("id", "")) != identifier:
        raise Refusal(
            f"Item '{identifier}' of type 'reasoning' was provided without its required following item.", "input"
        )


def _check_pairs(calls: list[str], results: Iterable[str | None], param: str = "input") -> None:
    unanswered = list(calls)
    for identifier in results:
        if identifier not in calls:
            raise Refusal(f"No tool call found for function call output with call_id {identifier}.", param)
        unanswered = [call for call in unanswered if call != identifier]
    if unanswered:
        raise Refusal(f"No tool output found for function call {unanswered[0]}.", param)


def _mentions_json(request: Request) -> bool:
    return any("json" in json.dumps(item.get("content")).lower() for item in request.items)
