"""The replies that a request could really get."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from .examples import example_of
from .intent import intent_of
from .server import Citation, Reply, Request, ToolCall
from .server.messages import Json

ANSWER = "A sample answer, in a few words."
# One fragment long, so that a stream of commentary and answer is cut like a stream of their sum.
COMMENTARY = "Working:"
_MOST_CALLS = 8


@dataclass(frozen=True)
class Expected:
    """What is known of the answer that a program needs."""

    reply: Reply | None = None
    commentary: str = COMMENTARY
    after_commentary: str | None = None  # the answer, if the commentary itself holds what the program looks for
    is_recorded: bool = False  # the reply is the user's own, and not inferred


class Occasion:
    """What a request leaves the model free to say."""

    def __init__(self, request: Request, expected: Expected | None = None) -> None:
        self._expected, self.is_azure = expected or Expected(), request.is_azure
        self._intent = intent = intent_of(request)
        self.is_streamed = bool(intent.get("stream"))
        self.is_json = "format" in intent
        self.has_schema = "schema" in intent.get("format", {})
        choice = intent.get("tool_choice")
        named = choice.get("tools", [choice]) if isinstance(choice, dict) else intent.get("tools", [])
        names = [tool.get("name") for tool in named if tool.get("type") in ("function", "custom")]
        # After a tool's result the model answers, so that a tool loop ends.
        may_call = choice != "none" and not any("result_of" in turn for turn in intent["conversation"][-1:])
        self._tools = [tool for tool in intent.get("tools", []) if may_call and tool.get("name") in names]
        is_named = isinstance(choice, dict) and "mode" not in choice
        mode = choice.get("mode") if isinstance(choice, dict) else choice
        self.must_call = bool(self._tools) and (is_named or mode == "required")
        searches = "web_search_options" in request.body or "search" in str(request.model)
        self.may_cite = searches and not (self.must_call or self.is_json)
        self._calls_one = is_named or not intent.get("parallel_tool_calls")

    @property
    def ordinary_name(self) -> str:
        return "forced tool" if self.must_call else "JSON" if self.is_json else "stream" if self.is_streamed else "text"

    def ordinary(self) -> Reply:
        if self._expected.is_recorded and self._expected.reply:
            return self._expected.reply
        return self.one_call() if self.must_call else Reply(text=self._text())

    def after_commentary(self) -> Reply:
        text = None if self.is_json else self._expected.after_commentary
        return Reply(text=text or self._text(), commentary=self._expected.commentary)

    def one_call(self) -> Reply:
        return Reply(calls=[_call_of(tool, 0) for tool in self._tools[:1]])

    def several_calls(self) -> Reply:
        most = 1 if self._calls_one else max(2, min(len(self._tools), _MOST_CALLS))
        tools = (self._tools * 2)[:most]
        text = None if self.is_json else "Let me look that up."
        return Reply(text=text, calls=[_call_of(tool, variant) for variant, tool in enumerate(tools)])

    def unfinished(self) -> Reply:
        whole = self.ordinary()
        calls = [ToolCall(call.name, _first_half(call.arguments)) for call in whole.calls]
        return Reply(text=whole.text and _first_half(whole.text), calls=calls)

    def _text(self) -> str:
        form, wanted = self._intent.get("format", {}), self._expected.reply and self._expected.reply.text
        if wanted and (self._expected.is_recorded or not form):
            return wanted
        if "schema" in form:
            return json.dumps(example_of(form["schema"]))
        if not form:
            return ANSWER
        return wanted if wanted and wanted.startswith("{") else self.json_from_prompt()

    def json_from_prompt(self) -> str:
        """There is no schema, but the prompt names the keys somewhere."""
        prompt = " ".join(str(part) for turn in self._intent["conversation"] for part in turn.get("content", ()))
        keys = re.findall(r"""["'`](\w+)["'`]""", prompt) or re.findall(r"\w{2,}", prompt)
        return json.dumps(dict.fromkeys(keys[:50], "sample"))


def _call_of(tool: Json, variant: int) -> ToolCall:
    if tool["type"] == "custom":
        return ToolCall(tool["name"], f"sample{variant + 1}")
    return ToolCall(tool["name"], json.dumps(example_of(tool.get("parameters") or {"type": "object"}, variant)))


def _first_half(text: str) -> str:
    return text[: (len(text) + 1) // 2]


def _with_reasoning(occasion: Occasion) -> Reply:
    cited = [Citation("https://example.com/source", "A source", 2, 8)]
    return replace(occasion.ordinary(), citations=cited if occasion.may_cite else ())


def _if_calling(reply: Reply) -> Reply | None:
    return reply if reply.calls else None


def _if_streamed(occasion: Occasion, reply: Reply) -> Reply | None:
    return reply if occasion.is_streamed else None


# Each gives None for a request that it does not fit. Most start with a reasoning item.
SCENARIOS: dict[str, Callable[[Occasion], Reply | None]] = {
    "reasoning": _with_reasoning,
    "commentary": lambda it: None if it.must_call else it.after_commentary(),
    "refusal": lambda it: None if it.must_call else Reply(refusal="I cannot help with that."),
    "empty": lambda it: None if it.must_call or it.has_schema else Reply(text=""),
    "cut off": lambda it: replace(it.unfinished(), cut="length"),
    "no output": lambda it: Reply(cut="length", reasoning=False),
    "only reasoning": lambda it: Reply(cut="length"),
    "filtered": lambda it: replace(it.unfinished(), cut="content_filter"),
    "withheld": lambda it: Reply(cut="content_filter"),
    "tool call": lambda it: None if it.must_call else _if_calling(it.one_call()),
    "tool calls": lambda it: _if_calling(it.several_calls()),
    "failed": lambda it: Reply(failed=True),
    "stream fails": lambda it: _if_streamed(it, replace(it.unfinished(), error="server_error")),
    "error event": lambda it: _if_streamed(it, replace(it.unfinished(), error="server_error", error_form="flat")),
    "overflow": lambda it: Reply(error="overflow", error_form="nested"),
    "unknown model": lambda it: Reply(error="unknown_model"),
    "Azure filter": lambda it: Reply(error="azure_filter") if it.is_azure else None,
    "HTTP error": lambda it: Reply(status=429),
}
SCENARIO_NAMES = ("text", "stream", "JSON", "forced tool", *SCENARIOS)


def replies_for(request: Request, chosen: tuple[str, ...], expected: Expected | None = None) -> dict[str, Reply]:
    """The ordinary reply, without reasoning, and those of the chosen scenarios that fit."""
    occasion = Occasion(request, expected)
    fitting = {name: reply for name in chosen if (reply := SCENARIOS[name](occasion))}
    return {occasion.ordinary_name: replace(occasion.ordinary(), reasoning=False), **fitting}


def as_shown(reply: Reply) -> Reply | None:
    """The Chat reply with the text that `output_text` gives, where that is another text.

    Text that is only shown may include commentary, and may be empty for a refusal or a failed reply.
    """
    if reply.is_failure:
        return Reply(text=reply.text or "", calls=reply.calls)
    if reply.calls:
        return None
    if reply.commentary:
        return replace(reply, text=reply.commentary + (reply.text or ""))
    return replace(reply, text="") if reply.content is None else None
