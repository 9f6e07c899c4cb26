"""What makes a file worth parsing: a word in its bytes, and then a pattern in its code."""

CHAT_SIGNS = {
    "completions": r"\.\s*completions\b",
    "ChatCompletion": r"\bChatCompletion\s*\.\s*a?create\b",
}
RESPONSES_SIGNS = {"responses": r"\.\s*responses\s*\.\s*(?:with_\w+\s*\.\s*)?(?:create|parse|stream)\b"}
CHAT_ROUTE_SIGNS = {"chat/completions": r"""chat/completions(?:["']|/["']|\?)"""}


def _field(name: str) -> str:
    """A read of a field, as an attribute, by key or through `getattr`."""
    return rf"""(?:\.\s*(?:{name})\b|(?:\[|\.get\(|attr\([^()]*,)\s*["'](?:{name})["'])"""


def _pair(key: str, value: str) -> str:
    return rf"""(?:["']{key}["']\s*:|\b{key}\s*=)\s*["'](?:{value})["']"""


_CHOICE_FIELDS = "message|delta|finish_reason"
_CHAT_KEYWORDS = "max_tokens|max_completion_tokens|max_output_tokens"
# A file with no call may still build what a Responses call in another file sends, or read what it gives back.
FLOW_SIGNS = {
    "choices": rf"""choices["']?[\])]?\[0\]|{_field("choices")}[^\n]*\n?[^\n]*\bchoice\.(?:{_CHOICE_FIELDS})\b""",
    "_tokens": rf"""{_field("(?:prompt|completion)_tokens(?:_details)?")}|["'](?:{_CHAT_KEYWORDS})["']\s*:""",
    "output": rf"""{_field("output_text|output_parsed")}|\.output\[-?\d\]\.|(?:append\(|\bin )[\w.]*(?:res|repl)\w*\.output\b""",
    "function": rf"""\.function\.(?:name|arguments)\b|{_pair("type", "function")}|["'](?:response\.)?function_call""",
    "role": r"""["']role["']\s*:\s*["']tool["']|["']role["'][^{}]*["'](?:tool_calls|name)["']\s*:|["']content["']\s*:\s*\[""",
    "image_url": _pair("type", "image_url|input_image"),
    "input_text": _pair("type", "input_text"),
    "json_schema": _pair("type", "json_schema"),
    "previous_response_id": r"\bprevious_response_id\b",
    "FinishReasonError": r"\bexcept\b[^:]*FinishReasonError",
}
# An empty pattern accepts the word anywhere, in a comment too.
SIGNS = [
    *CHAT_SIGNS.items(),
    *RESPONSES_SIGNS.items(),
    *CHAT_ROUTE_SIGNS.items(),
    *FLOW_SIGNS.items(),
    ("migrate-ignore", ""),
]
