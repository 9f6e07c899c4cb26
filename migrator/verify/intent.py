"""What a request asks of the model, in one form for both APIs.

This is written from the two APIs' definitions and uses nothing of the rules or the adapters, so that it cannot repeat
their mistakes. A value that a request leaves out is given the meaning that its own API gives to the omission. Requests
that the server refused are read too, so no key is taken for granted.
"""

from collections.abc import Iterator
from typing import Any

from .server.messages import Json, Request

STRICT_BY_DEFAULT = "left out, so strict where the schema allows"

_NO_OPS: Json = {
    "n": (1,),
    "stop": ([], ""),
    "top_p": (1,),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "logit_bias": ({},),
    "modalities": (["text"],),
    "stream": (False,),
    "logprobs": (False,),
    "truncation": ("disabled",),
}
_FUNCTION_KEYS = {"type", "name", "description", "parameters", "strict"}
_CALLS = ("function_call", "custom_tool_call")
_TRANSPORT_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}


def intent_of(request: Request) -> Json:
    rest = {key: value for key, value in request.body.items() if value is not None}
    asked = _chat_intent(request, rest) if request.api == "chat" else _responses_intent(request, rest)
    asked["conversation"] = _numbered_calls(asked["conversation"])
    if asked["tools"]:
        asked["tool_choice"] = asked["tool_choice"] or "auto"
        asked["parallel_tool_calls"] = asked["parallel_tool_calls"] is not False
    else:
        asked["parallel_tool_calls"] = None
        asked["tool_choice"] = None if asked["tool_choice"] in ("auto", "none") else asked["tool_choice"]
    rest["stream_options"] = _without(rest.get("stream_options"), "include_usage") or None
    headers = request.headers
    asked = rest | asked
    asked |= {
        "model": request.model,
        "timeout": headers.get("x-stainless-read-timeout"),
        "query": request.query or None,
        "headers": {
            name: value
            for name, value in headers.items()
            if name not in _TRANSPORT_HEADERS and not name.startswith(("x-stainless-", "x-migrate-", "idempotency-"))
        }
        or None,
    }
    return {key: value for key, value in asked.items() if value is not None and value not in _NO_OPS.get(key, ())}


def _chat_intent(request: Request, rest: Json) -> Json:
    """Takes from `rest` what it reads."""
    rest.pop("messages", None)
    rest.pop("prediction", None)  # a hint about latency
    tools = [_lifted(tool) for tool in _objects(rest.pop("tools", None))]
    functions = [{**function, "type": "function"} for function in _objects(rest.pop("functions", None))]
    choice = _lifted(rest.pop("tool_choice", None))
    if function_call := rest.pop("function_call", None):
        choice = {**function_call, "type": "function"} if isinstance(function_call, dict) else function_call
    if isinstance(choice, dict) and "tools" in choice:
        choice["tools"] = [_lifted(tool) for tool in _objects(choice["tools"])]
    for tool in tools:
        if "format" in tool:
            tool["format"] = _lifted(tool["format"])
    for tool in (*tools, *functions):
        if tool.get("type") == "function":
            for key in tool.keys() - _FUNCTION_KEYS:
                del tool[key]  # Chat ignores it
    caps = [rest.pop("max_completion_tokens", None), rest.pop("max_tokens", None)]
    parallel = rest.pop("parallel_tool_calls", None)
    return {
        "conversation": [turn for message in request.items for turn in _chat_turns(message)],
        "tools": [_tool(tool, strict_by_default=False) for tool in tools + functions] or None,
        "tool_choice": choice,
        "parallel_tool_calls": False if functions else parallel,
        "format": _format(_lifted(rest.pop("response_format", None))),
        "token_cap": next((cap for cap in caps if cap is not None), None),
        "store": rest.pop("store", False),
    }


def _responses_intent(request: Request, rest: Json) -> Json:
    rest.pop("input", None)
    rest.pop("previous_response_id", None)  # `request.items` holds what it stands for
    text, reasoning, include = rest.pop("text", None), rest.pop("reasoning", None), rest.pop("include", None) or []
    include = include if isinstance(include, list) else [include]
    items = request.items
    if instructions := rest.pop("instructions", None):
        items = [{"role": "system", "content": instructions}, *items]
    if rest.get("top_p") == 0:
        del rest["top_p"]  # the server takes it for the model's default
    if "conversation" in rest:
        rest["stored_conversation"] = rest.pop("conversation")
    implied = ("message.output_text.logprobs", "reasoning.encrypted_content")
    return {
        "conversation": [turn for item in _as_chat_has_them(items) for turn in _responses_turns(item)],
        "tools": [_tool(tool, strict_by_default=True) for tool in _objects(rest.pop("tools", None))] or None,
        "tool_choice": rest.pop("tool_choice", None),
        "parallel_tool_calls": rest.pop("parallel_tool_calls", None),
        "format": _format(_member(text, "format")),
        "verbosity": _member(text, "verbosity"),
        "reasoning_effort": _member(reasoning, "effort"),
        "reasoning": _without(reasoning, "effort") or None,
        "logprobs": implied[0] in include,
        "include": [name for name in include if name not in implied] or None,
        "token_cap": rest.pop("max_output_tokens", None),
        "store": rest.pop("store", True),
    }


