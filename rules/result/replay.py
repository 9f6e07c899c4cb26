from migrator.api.methods import DICT_DUMPS
from migrator.edit.build import builtin, rename
from migrator.edit.model import Edit, Part, Span, Splice
from migrator.index.contexts import is_known_set
from migrator.index.tree import Node
from migrator.rule import Built, Converts, Example, Provides, Read, Requires, Rewrite, Rule, Shape, Steps, Trait
from migrator.trace.writes import method_call

from .._spelling import as_chat_message, loop_variable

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
        if not is_copy or _copied_reply(element) is read.base:
            yield Rewrite(element, _MESSAGE, _spliced(element, _output(read)), "replay all of `output`", floor)
    elif not is_copy and Trait.DICT_LIKE not in read.traits:
        edit = Splice(read.base, read.base.start, read.base.end, (*as_chat_message(read),), layer=1)
        yield Rewrite(element, _MESSAGE, [edit], "rebuild it")
        yield Converts(read.base)


@rule.builds(Shape.MESSAGE)
def in_a_history(built: Built) -> Steps:
    given = built.given
    reply = _copied_reply(given) if given.kind == "Dict" else given["func"].get("value") if _is_dump(given) else given
    origins = built.tracer.origins(reply) if reply and _element(reply) is given else []
    if origins and all(
        isinstance(value, Node) and value.kind == "Attribute" and value.text == "message" for value in origins
    ):
        yield Provides(("history", given))
        yield Requires(("replayed", given), given, "the reply in it keeps Chat's shape")


def _is_dump(node: Node) -> bool:
    return node.kind == "Call" and node["func"].kind == "Attribute" and node["func"].text in DICT_DUMPS


def _is_whole(dump: Node) -> bool:
    left_out = [name.string for given in filter(None, [dump.keyword("exclude")]) for name in given.children or [given]]
    return not dump.keyword("include") and set(left_out).isdisjoint({None, "content", "tool_calls", "refusal"})


def _element(reply: Node) -> Node | None:
    """The reply, its dump or the dict that copies it, if that is put at the end of a list."""
    element = reply
    if (called := method_call(reply)) and _is_dump(called[1]) and _is_whole(called[1]):
        element = called[1]
    elif (display := next((node for node in reply.ancestors() if _copied_reply(node)), None)) is not None:
        element = display
    is_appended = element.parent.is_in("Call", "args") and element.parent.parent["func"].text == "append"
    return element if is_appended or element.is_in("List", "elements") else None


def _output(read: Read) -> list[Part]:
    """A cap can cut a reply off while the model reasons, and the server refuses reasoning that nothing follows."""
    reply = read.base
    output: list[Part] = [Span(reply.lo, reply.hi), ".output"]
    is_capped = read.request.may_set("max_tokens") or read.request.may_set("max_completion_tokens")
    if (
        not is_capped
        or is_known_set(reply, f"{reply.code}.tool_calls")
        or any(node.kind == "Call" for node in reply.walk())
    ):
        return output
    item = loop_variable(reply)
    return [*output, " if ", builtin("any"), f'({item}.type != "reasoning" for {item} in ', *output, ") else []"]


def _spliced(element: Node, output: list[Part]) -> list[Edit]:
    if element.parent.kind == "List":
        return [
            Splice(
                element, element.lo, element.hi, ("*", *output) if len(output) == 2 else ("*(", *output, ")"), layer=1
            )
        ]
    append = element.parent.parent
    return [
        rename(append["func"], "extend"),
        Splice(element, append["func"].hi, append.end, ("(", *output, ")"), layer=1),
    ]


def _copied_reply(display: Node) -> Node | None:
    """The reply, if a dict is an assistant message with just that reply's text and tool calls."""
    items = {item["key"].string: item["value"] for item in display.children if item.kind == "DictElement"}
    if display.kind != "Dict" or len(display.children) != 3 or items.keys() != {"role", "content", "tool_calls"}:
        return None
    calls = items["tool_calls"]
    if (
        calls.kind == "ListComp"
        and len(calls["for_in"].children) == 2
        and _copies_call(calls["elt"], calls["for_in"]["target"].text)
    ):
        calls = calls["for_in"]["iter"]
    reply = calls["value"] if calls.kind == "Attribute" and calls.text == "tool_calls" else None
    if reply is None or (items["role"].string != "assistant" and items["role"].code != f"{reply.code}.role"):
        return None
    text = items["content"]
    if text.kind == "BooleanOperation" and text.text == "Or" and text["right"].constant in ("", None):
        text = text["left"]
    return reply if text.code == f"{reply.code}.content" else None


def _copies_call(copy: Node, name: str) -> bool:
    if _is_dump(copy):
        return copy["func"]["value"].dotted == name
    leaves = {
        item["key"].string: item["value"].string or item["value"].dotted
        for item in copy.walk()
        if item.kind == "DictElement" and item["value"].kind != "Dict"
    }
    wanted = {"id": f"{name}.id", "name": f"{name}.function.name", "arguments": f"{name}.function.arguments"}
    return leaves in ({**wanted, "type": "function"}, {**wanted, "type": f"{name}.type"})
