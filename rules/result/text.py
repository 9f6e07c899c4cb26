from migrator.api.types import annotations_at
from migrator.edit.build import call, loosely
from migrator.edit.model import Edit, Part, Splice
from migrator.index.contexts import builtin_call, comparison_of, is_condition, is_known_set, is_tested, none_test
from migrator.index.tree import Node
from migrator.rule import Example, Read, Rewrite, Rule, Shape, Steps, Trait
from migrator.trace.values import How, Use
from migrator.trace.writes import method_call

rule = Rule(
    "RM303",
    "reply-text",
    "The reply's text is `output_text`",
    """
    `output_text` is `""` where Chat gave None. `fix` keeps None where the code can tell the two apart: in a test
    for None, in JSON that it writes, or when a call with tools shows its text or passes it on, other than as a
    declared `str`. Text that is sent back in a history is never None, which Responses refuses.

    `output_text` also holds the commentary that some models write before their answer. Text that a program
    parses is read with the generated `get_final_text`, which leaves that out.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.choices[0].message.content.strip())
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(completion.output_text.strip())
        """,
    ),
)

_MESSAGE = "Chat's `message.content`"


@rule.reads(Shape.REPLY, "content")
def content(read: Read) -> Steps:
    node = read.node
    reached = list(read.tracer.walk(node, (), _has_default))
    uses = [use for use in reached if use.how is not How.MOVED]
    if any(_counts_on_text(use.node) for use in reached if not use.within):
        uses = [use for use in uses if not use.within and none_test(use.node)]
    text: list[Part] = [read.base, ".output_text"]
    remedy = "read `output_text`"
    if Trait.JSON in read.traits:
        text, remedy = call("get_final_text", read.base), "read the text without commentary"
    edit: Edit
    if (test := none_test(node)) and (test[1] or is_condition(test[0])):
        edit = loosely(test[0], *(["not "] * test[1]), *text)
    elif not is_known_set(node) and (
        any(_tells_none(use, Trait.TOOLS in read.traits) for use in uses)
        or (any(map(_is_dumped, uses)) and not any(map(_is_sent, uses)))
    ):
        edit = loosely(node, *text, " or None")
    elif _has_default(node) and node.parent["right"].string == "":
        edit = Splice(node.parent, node.parent.lo, node.parent.hi, tuple(text))  # its parentheses go too
    else:
        edit = read.becomes(*text)
    yield Rewrite(node, _MESSAGE, [edit], remedy)


def _has_default(node: Node) -> bool:
    return node.is_in("BooleanOperation", "left") and node.parent.text == "Or"


def _counts_on_text(place: Node) -> bool:
    """An annotation of plain `str`, or an unguarded method call, says that None was never meant to get here."""
    is_called = method_call(place) is not None and not is_known_set(place) and not place.statement.enclosing("If")
    return is_called or any(annotation.code == "str" for annotation in annotations_at(place))


def _is_dumped(use: Use) -> bool:
    argument = use.node.parent
    return argument.is_in("Call", "args") and argument.parent["func"].text in ("dump", "dumps")


def _is_sent(use: Use) -> bool:
    """A history takes an empty string, and no longer None."""
    return use.within[-1:] == ("content",) and use.node.parent.kind == "Arg" and use.node.parent.text == "messages"


def _tells_none(use: Use, may_lack_text: bool) -> bool:
    node = use.node
    if not use.within:
        compared = comparison_of(node)
        listed = compared.other.children if compared and compared.operator in ("In", "NotIn") else []
        if node.role == "subject" or any(item.constant is None for item in listed):
            return True
        if none_test(node) or builtin_call(node, "isinstance") or (compared and compared.other.string == ""):
            return True
        if is_tested(node) or node.parent.kind in ("Attribute", "BinaryOperation", "Subscript", "AugAssign"):
            return False  # the same for both, or a crash on None
    return (
        may_lack_text
        and not _is_sent(use)
        and not (use.within and (use.how is How.OPENED or node.parent.kind == "Attribute"))
    )
