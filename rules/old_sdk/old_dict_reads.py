from msgspec import structs

from migrator.rule import (
    Built,
    ClaimedReads,
    Converts,
    Example,
    Follow,
    HasShape,
    Hold,
    Keep,
    Provides,
    Read,
    Rewrite,
    Rule,
    Shape,
    Steps,
    Trait,
    ask_first,
)
from migrator.rule.calls import annotations_at
from migrator.rule.edit import Adapter, Imported, as_chat_message, parts_of, replace, wrap
from migrator.rule.spec import CHUNK_ADAPTERS, OLD_FIELDS, Slot
from migrator.rule.syntax import Field, Node, awaited, is_condition, is_tested
from migrator.rule.trace import Box, Value

from ..result.replay import takes_replayed_reply
from ..streams.stream_events import stream
from .support.restyle import AsDicts, AsObjects, catches_absence, decided, dump, held, membership, restyled

rule = Rule(
    "RM123",
    "old-dict-reads",
    "A 0.x result is read as a dict",
    """
    The 0.x SDK's results were dicts that also had attributes, and lacked a key where today's objects hold None.
    Keys, `get` and tests such as `"function_call" in message` become plain reads of the Response.

    Where code needs a real dict, as to save a history or to catch a `KeyError`, the message, the usage or each
    chunk is rebuilt and dumped, and all its reads then use keys. A result that is printed whole, or that goes
    where we cannot see how it is read, holds the call.
    """,
    Example(
        """
        import openai

        response = openai.ChatCompletion.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Time?"}], functions=[{"name": "clock"}]
        )
        if "function_call" not in response["choices"][0]["message"]:
            print(response["choices"][0]["message"]["content"])
        """,
        """
        response = openai.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Time?"}],
            tools=[{"type": "function", "name": "clock", "parameters": None, "strict": False}],
            parallel_tool_calls=False,
            store=False,
        )
        if response.status == "failed":
            raise RuntimeError(response.error)
        if not get_function_call(response):
            print(get_content(response))
        """,
        options="--upgrade-sdk",
    ),
)

_SHAPES = (Shape.COMPLETION, Shape.CHOICE, Shape.REPLY, Shape.TOOL_CALL, Shape.CALLED, Shape.USAGE)
_REBUILT = (Shape.REPLY, Shape.USAGE)
_CALLS = {"function_call": Trait.FUNCTIONS, "tool_calls": Trait.TOOLS}
_MESSAGE = "A Response is no dict"


@rule.uses(*_SHAPES)
def as_a_dict(read: Read) -> Steps:
    if Trait.DICT_LIKE not in read.traits:
        return
    slot = OLD_FIELDS[read.shape].get(read.name)
    if asked := membership(read.base):
        yield from _has_key(read, *asked)
    elif slot and slot.is_optional and _counts_on_absence(read):
        yield Hold(read.node, f"The code counts on `{read.name}` to be missing.", "Test for it first.")
    elif slot and slot.shape in _REBUILT and read.stays_chat:
        yield from _dumped(read, slot)
    elif slot and read.field and read.field.spelling != "hasattr" and slot.shape:
        # A default such as `[{}]` is never used, since the field is always there.
        displays = read.field.default.walk() if read.field.default else []
        yield from (Provides(HasShape(Box(node, "dict"), shape)) for node in displays for shape in _SHAPES)
        for _, step in ask_first(("read", read.shape, read.name), read):
            can_dump = isinstance(step, Follow) and slot.shape in _REBUILT
            yield structs.replace(step, can_convert=True) if can_dump else step


def _counts_on_absence(read: Read) -> bool:
    assert read.field
    if read.field.default:
        return read.field.default.constant is not None
    return read.field.spelling != "get" and catches_absence(read.base) and not _is_guarded(read)


def _is_guarded(read: Read) -> bool:
    """Whether the read is under a test for this very field, or for the finish reason that comes with it."""
    branches = (node.parent["test"] for node in read.node.ancestors() if node.is_in("If", "body"))
    return any(test.mentions(read.name) or read.name in test.strings for test in branches)


