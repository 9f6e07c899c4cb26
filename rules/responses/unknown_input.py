from migrator.rule import Example, Rule, Steps
from migrator.rule.edit import rename, restring
from migrator.rule.spec import PART_TYPES, TYPES, Types, all_kinds, elements_of, field_names, field_of, values_of

from .support.call import CALL, Call
from .support.inputs import Sent
from .support.names import guess_name, guess_value, listed, unknown_name
from .support.ownership import other_user

rule = Rule(
    "RM546",
    "unknown-input",
    "A request has a type, a key or a value that the API lacks",
    """
    The SDK sends items, parts, tools and settings unchecked, and the server refuses a name that it does not know:
    an item `function_call_result`, a part `image`, a `timestamp` in a message, or an effort `hard`. `fix` mends a
    name that differs only in spelling.

    A name that resembles none of the SDK's may be new, and is a warning.
    """,
    Example(
        """
        parts = [{"type": "input-text", "text": "Hi"}]
        client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": parts}], store=False)
        """,
        """
        parts = [{"type": "input_text", "text": "Hi"}]
        client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": parts}], store=False)
        """,
    ),
)

# `tool_choice` and `prompt` have rules of their own, as have Chat's shapes and a format that is no dict.
_KEYWORDS = ("input", "tools", "text", "reasoning", "include", "truncation", "stream_options", "context_management")
_CHAT_KEYS = {
    "function",
    "custom",
    "json_schema",
    "tool_calls",
    "function_call",
    "tool_call_id",
    "file",
    "input_audio",
    "include_usage",
}


@rule.on(CALL)
def names(call: Call) -> Steps:
    for keyword in _KEYWORDS:
        for sent in call.given(keyword):
            yield from _check(call, sent, field_of(["responses.create"], keyword), keyword)


def _check(call: Call, sent: Sent, types: Types, name: str) -> Steps:
    if "any" in types or not types:
        return
    if sent.is_list:
        for element in sent.elements():
            yield from _check(call, element, elements_of(types), name)
    elif sent.entries and not _is_reported_elsewhere(sent, name):
        yield from _dict(call, sent, frozenset(types & TYPES.keys()), name)
    elif (right := values_of(types)) and sent.node.string not in right and sent.string:
        yield from _value(call, sent, right, name)


def _is_reported_elsewhere(sent: Sent, name: str) -> bool:
    kind, keys = sent.only("type"), sent.known.keys
    is_chats = not keys.isdisjoint(_CHAT_KEYS) or sent.only("role") in ("tool", "function")
    if name == "input":
        return is_chats or ("role" in keys and "name" in keys) or (kind == "function_call_output" and "content" in keys)
    is_misplaced_format = (name == "text" and "type" in keys) or (name == "format" and kind in ("object", None))
    return is_chats or is_misplaced_format or (name in ("content", "output") and (kind in PART_TYPES or kind is None))


def _dict(call: Call, sent: Sent, classes: Types, name: str) -> Steps:
    kinds = values_of(field_of(classes, "type"))
    if kinds and (given := sent.under("type")):
        for one in given if len(sent.known.named("type")) == 1 else []:
            yield from _check(call, one, field_of(classes, "type"), "type")
        if not all(one.node.string in kinds for one in given):
            return
        classes = frozenset(cls for cls in classes if values_of(field_of([cls], "type")) & sent.constants("type"))
    elif name == "input":
        classes = frozenset(cls for cls in classes if "role" in TYPES[cls] and "role" in sent.known.keys)
    right = field_names(classes)
    for entry in sent.known.found if classes else []:
        if entry.key not in right and sent.is_sure:
            guess = guess_name(entry.key, right)
            is_free = sent.items is not None and guess.right not in sent.known.keys
            edits = [rename(entry.name, guess.right)] if guess.is_certain and is_free and _is_private(sent) else []
            remedy = f"rename it to `{guess.right}`" if guess.right and is_free else "leave it out of the request"
            message = f"The API takes no `{entry.key}` here"
            yield from unknown_name(call, entry.holder, message, remedy, guess, edits)
    for key in sorted(sent.known.keys & right - {"type"}):
        is_overwritten = len(sent.known.named(key)) > 1
        for inner in [] if is_overwritten else sent.under(key):
            yield from _check(call, inner, field_of(classes, key), key)


def _value(call: Call, sent: Sent, right: set[str], name: str) -> Steps:
    text = sent.node.string or ""
    if not sent.is_sure:
        return
    guess = guess_value(text, right)
    if name == "role" or (name == "type" and text in all_kinds()):
        guess = guess._replace(is_mistake=True)
    is_certain = guess.is_certain and sent.node is sent.given and sent.node.kind == "SimpleString"
    edits = [restring(sent.node, guess.right)] if is_certain and _is_private(sent.owner or sent) else []
    remedy = f"write {listed([guess.right] if guess.right else right)}"
    yield from unknown_name(call, sent.given, f"`{text}` is no `{name}` that the API takes here", remedy, guess, edits)


def _is_private(sent: Sent) -> bool:
    return other_user(sent.request, sent.node) is None
