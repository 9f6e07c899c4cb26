from migrator.rule import Example, Hold, Repair, Rule, Steps
from migrator.rule.edit import rename, replace
from migrator.rule.spec import JSON_PARSERS, TYPES, Types, field_names
from migrator.rule.syntax import Field, Node, frame_of, passed_to

from .support.call import CALL, Call
from .support.misreads import (
    CHAT_NAMES,
    described,
    family_of,
    is_of_another_event,
    is_of_the_other_result,
    lacking,
    path_to,
    raises,
)
from .support.names import guess_name, unknown_name
from .support.typed import RESPONSES, STREAMS

rule = Rule(
    "RM542",
    "unknown-field",
    "A result is read for a field that it lacks",
    """
    The SDK's types say which attributes a Response has, and each item, part and event in it, given the tests of
    `type` on the way. Any other raises an `AttributeError`. None of them is a dict, and a call's `arguments` are
    JSON text. `fix` mends a spelling, the path to a count of tokens, and a key that should be an attribute.

    A name that resembles none of the SDK's may be new, and is a warning. So is `getattr` with a default for a count
    of tokens that is somewhere else, and a Response's `text`, which is the request's format, in place of its
    `output_text`. Code that is ready for other shapes draws nothing.
    """,
    Example(
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(response["output_text"], response.usage.reasoning_tokens)
        """,
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(response.output_text, response.usage.output_tokens_details.reasoning_tokens)
        """,
    ),
)

_TEXT_NAMES = ("text", "content", "output_text")


@rule.on(CALL)
def attributes(call: Call) -> Steps:
    for holder, field, types in lacking(call):
        if is_of_another_event(types, field.name) or is_of_the_other_result(types, field.name):
            continue
        message, path = f"{described(holder, types)} has no `{field.name}`", path_to(types, field.name)
        if raises(field):
            yield from _attribute(call, holder, field, message, path)
        elif field.spelling == "getattr" and path.endswith("_tokens") and not _is_read_nearby(call, holder, path):
            yield Hold(field.node, f"{message}, so this is always the default", f"Read `{path}`.", is_warning=True)


def _attribute(call: Call, holder: Node, field: Field, message: str, path: str) -> Steps:
    types, name = call.typed.at(holder), field.name
    guess = guess_name(name, field_names(types))
    right = guess.right if guess.is_certain or guess.right == "output_text" else path or guess.right
    remedy = _remedy(holder, types, name) or (f"read `{right}`" if right else "read a field that it has")
    is_mistake = guess.is_mistake or name in dir(str)
    if types.isdisjoint(TYPES) or types <= STREAMS:
        # No SDK or host adds to a string or a list. But a progress bar around a list has members of its own.
        if is_mistake or "str" in types:
            yield Repair(field.node, message, [], remedy)
        return
    is_certain = guess.is_certain or (path.endswith("_tokens") and "[" not in path)
    edits = [rename(field.node, right)] if is_certain and field.spelling == "attribute" else []
    yield from unknown_name(call, field.node, message, remedy, guess._replace(is_mistake=is_mistake), edits)


def _remedy(holder: Node, types: Types, name: str) -> str:
    """For the mistakes that no nearby name mends."""
    if name in ("output_parsed", "parsed", "parsed_arguments"):
        return "call `parse` with a pydantic model, or parse the text yourself"
    if "str" in types:
        return "parse it with `json.loads` first" if holder.text == "arguments" else "use the text itself, or parse it"
    if holder.text in ("output", "text") and name in (*_TEXT_NAMES, *dir(str)):
        return "read the Response's `output_text`"
    return ""


def _is_read_nearby(call: Call, holder: Node, path: str) -> bool:
    first = path.partition(".")[0]
    return any(field.name == first and frame_of(node) is frame_of(holder) for node, field in call.typed_reads)


@rule.on(CALL)
def keys(call: Call) -> Steps:
    for holder, field in call.typed_reads:
        types = call.typed.at(holder)
        if field.spelling not in ("key", "get") or _is_chats(types, field.name):
            continue
        message = f"{described(holder, types)} is no dict"
        if field.name not in field_names(types):
            remedy = _remedy(holder, types, field.name) or "read one of its attributes"
            yield Repair(field.node, message, [], remedy)
            continue
        is_plain = field.default is None and all(field.name in field_names([one]) for one in types)
        edits = [replace(field.node, holder, f".{field.name}")] if is_plain and holder.dotted else []
        yield Repair(field.node, message, edits, f"read `.{field.name}`")


def _is_chats(types: Types, name: str) -> bool:
    return name in CHAT_NAMES.get(family_of(types), ()) and name not in field_names(types)


@rule.on(CALL)
def called(call: Call) -> Steps:
    for _, field in call.typed_reads:
        use = field.node.parent
        if field.node.is_in("Call", "func") and field.spelling == "attribute" and call.typed.at(field.node):
            edits = [] if use.all("args") else [replace(use, field.node)]
            yield Repair(use, f"`{field.name}` is no method", edits, "read it without calling it")


@rule.on(CALL)
def format_as_text(call: Call) -> Steps:
    reads = [field for holder, field in call.typed_reads if call.typed.at(holder) <= RESPONSES]
    if any(field.name in ("output", "output_text") for field in reads):
        return
    for field in (field for field in reads if field.name == "text" and raises(field)):
        uses = [use.node for use in call.tracer.uses(field.node)]
        if not any(node.is_in("Attribute", "value") and node.parent.text in ("format", "verbosity") for node in uses):
            is_parsed = any(passed_to(node, *JSON_PARSERS) for node in uses)
            message = "A Response's `text` is the request's format"
            yield Hold(field.node, message, "Read `output_text`.", is_warning=not is_parsed)