def _has_key(read: Read, test: Node, name: str, is_wanted: bool) -> Steps:
    fields, base = OLD_FIELDS[read.shape], read.base
    if name in fields and name in _CALLS and _CALLS[name] in read.traits:
        # `as_reads` has the test replaced by the calls, whose truth is its answer.
        if is_wanted and is_condition(test):
            yield Keep()
        else:
            edit = wrap(test, ["bool("], [")"]) if is_wanted else wrap(test, ["not "], [])
            yield Rewrite(test, "", [edit])
    elif (name in fields or name == "error") and name != "refusal" and not _has_effects(base):
        is_there = name in fields and name not in _CALLS
        yield Rewrite(test, _MESSAGE, decided(test, is_there == is_wanted), "take out the test, which cannot vary")


@rule.tidies
def as_reads(claimed: ClaimedReads) -> Steps:
    """Makes each `"function_call" in message` one more read for the later rules, which name the call once."""
    for at, read in enumerate(claimed.reads):
        asked = membership(read.base) if Trait.DICT_LIKE in read.traits and read.shape is Shape.REPLY else None
        if asked and asked[1] in _CALLS and _CALLS[asked[1]] in read.traits:
            claimed.reads[at] = structs.replace(read, field=Field(asked[0], asked[1], "key"))
    yield Keep()


@rule.tidies
def dict_annotations(claimed: ClaimedReads) -> Steps:
    request = claimed.request
    if Trait.DICT_LIKE not in request.traits or request.streams:
        return
    replies = (read.node for read in claimed.reads if read.name == "message" and not read.stays_chat)
    for use in (use for start in (request.node, *replies) for use in request.tracer.uses(start) if not use.within):
        for annotation in annotations_at(use.node):
            named = next((node for node in annotation.walk() if node.text in ("dict", "Dict", "Mapping")), None)
            if named and not any(isinstance(value, Box) for value in request.tracer.origins(use.node)):
                whole = named.parent if named.is_in("Subscript", "value") else named
                edit = replace(whole, Imported("openai.types.responses", "Response"))
                yield Rewrite(whole, _MESSAGE, [edit], "name its type")


def _has_effects(node: Node) -> bool:
    calls = (part for part in node.walk() if part.is_a("Call", "Await", "NamedExpr"))
    return any(part.kind != "Call" or part["func"].text != "get" for part in calls)


def _dumped(read: Read, slot: Slot) -> Steps:
    reads = AsDicts(read.request.requests, read.node, slot)
    if reads.obstacles:
        yield held(reads.obstacles[0], read.name)
        return
    rebuilt = as_chat_message(read) if read.name == "message" else [Adapter("to_chat_usage"), "(", read.base, ".usage)"]
    edits = [read.becomes(*rebuilt, dump(slot.shape)), *reads.edits]
    yield Rewrite(read.node, f"The {read.name} is used as a dict", edits, "rebuild it as one")
    yield Converts(read.node)


@rule.builds(Shape.MESSAGE)
def in_a_history(built: Built) -> Steps:
    """The counterpart of `replay` for a reply that was read by its key."""
    value, given = built.value, built.given
    is_dumped = isinstance(value, Node) and value is given and value.calls("to_dict")
    replies = (
        built.tracer.origins(given["func"]["value"]) if is_dumped and given["func"].kind == "Attribute" else [value]
    )
    if all(map(_is_read_by_key, replies)):
        yield from takes_replayed_reply(built)


def _is_read_by_key(reply: Value) -> bool:
    return isinstance(reply, Node) and reply.kind == "Subscript" and reply["slice"].string == "message"


@rule.uses(Shape.STREAM)
def chunks(read: Read) -> Steps:
    if Trait.DICT_LIKE not in read.traits:
        return
    slot = Slot("chunk", is_list=True)
    shapes = AsObjects(read.request.requests, read.base, slot).shapes
    deltas = (node for node, shape in shapes.items() if shape == "delta")
    # Today's deltas are always true and have every field, and a loop over events counts on that.
    asks_for_keys = any(is_tested(delta) or membership(delta) for delta in deltas)
    steps = list(stream(structs.replace(read, stays_chat=read.stays_chat or asks_for_keys)))
    parts = (part for step in steps if isinstance(step, Rewrite) for edit in step.edits for part in parts_of(edit))
    if not any(isinstance(part, Adapter) and part.name in CHUNK_ADAPTERS for part in parts):
        yield from steps
        return
    result = awaited(read.base)
    can_dump = not read.request.is_async or result is not read.base
    edits = restyled(read.request.requests, result, slot, can_dump=can_dump)
    yield from (step for step in steps if not isinstance(step, Hold))
    yield edits if isinstance(edits, Hold) else Rewrite(read.base, "", edits)
