from migrator.edit.build import builtin, rename
from migrator.edit.model import Edit, Part, Span, Splice
from migrator.index.contexts import is_known_set
from migrator.index.tree import Node
from migrator.rule import Built, Converts, Example, Provides, Read, Requires, Rewrite, Rule, Shape, Steps, Trait
from migrator.trace.values import Value
from migrator.trace.writes import method_call

from .._spelling import as_chat_message, loop_variable
from ._reply_copies import copied_reply, dumped

rule = Rule(
    "RM308",
    "replay",
    "The reply goes back into the history",
    """
    `append(reply)` becomes `extend(response.output)`, so that the model gets its reasoning items and `phase`
    back. The same goes for a dump of the reply, and for a dict that only copies it. Under a token cap, a reply
    that was cut off with nothing but reasoning is left out, since the server would refuse it.

    Where the history is also read, sliced or saved, it keeps its Chat shape, replies included, and is converted
    at the call. It then carries no reasoning, as before.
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
        history.extend(completion.output)
        """,
    ),
)

_MESSAGE = "The reply is kept as one message"
_PARSED_REPLAY_SDK = "3.42.0"  # before it, the SDK sends `parsed` back, which the server refuses


@rule.uses(Shape.REPLY)
def into_a_list(read: Read) -> Steps:
    element = _element(read.base)
    if element is None:
        return
    is_copy = element.kind == "Dict"
    if not read.stays_chat and Trait.FUNCTIONS not in read.traits:
        floor = _PARSED_REPLAY_SDK if read.request.parses else ""
        yield Provides(("replayed", element))
        yield Requires(("history", element), element, "the list keeps Chat's shape")
        if not is_copy or copied_reply(element) is read.base:
            yield Rewrite(element, _MESSAGE, _replayed(read, element), "replay all of `output`", floor)
    elif not is_copy and Trait.DICT_LIKE not in read.traits:
        edit = Splice(read.base, read.base.start, read.base.end, (*as_chat_message(read),), layer=1)
        yield Rewrite(element, _MESSAGE, [edit], "rebuild it")
        yield Converts(read.base)


@rule.builds(Shape.MESSAGE)
def in_a_history(built: Built) -> Steps:
    given = built.given
    reply = copied_reply(given) or dumped(given) or given
    if _element(reply) is given and all(map(_is_message_field, built.tracer.origins(reply))):
        yield Provides(("history", given))
        yield Requires(("replayed", given), given, "the reply in it keeps Chat's shape")


def _is_message_field(value: Value) -> bool:
    return isinstance(value, Node) and value.kind == "Attribute" and value.text == "message"


def _element(reply: Node) -> Node | None:
    """The reply, its dump or the dict that copies it, if that is put at the end of a list."""
    if (called := method_call(reply)) and dumped(called[1]):
        element = called[1]
    else:
        element = next(filter(copied_reply, reply.ancestors()), reply)
    is_appended = element.parent.is_in("Call", "args") and element.parent.parent["func"].text == "append"
    return element if is_appended or element.is_in("List", "elements") else None


def _replayed(read: Read, element: Node) -> list[Edit]:
    output: list[Part] = [Span(read.base.lo, read.base.hi), ".output"]
    is_guarded = _may_be_only_reasoning(read)
    if is_guarded:
        item = loop_variable(read.base)
        output += [" if ", builtin("any"), f'({item}.type != "reasoning" for {item} in ', *output, ") else []"]
    if element.parent.kind == "List":
        unpacked = ("*(", *output, ")") if is_guarded else ("*", *output)
        return [Splice(element, element.lo, element.hi, unpacked, layer=1)]
    append = element.parent.parent
    argument = Splice(element, append["func"].hi, append.end, ("(", *output, ")"), layer=1)
    return [rename(append["func"], "extend"), argument]


def _may_be_only_reasoning(read: Read) -> bool:
    """A cap can cut a reply off while the model reasons, and the server refuses reasoning that nothing follows."""
    reply = read.base
    is_capped = read.request.may_set("max_tokens") or read.request.may_set("max_completion_tokens")
    is_repeatable = not any(node.kind == "Call" for node in reply.walk())
    return is_capped and is_repeatable and not is_known_set(reply, "tool_calls")
