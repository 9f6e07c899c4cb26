from migrator.rule import (
    Built,
    Converts,
    Example,
    InHistory,
    Provides,
    Read,
    Replayed,
    Requires,
    Rewrite,
    Rule,
    Shape,
    Steps,
    Trait,
)
from migrator.rule.edit import Edit, Layer, Part, Span, Splice, as_chat_message, guard, rename
from migrator.rule.spec import Floor
from migrator.rule.syntax import Node, is_known_set, passed_to
from migrator.rule.trace import Value, method_call

from .support.accounts import account_of
from .support.reply_copies import copied_reply, dumped

rule = Rule(
    "RM308",
    "replay",
    "The reply goes back into the history",
    """
    `append(reply)` becomes `extend(response.output)`, so that the model gets its reasoning items and `phase`
    back. The same goes for a dump of the reply, and for a dict that only copies it. A reply that was cut off
    or filtered while the model reasoned is left out, since the server refuses reasoning that nothing follows.

    Where the history is also read, sliced or saved, or may go to another account, it keeps its Chat shape, replies
    included, and is converted at the call. It then carries no reasoning, as before.
    """,
    Example(
        """
        history = [{"role": "user", "content": "Hi"}]
        completion = client.chat.completions.create(model="gpt-5.5", messages=history)
        history.append(completion.choices[0].message)
        """,
        """
        history = [{"role": "user", "content": "Hi"}]
        completion = client.responses.create(model="gpt-5.5", input=history, store=False)
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        if completion.output and completion.output[-1].type != "reasoning":
            history.extend(completion.output)
        """,
    ),
)

_MESSAGE = "The reply is kept as one message"
_WITHOUT_REASONING = ("gpt-3", "gpt-4", "chatgpt-4")


@rule.uses(Shape.REPLY)
def into_a_list(read: Read) -> Steps:
    element = _element(read.base)
    if element is None:
        return
    is_copy = element.kind == "Dict"
    if not read.stays_chat and _can_be_replayed(read):
        floor = Floor.PARSED_REPLAY if read.request.parses else ""
        yield Provides(Replayed(element, account_of(read.request)))
        yield Requires(InHistory(element), element, "the list keeps Chat's shape")
        if not is_copy or copied_reply(element) is read.base:
            yield Rewrite(element, _MESSAGE, _replayed(read, element), "replay all of `output`", floor)
    elif not is_copy and Trait.DICT_LIKE not in read.traits:
        edit = Splice(read.base, read.base.start, read.base.end, (*as_chat_message(read),), layer=Layer.CONVERT)
        yield Rewrite(element, _MESSAGE, [edit], "rebuild it")
        yield Converts(read.base)


@rule.builds(Shape.MESSAGE)
def in_a_history(built: Built) -> Steps:
    given = built.given
    reply = copied_reply(given) or dumped(given) or given
    if _element(reply) is given and all(map(_is_message_field, built.tracer.origins(reply))):
        yield from takes_replayed_reply(built)


def takes_replayed_reply(built: Built) -> Steps:
    yield Provides(InHistory(built.given))
    why = "the reply in it keeps Chat's shape, or came from another account"
    yield Requires(Replayed(built.given, account_of(built.request)), built.given, why)


def _is_message_field(value: Value) -> bool:
    return isinstance(value, Node) and value.kind == "Attribute" and value.text == "message"


def _element(reply: Node) -> Node | None:
    """The reply, its dump or the dict that copies it, if that is put at the end of a list."""
    if (called := method_call(reply)) and dumped(called[1]):
        element = called[1]
    else:
        element = next(filter(copied_reply, reply.ancestors()), reply)
    return element if passed_to(element, "append") or element.is_in("List", "elements") else None


def _replayed(read: Read, element: Node) -> list[Edit]:
    output: list[Part] = [Span(read.base.lo, read.base.hi), ".output"]
    test = [*output, " and ", *output, '[-1].type != "reasoning"'] if _may_end_in_reasoning(read) else []
    if element.parent.kind == "List":
        unpacked = ("*(", *output, " if ", *test, " else [])") if test else ("*", *output)
        return [Splice(element, element.lo, element.hi, unpacked, layer=Layer.CONVERT)]
    append = element.parent.parent
    edits: list[Edit] = [rename(append["func"], "extend")]
    if test and append.parent.kind == "Expr" and (guarded := guard([append.parent], *test)):
        edits.append(guarded)
    elif test:
        output += [" if ", *test, " else []"]
    return [*edits, Splice(element, append["func"].hi, append.end, ("(", *output, ")"), layer=Layer.CONVERT)]


def _can_be_replayed(read: Read) -> bool:
    is_repeatable = not any(node.kind == "Call" for node in read.base.walk())
    if Trait.FUNCTIONS in read.traits or (_may_end_in_reasoning(read) and not is_repeatable):
        return False
    return account_of(read.request) is not None


def _may_end_in_reasoning(read: Read) -> bool:
    """A limit or a filter can stop a reply while the model reasons."""
    models = read.request.literals("model")
    never_reasons = bool(models) and all(isinstance(one, str) and one.startswith(_WITHOUT_REASONING) for one in models)
    return not never_reasons and not is_known_set(read.base, "tool_calls")
