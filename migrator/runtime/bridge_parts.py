"""What the bridge can do beyond a blocking `create`. A project gets only its parts.

They may be combined in any order.
"""

from __future__ import annotations

import inspect
from typing import Any

from openai.resources.chat import AsyncCompletions, Completions
from openai.resources.responses import AsyncResponses, Responses
from openai.types.chat import ParsedChatCompletion

from migrator.spec.mapping import LOGPROBS_INCLUDE

from .bridge import _Bridge, _use_chat
from .chat_shapes import _make_legacy, to_chat_citations, to_chat_message, to_chat_usage
from .chunkers import _Chunker
from .chunks import chat_stream, chat_stream_async
from .finished import require_finished
from .messages import pair_function_calls, split_custom_calls
from .reads import get_finish_reason, get_logprobs
from .tools import functions_to_tools, to_format, to_tool_choice, to_tools


class WithAsync(_Bridge):
    serves = (Responses, AsyncResponses)

    def receive(self, result: Any, chat: dict[str, Any]) -> Any:
        async def later() -> Any:
            return self.to_chat(await result, chat)

        return later() if inspect.isawaitable(result) else self.to_chat(result, chat)


class _Streaming(_Bridge):
    def reader(self) -> Any:
        """The function that turns this client's stream into chunks."""
        raise ValueError("This client's streams are not bridged")

    def to_request(self, method: str, chat: dict[str, Any]) -> dict[str, Any]:
        if not chat.pop("stream", False) or not self.reader():
            return super().to_request(method, chat)
        options = dict(chat.pop("stream_options", {}))
        options.pop("include_usage", None)  # the last event always has it
        request = {**super().to_request(method, chat), "stream": True}
        return {**request, "stream_options": options} if options else request

    def send(self, method: str, request: dict[str, Any], chat: dict[str, Any]) -> Any:
        if not chat.get("stream"):
            return super().send(method, request, chat)
        wants_usage = chat.get("stream_options", {}).get("include_usage")
        usage = to_chat_usage if wants_usage else None
        stream = self.client.responses.create(**request)
        chunker = self.options.get("chunker", _Chunker)
        legacy = {"legacy": True} if chat.get("functions") else {}
        return self.reader()(stream, chunker=chunker, usage=usage, **legacy)


class WithStreams(_Streaming):
    def reader(self) -> Any:
        blocks = isinstance(self.client.responses, Responses)
        return chat_stream if blocks else super().reader()


class WithAsyncStreams(_Streaming):
    def reader(self) -> Any:
        awaits = isinstance(self.client.responses, AsyncResponses)
        return chat_stream_async if awaits else super().reader()


class WithTools(_Bridge):
    def converters(self) -> dict[str, Any]:
        own = {"tools": to_tools, "tool_choice": to_tool_choice}
        return {**super().converters(), **own}

    def to_request(self, method: str, chat: dict[str, Any]) -> dict[str, Any]:
        request = super().to_request(method, chat)
        is_forced = "name" in request.get("tool_choice", "")
        if is_forced and self.options.get("reads_finish"):
            raise ValueError("The finish reason after a forced tool differs by model")
        return request


class WithFormats(_Bridge):
    def converters(self) -> dict[str, Any]:
        return {**super().converters(), "response_format": to_format}


class WithFunctions(_Bridge):
    """The `functions=` that came before tools. It needs `WithTools` too."""

    def to_request(self, method: str, chat: dict[str, Any]) -> dict[str, Any]:
        if functions := chat.pop("functions", None):
            if chat.get("tools"):
                raise ValueError("The Responses API takes only one list of tools")
            chat.update(tools=functions_to_tools(functions), parallel_tool_calls=False)
        if "function_call" in chat and "tool_choice" not in chat:
            chat["tool_choice"] = chat.pop("function_call")
        chat["messages"] = pair_function_calls(chat["messages"])
        return super().to_request(method, chat)

    def to_choice(self, response: Any, chat: dict[str, Any]) -> dict[str, Any]:
        choice = super().to_choice(response, chat)
        if chat.get("functions"):
            choice["finish_reason"] = get_finish_reason(response, legacy=True)
            _make_legacy(choice["message"])
        return choice


class WithCustomTools(_Bridge):
    def to_request(self, method: str, chat: dict[str, Any]) -> dict[str, Any]:
        chat["messages"] = split_custom_calls(chat["messages"])
        return super().to_request(method, chat)


class WithLogprobs(_Bridge):
    def to_request(self, method: str, chat: dict[str, Any]) -> dict[str, Any]:
        include = {"include": [LOGPROBS_INCLUDE]} if chat.pop("logprobs", False) else {}
        return {**super().to_request(method, chat), **include}

    def to_choice(self, response: Any, chat: dict[str, Any]) -> dict[str, Any]:
        choice = super().to_choice(response, chat)
        if chat.get("logprobs"):
            tokens = [token.to_dict() for token in get_logprobs(response)]
            choice["logprobs"] = {"content": tokens, "refusal": None}
        return choice


class WithCitations(_Bridge):
    def to_choice(self, response: Any, chat: dict[str, Any]) -> dict[str, Any]:
        choice = super().to_choice(response, chat)
        choice["message"]["annotations"] = to_chat_citations(response)
        return choice


class WithParse(_Bridge):
    def parse(self, **chat: Any) -> Any:
        return self.answer("parse", chat)

    def to_request(self, method: str, chat: dict[str, Any]) -> dict[str, Any]:
        if method != "parse":
            return super().to_request(method, chat)
        tools = chat.get("tools", [])
        if not all(tool["function"].get("strict") for tool in tools):
            raise ValueError("Only strict tools can be parsed")  # and Chat will say so
        is_class = not isinstance(chat.get("response_format", {}), dict)
        form = {"text_format": chat.pop("response_format")} if is_class else {}
        request = {**super().to_request(method, chat), **form}
        return {**request, "tools": to_tools(tools, parses=True)} if tools else request

    def send(self, method: str, request: dict[str, Any], chat: dict[str, Any]) -> Any:
        if method != "parse":
            return super().send(method, request, chat)
        raw = self.client.responses.with_raw_response.parse(**request)
        return self.receive(raw, chat)

    def to_chat(self, result: Any, chat: dict[str, Any]) -> Any:
        if not hasattr(result, "http_response"):
            return super().to_chat(result, chat)
        response = require_finished(result)
        fields = super().to_chat(response, chat).to_dict(warnings=False)
        legacy, cite = bool(chat.get("functions")), to_chat_citations
        message = to_chat_message(response, legacy=legacy, cite=cite)
        fields["choices"][0]["message"] = message
        parsed: Any = ParsedChatCompletion.construct(**fields)
        parsed._request_id = result.request_id
        return parsed


class WithHelper(_Bridge):
    """The stream helper, and Chat's own for any other member."""

    def stream(self: Any, **chat: Any) -> Any:
        blocks = isinstance(self.client.responses, Responses)
        resource: Any = Completions if blocks else AsyncCompletions
        return resource.stream(self, **chat)  # all it does is call `self.create`

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # copy and pickle probe for these
            raise AttributeError(name)
        return getattr(_use_chat(self.client, f"{name!r} is not bridged"), name)
