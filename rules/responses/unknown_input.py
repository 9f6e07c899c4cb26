from migrator.rule import Example, Rule, Steps
from migrator.rule.calls import Entry
from migrator.rule.edit import rename, restring
from migrator.rule.spec import PART_TYPES, TYPES, Types, all_kinds, elements_of, field_names, field_of, values_of

from .support.call import CALL, Call
from .support.inputs import Sent
from .support.names import choices, guess_name, guess_value, unknown_name
from .support.ownership import other_user

rule = Rule(
    "RM546",
    "unknown-input",
    "A request has a type, a key or a value that the API lacks",
    """
    The SDK sends items, parts, tools and settings unchecked, and the server refuses a name that it does not know:
    an item `function_call_result`, a part `image`, a `timestamp` in a message, or an effort `hard`. It also
    refuses a string where a dict belongs, and a dict where a list does. `fix` mends a name that is only misspelt.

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
    "function", "custom", "json_schema", "tool_calls", "function_call", "tool_call_id", "file", "include_usage",
}  # fmt: skip


@rule.on(CALL)
def names(call: Call) -> Steps:
    for keyword in _KEYWORDS:
        for sent in call.given(keyword):
            yield from _check(call, sent, field_of(["responses.create"], keyword), keyword)


def _check(call: Call, sent: Sent, types: Types, name: str) -> Steps:
    if "any" in types or not types:
        return
    classes, strings = frozenset(types & TYPES.keys()), values_of(types)
    if sent.is_list:
        for element in sent.elements():
            yield from _check(call, element, elements_of(types), name)
    elif sent.entries and classes:
        if not _is_reported_elsewhere(sent, name):
            yield from _dict(call, sent, classes, name)
    elif strings:
        if sent.node.string not in strings and sent.string and sent.is_sure:
            yield from _value(call, sent, strings, name)
    elif name not in ("text", "format", "output") and call.has_openais_api and sent.node is sent.given:
        if sent.seen and elements_of(types):
            yield from sent.repair(f"`{name}` takes a list of these", "put it in a list")
        elif sent.is_text and classes and "str" not in types:
            key = "effort" if name == "reasoning" else "role" if name == "input" else "type"
            yield from sent.repair(f"`{name}` takes no string here", f"give it a dict with its `{key}`")


def _is_reported_elsewhere(sent: Sent, name: str) -> bool:
    kind, keys = sent.only("type"), sent.known.keys
    if not keys.isdisjoint(_CHAT_KEYS) or sent.only("role") in ("tool", "function"):
        return True
    if name == "input":
        return {"role", "name"} <= keys or (kind == "function_call_output" and "content" in keys)
    if name in ("content", "output"):
        return kind in (*PART_TYPES, "input_audio", None)
    return (name == "text" and "type" in keys) or (name == "format" and kind in ("object", None))


def _dict(call: Call, sent: Sent, classes: Types, name: str) -> Steps:
    kinds, given = values_of(field_of(classes, "type")), sent.constants("type")
    if kinds and given - kinds:
        # Where the SDK knows one type, the server may take more, such as `input_image` for a screenshot.
        if len(kinds) > 1 and len(sent.known.named("type")) == 1:
            for kind in sent.under("type"):
                yield from _check(call, kind, field_of(classes, "type"), "type")
        return
    if kinds and given:
        classes = frozenset(cls for cls in classes if values_of(field_of([cls], "type")) & given)
    elif name == "input":
        classes = frozenset(cls for cls in classes if "role" in TYPES[cls] and "role" in sent.known.keys)
    elif name == "tools" and "name" in sent.known.keys and call.has_openais_api:
        yield from sent.repair("The tool has no `type`", 'add `"type": "function"`')
        return
    for entry in sent.known.found if classes else []:
        if entry.key not in field_names(classes):
            yield from _key(call, sent, entry, classes)
        elif len(sent.known.named(entry.key)) == 1:  # of several, one may take another's place
            for inner in sent.under(entry.key):
                yield from _check(call, inner, field_of(classes, entry.key), entry.key)


def _key(call: Call, sent: Sent, entry: Entry, classes: Types) -> Steps:
    if not sent.is_sure:
        return
    guess = guess_name(entry.key, field_names(classes) - sent.known.keys)
    remedy = f"rename it to `{guess.right}`" if guess.right else "leave it out of the request"
    if "format" in field_names(classes) and entry.key in field_names(field_of(classes, "format")):
        remedy = "move it into `format`"
    edits = [rename(entry.name, guess.right)] if guess.is_certain and sent.items and _is_private(sent) else []
    yield from unknown_name(call, entry.holder, f"The API takes no `{entry.key}` here", remedy, guess, edits)


def _value(call: Call, sent: Sent, right: set[str], name: str) -> Steps:
    text = sent.string or ""
    guess = guess_value(text, right)
    if name == "role" or (name == "type" and text in all_kinds()):
        guess = guess._replace(is_mistake=True)
    elif name == "include":  # for which the server has older names too
        guess = guess._replace(is_mistake=guess.is_certain)
    is_certain = guess.is_certain and sent.node is sent.given and sent.node.kind == "SimpleString"
    edits = [restring(sent.node, guess.right)] if is_certain and _is_private(sent.owner or sent) else []
    is_a_part = "message" in right and text in PART_TYPES.values()
    remedy = "put the part in the `content` of a message" if is_a_part else f"write {choices(guess, right)}"
    yield from unknown_name(call, sent.given, f"The API takes no {name} `{text}` here", remedy, guess, edits)


def _is_private(sent: Sent) -> bool:
    return other_user(sent.request, sent.node) is None