def _chat_turns(message: Json) -> list[Json]:
    role, content = message.get("role"), _parts(message.get("content"))
    if role in ("tool", "function"):
        return [{"result_of": message.get("tool_call_id", message.get("name")), "content": _joined(content)}]
    if message.get("refusal"):
        content.append({"refusal": message["refusal"]})
    calls = [_lifted(call) for call in _objects(message.get("tool_calls"))]
    calls += [{**call, "id": call.get("name")} for call in _objects([message.get("function_call")])]
    speaker = {key: message[key] for key in ("name", "audio") if message.get(key)}
    return _said(role, content, speaker) + [_call(call.get("id"), call) for call in calls]


def _as_chat_has_them(items: list[Json]) -> Iterator[Json]:
    """Chat has no reasoning, and has commentary only as the content of a message that calls a tool."""
    commentary: list[Any] = []
    for item in items:
        if item.get("phase") == "commentary":
            commentary += _parts(item.get("content"))
        elif item.get("type") != "reasoning":
            if commentary and item.get("type") in _CALLS:
                yield {"role": "assistant", "content": commentary}
            commentary = []
            yield item


def _responses_turns(item: Json) -> list[Json]:
    kind = item.get("type", "message")
    if kind == "message":
        return _said(item.get("role"), _parts(item.get("content")), {})
    if kind in _CALLS:
        return [_call(item.get("call_id"), item)]
    if kind in ("function_call_output", "custom_tool_call_output"):
        return [{"result_of": item.get("call_id"), "content": _joined(_parts(item.get("output")))}]
    return [item]


def _said(role: Any, content: list[Any], speaker: Json) -> list[Json]:
    if role == "assistant":
        content = _joined(content)
        if not content and not speaker:
            return []
    return [{"role": role, "content": content, **speaker}]


def _call(identifier: Any, call: Json) -> Json:
    return {"call": identifier, "name": call.get("name"), "arguments": call.get("arguments", call.get("input"))}


def _numbered_calls(turns: list[Json]) -> list[Json]:
    """Identifiers only pair a call with its result, and legacy function calls have none, so calls are counted."""
    numbers: dict[str, int] = {}
    count = 0
    for turn in turns:
        if "call" in turn:
            count += 1
            numbers[str(turn["call"])] = turn["call"] = count
        elif "result_of" in turn:
            turn["result_of"] = numbers.get(str(turn["result_of"]), f"no call ({turn['result_of']})")
    return turns


def _parts(content: Any) -> list[Any]:
    if not isinstance(content, list):
        return [] if content is None else [content]
    return [_part(part) if isinstance(part, dict) else part for part in content]


def _part(part: Json) -> Any:
    kind = part.get("type")
    values = _without(_lifted(part), "type", "annotations", "logprobs")
    if kind in ("text", "input_text", "output_text"):
        return values["text"] if values.keys() == {"text"} else values
    if kind in ("image_url", "input_image"):
        address = values.pop("url" if kind == "image_url" else "image_url", None)
        return {"image": address, "detail": "auto", **values}
    return {"file": values} if kind in ("file", "input_file") else values


def _joined(parts: list[Any]) -> list[Any]:
    """Neighbouring texts as one: from the assistant or a tool, a list of them and their sum are the same."""
    joined: list[Any] = []
    for part in parts:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        elif part != "":
            joined.append(part)
    return joined


def _tool(tool: Json, *, strict_by_default: bool) -> Json:
    tool = _without(tool)
    if tool.get("type") == "function":
        tool.setdefault("strict", STRICT_BY_DEFAULT if strict_by_default else False)
    return tool


def _format(given: Any) -> Any:
    if _member(given, "type") == "json_schema":
        return {"strict": False, **_without(given)}
    return None if _member(given, "type") == "text" else given


def _lifted(value: Any) -> Any:
    """Chat nests an object's fields under a key named for its type: `{"type": "x", "x": {...}}`."""
    kind = _member(value, "type")
    if isinstance(kind, str) and isinstance(value.get(kind), dict):
        return {**_without(value, kind), **value[kind]}
    return value


def _member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _without(value: Any, *keys: str) -> Json:
    """An object without these keys, and without its nulls."""
    members = value.items() if isinstance(value, dict) else ()
    return {key: member for key, member in members if key not in keys and member is not None}


def _objects(value: Any) -> list[Json]:
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []
