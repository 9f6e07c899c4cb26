from migrator.rule import ClaimedReads, Example, Follow, Read, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import direct_uses, has_default
from migrator.rule.edit import (
    Edit,
    Part,
    as_constant,
    as_truth_test,
    call,
    loop_variable,
    loosely,
    named_once,
    replace,
    restring,
    settle,
)
from migrator.rule.spec import CHAT
from migrator.rule.syntax import Node, builtin_call, comparison_of, is_condition, is_known_set
from migrator.rule.trace import Tracer, may_be_caught

rule = Rule(
    "RM307",
    "tool-calls",
    "Tool calls are output items",
    """
    `fix` filters them out of `response.output` once, into a named list. A call's `name` and `arguments` are on
    the item itself, and the id that its result must carry is `call_id`. The item also has an `id`, which is the
    wrong one.

    With no calls the list is empty, where Chat gave None. It becomes `tool_calls or None` unless each use is a test of
    its truth, or would crash on None with nothing to catch that.
    """,
    Example(
        """
        completion = client.chat.completions.create(
            model="gpt-5.5",
            messages=[{"role": "user", "content": "Time?"}],
            tools=[{"type": "function", "function": {"name": "clock"}}],
        )
        for call in completion.choices[0].message.tool_calls or []:
            print(call.id, call.function.name)
        """,
        """
        completion = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Time?"}],
            tools=[{"type": "function", "name": "clock", "parameters": None, "strict": False}],
            store=False,
        )
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        tool_calls = [item for item in completion.output if item.type == "function_call"]
        for call in tool_calls:
            print(call.call_id, call.name)
        """,
    ),
)

_MESSAGE = "Chat's `tool_calls`"
_TYPES = {"function": "function_call", "custom": "custom_tool_call"}


@rule.reads(Shape.REPLY, "tool_calls")
def tool_calls(read: Read) -> Steps:
    if _has_only_legacy_calls(read):
        yield from as_constant(read, "None")
    elif read.stays_chat:
        rebuilt = call("to_chat_tool_calls", read.base)
        if read.request.parses:  # only the whole message has `parsed_arguments`
            rebuilt = [*call("to_chat_message", read.base), ".tool_calls"]
        yield Rewrite(read.node, _MESSAGE, [read.becomes(*rebuilt)], "rebuild them")
    else:  # `name_the_list` writes the edit, once it knows every read
        yield Follow(read.node, Shape.TOOL_CALL, each=True, can_convert=Trait.DICT_LIKE not in read.traits)


def _has_only_legacy_calls(read: Read) -> bool:
    return Trait.FUNCTIONS in read.traits and Trait.NEW_TOOLS not in read.traits


@rule.reads(Shape.TOOL_CALL, "id")
def call_id(read: Read) -> Steps:
    yield Rewrite(read.node, "A tool call's `id` is now `call_id`", read.renamed("call_id"), "read `call_id`")


@rule.reads(Shape.TOOL_CALL, "function", "custom")
def called(read: Read) -> Steps:
    if Trait.CUSTOM_TOOLS not in read.traits or not is_condition(read.node):
        yield Rewrite(read.node, f"A tool call has no `{read.name}`", [read.becomes(read.base)], "read the item itself")
        yield Follow(read.node, Shape.CALLED, same_as=read.base)


@rule.reads(Shape.CALLED, *CHAT[Shape.CALLED])
def called_field(read: Read) -> Steps:
    yield Rewrite(read.node, "", read.renamed(read.name))


@rule.reads(Shape.TOOL_CALL, "type")
def call_type(read: Read) -> Steps:
    compared = comparison_of(read.node)
    if compared and compared.operator in ("Equal", "NotEqual") and (kind := compared.other.string) in _TYPES:
        is_decided = Trait.CUSTOM_TOOLS not in read.traits and kind == "function" and read.base.kind == "Name"
        if is_decided and (edits := settle(compared.node, compared.operator == "Equal")):
            yield Rewrite(read.node, "Every call in the list is a function call", edits, "take out the test")
        else:
            edits = [*read.renamed("type"), restring(compared.other, _TYPES[kind])]
            yield Rewrite(read.node, f"The type `{kind}` is now `{_TYPES[kind]}`", edits, "compare with that")
    elif Trait.CUSTOM_TOOLS not in read.traits and read.base.kind == "Name":
        yield Rewrite(read.node, "A tool call's `type` has another value", [read.becomes('"function"')], "write Chat's")


@rule.tidies
def name_the_list(claimed: ClaimedReads) -> Steps:
    is_plain = claimed.request.settings.adapters and Trait.CUSTOM_TOOLS not in claimed.request.traits
    repeated = (lambda read: call("get_tool_calls", read.base)) if is_plain else None
    for read, source, naming in named_once(claimed, "tool_calls", _filtered, spell_repeated=repeated, even_once=True):
        if not _has_only_legacy_calls(read):
            edits = [_in_place(read, source), *naming]
            yield Rewrite(read.node, _MESSAGE, edits, "take the calls among the output items")


def _filtered(read: Read) -> list[Part]:
    if any(node.kind == "NamedExpr" for node in read.base.walk()) and Trait.CUSTOM_TOOLS not in read.traits:
        return call("get_tool_calls", read.base)  # Python allows no `:=` in a comprehension's iterable
    item = loop_variable(read.base)
    test = 'in ("function_call", "custom_tool_call")' if Trait.CUSTOM_TOOLS in read.traits else '== "function_call"'
    return [f"[{item} for {item} in ", read.base, f".output if {item}.type {test}]"]


def _tells_none(read: Read) -> bool:
    places = (use.node for use in direct_uses(read.tracer, read.node) if not use.within)
    return not is_known_set(read.node) and not all(_takes_empty_for_none(read.tracer, node) for node in places)


def _takes_empty_for_none(tracer: Tracer, calls: Node) -> bool:
    if is_known_set(calls) or is_condition(calls):
        return True
    is_opened = calls.role == "iter" or calls.is_in("Subscript", "value") or calls.is_in("Assign", "value")
    crashes = is_opened or builtin_call(calls, "len", "iter", "list", "enumerate", "zip") is not None
    return crashes and not may_be_caught(tracer, calls, ("TypeError", "IndexError", "LookupError"))


def _in_place(read: Read, source: list[Part]) -> Edit:
    """Chat gave None where the filter gives an empty list."""
    node, parent = read.node, read.node.parent
    if test := as_truth_test(node, *source):
        return test
    if has_default(node) and parent["right"].is_empty("List", "Tuple"):
        return replace(parent, *source)
    return loosely(node, *source, " or None") if _tells_none(read) else read.becomes(*source)
