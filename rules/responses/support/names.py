"""The nearest right name for one that the SDK lacks, and whether it is a mistake or may only be new."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher, get_close_matches
from typing import NamedTuple

from migrator.rule import Hold, Repair, Steps
from migrator.rule.edit import Edit
from migrator.rule.spec import CHAT, NO_OPS, RENAMED, SDK_VERSION, all_field_names
from migrator.rule.syntax import Node

from .call import Call

# The names that people most often guess at, best first.
_COMMON = (
    "response.output_text.delta", "response.output_text.done", "response.function_call_arguments.delta",
    "response.function_call_arguments.done", "response.output_item.added", "response.output_item.done",
    "message", "output_text", "input_text", "input_image", "input_file", "function_call", "function_call_output",
    "max_output_tokens", "previous_response_id", "json_object",
)  # fmt: skip
_SYNONYMS = {
    **dict.fromkeys(("complete", "completed", "end", "finished", "stop", "succeeded", "success"), "done"),
    **dict.fromkeys(("content", "message"), "text"),
    **dict.fromkeys(("document", "pdf"), "file"),
    **dict.fromkeys(("created", "start", "started"), "added"),
    "chunk": "delta", "error": "failed", "length": "max", "result": "output", "tool": "function", "use": "call",
}  # fmt: skip
# Names from Assistants, other vendors and plain dicts, each with what to write here if there is one thing.
_FOREIGN = {
    **dict.fromkeys(("system", "system_prompt", "system_message", "system_instruction"), "instructions"),
    **dict.fromkeys(("attachments", "files", "contents", "history", "input_text", "query"), "input"),
    **dict.fromkeys(("json_schema", "response", "response_model", "response_schema", "output_format"), "text"),
    **dict.fromkeys(("thread_id", "conversation_id"), "conversation"),
    **dict.fromkeys(("get_final_message", "get_final_text", "final_response"), "get_final_response"),
    **dict.fromkeys(("answer", "completion", "final_output", "messages", "reply", "result"), "output_text"),
    **dict.fromkeys(("engine", "deployment_id", "deployment_name"), "model"),
    **dict.fromkeys(("assistant_id", "top_k", "stop_sequences", "api_key", "base_url", "headers"), ""),
    **dict.fromkeys(("text_stream", "candidates", "required_action", "get", "items", "keys", "values"), ""),
    "args": "arguments", "input_schema": "parameters",
    "event": "type", "response_id": "id", "url_citation": "url",
    "last_error": "error", "max_new_tokens": "max_output_tokens",
    "request_timeout": "timeout", "stop_reason": "status", "thinking": "reasoning", "tool_call_id": "call_id",
    "tool_name": "name", "tool_resources": "tools",
}  # fmt: skip
_MOST_LISTED = 8
_CHAT_NAMES = {*RENAMED, *NO_OPS, *(name for fields in CHAT.values() for name in fields)}


class Guess(NamedTuple):
    right: str = ""  # the nearest right name, if any is near
    is_mistake: bool = False  # no later SDK is likely to add the name
    is_certain: bool = False  # the two differ only in spelling


def guess_value(name: str, right: Collection[str]) -> Guess:
    """For the type of an event, an item or a part, or another of a fixed set of strings."""
    if respelt := [one for one in right if _letters(one) == _letters(name)]:
        return Guess(min(respelt), is_mistake=True, is_certain=len(respelt) == 1)
    words = _words(name)
    near = [one for one in sorted(right) if _words(one) == words or _is_typo(name, one)]
    near += [one for one in _COMMON if one in right and words and words <= _words(one)]
    if near:
        return Guess(near[0], is_mistake=True)
    longer = sorted((one for one in right if words and words <= _words(one)), key=lambda one: (len(one), one))
    return Guess("".join([*longer, *get_close_matches(name, sorted(right), n=1, cutoff=0.7)][:1]))


def guess_name(name: str, right: Collection[str]) -> Guess:
    """For a keyword, a key or an attribute. A name that belongs somewhere else is a mistake."""
    meant = _FOREIGN.get(name) or _FOREIGN.get(name.removesuffix("s"))
    if meant and meant in right and name not in right:
        return Guess(meant, is_mistake=True)
    guess = guess_value(name, right)
    return guess._replace(is_mistake=guess.is_mistake or is_known_name(name))


def is_known_name(name: str) -> bool:
    return name in _FOREIGN or name in _CHAT_NAMES or name in all_field_names()


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower().removeprefix("response.")).removesuffix("s")


def _words(name: str) -> set[str]:
    words = re.findall(r"[a-z0-9]+", name.lower().removeprefix("response."))
    return {_SYNONYMS.get(word) or _SYNONYMS.get(word.removesuffix("s"), word.removesuffix("s")) for word in words}


def _is_typo(name: str, right: str) -> bool:
    shared = sum(block.size for block in SequenceMatcher(None, name, right).get_matching_blocks())
    return shared >= 4 and len(name) + len(right) - 2 * shared <= 2


def may_be_newer(call: Call) -> bool:
    """Whether the project asks for a later SDK than the one that is described here."""
    return call.request.requests.sdk.is_beyond(call.node.module.path, SDK_VERSION)


def unknown_name(
    call: Call,
    node: Node,
    message: str,
    remedy: str,
    guess: Guess,
    edits: Sequence[Edit] = (),
    *,
    is_the_sdks: bool = False,
) -> Steps:
    """An error for a mistake, and a warning for a name that may be new.

    A later SDK has more names, and so has another host unless the SDK itself refuses the name. There a mistake is a
    warning, and any other name draws nothing.
    """
    is_described = not may_be_newer(call) and (is_the_sdks or call.has_openais_api)
    if guess.is_mistake and is_described:
        yield Repair(node, message, edits, remedy)
    elif guess.is_mistake or is_described:
        yield Hold(node, f"{message} in openai {SDK_VERSION}", f"{remedy[0].upper()}{remedy[1:]}.", is_warning=True)


def choices(guess: Guess, right: Collection[str]) -> str:
    """What to write in place of a wrong value."""
    if guess.right:
        return f"`{guess.right}`"
    return listed(right) if len(right) <= _MOST_LISTED else "one that the SDK's types list"


def listed(names: Iterable[str]) -> str:
    """As in "`a`, `b` or `c`"."""
    quoted = [f"`{name}`" for name in sorted(names)]
    return " or ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
