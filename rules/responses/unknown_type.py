from collections.abc import Iterator
from typing import NamedTuple

from migrator.rule import Example, Rule, Steps
from migrator.rule.calls import dict_entries
from migrator.rule.edit import restring
from migrator.rule.spec import MODEL_MEMBERS, TYPES, all_kinds, field_of, kind_of, values_of
from migrator.rule.syntax import Field, Node, comparison_of, field_read, frame_of, variable_of
from migrator.rule.trace import constant, method_call

from .chat_tool_call import CHAT_TYPES
from .support.call import CALL, Call
from .support.chat_reads import helper_reads
from .support.misreads import family_of
from .support.names import Guess, choices, guess_value, unknown_name

rule = Rule(
    "RM543",
    "unknown-type",
    "A type or a status is compared with a name that it never has",
    """
    The comparison is silently false. There is no event `response.error`, no item `text` and no status `complete`.
    `fix` mends a name that differs only in spelling, if the code under the test suits the right one.

    A name that resembles none of the SDK's may be new, and is a warning. Code that also tests for the right name
    draws nothing.
    """,
    Example(
        """
        for event in client.responses.create(model="gpt-5.5", input="Hi", stream=True, store=False):
            if event.type in ("response.error", "response.failed"):
                raise RuntimeError(event.type)
        """,
        """
        for event in client.responses.create(model="gpt-5.5", input="Hi", stream=True, store=False):
            if event.type in ("error", "response.failed"):
                raise RuntimeError(event.type)
        """,
    ),
)

# The server has more values for other fields, such as an error's `code`, than the SDK lists.
_FIELDS = ("type", "status", "reason", "phase")


class _Test(NamedTuple):
    node: Node
    literals: list[Node]
    is_prefix: bool = False

    def matches(self, literal: Node, right: set[str]) -> bool:
        name = literal.string or ""
        return name in right or (self.is_prefix and any(one.startswith(name) for one in right))


@rule.on(CALL)
def compared(call: Call) -> Steps:
    reads = [(holder, field) for holder, field in call.typed_reads if field.name in _FIELDS]
    for holder, field in reads:
        right = values_of(field_of(call.typed.before_tests(holder), field.name))
        if len(right) < 2:
            continue
        nearby = (other for node, other in reads if _is_the_same(node, holder))
        tested = {one.string for other in nearby for test in _tests(call, other) for one in test.literals}
        for test in _tests(call, field):
            wrong = [one for one in test.literals if not test.matches(one, right)]
            for literal in wrong:
                guess = _guess(literal.string or "", right)
                if guess.right not in tested and (guess.is_mistake or wrong == test.literals):
                    yield from _wrong(call, holder, field, test, literal, guess)


def _is_the_same(one: Node, other: Node) -> bool:
    if one.kind == other.kind == "Name":
        return variable_of(one) is variable_of(other)
    return frame_of(one) is frame_of(other) and one.is_same_as(other)


def _guess(name: str, right: set[str]) -> Guess:
    if "message" in right and name in ("output_text", "refusal"):  # these are its parts
        return Guess("message", is_mistake=True)
    guess = guess_value(name, right)
    return guess._replace(is_mistake=guess.is_mistake or name in all_kinds())


def _wrong(call: Call, holder: Node, field: Field, test: _Test, literal: Node, guess: Guess) -> Steps:
    types = call.typed.before_tests(holder)
    family = family_of(types)
    is_chats = (family == "item" and literal.string in CHAT_TYPES) or literal in helper_reads(call)
    if is_chats and literal.parent.is_a("Comparison", "ComparisonTarget"):
        return  # one of the rules for Chat's names reports it
    subject = family if family in ("event", "item", "Response") else "such object"
    message = f"No {subject} has the {field.name} `{literal.string}`"
    remedy = f"compare with {choices(guess, values_of(field_of(types, field.name)))}"
    is_inline = test.node.contains(literal)
    is_certain = guess.is_certain and is_inline and not test.is_prefix and _suits(call, holder, test, guess.right)
    edits = [restring(literal, guess.right)] if is_certain and literal.kind == "SimpleString" else []
    yield from unknown_name(call, literal if is_inline else test.node, message, remedy, guess, edits)


def _tests(call: Call, field: Field) -> Iterator[_Test]:
    """Each place where the field's value is set against strings."""
    tracer = call.tracer
    for node in (use.node for use in tracer.uses(field.node) if not use.within):
        if any(value is not field.node and constant(value) not in (None, "") for value in tracer.origins(node)):
            continue
        compared, called = comparison_of(node), method_call(node)
        if compared and (
            compared.operator in ("Equal", "NotEqual") or (node.role == "left" and not compared.other.string)
        ):
            yield _Test(compared.node, _literals(call, compared.other))
        elif called and called[0] == "startswith" and called[1].positional:
            yield _Test(called[1], _literals(call, called[1].positional[0]), is_prefix=True)
        elif node.is_in("Match", "subject"):
            for pattern in (case["pattern"] for case in node.parent.all("cases")):
                yield _Test(pattern, [one for one in pattern.walk() if one.string])
        elif table := _table_of(node):
            entries = dict_entries(tracer, tracer.origins(table), table)
            for box in entries.boxes:
                yield _Test(box.node, [entry.name for entry in entries.found if entry.box == box and entry.name.string])


def _table_of(key: Node) -> Node | None:
    """The dict, in `handlers[key]` or `handlers.get(key)`."""
    lookup = key.parent.parent
    if lookup.calls("get") and lookup.positional[:1] == [key]:
        return lookup["func"].get("value")
    return key.parent["value"] if key.is_in("Subscript", "slice") else None


def _literals(call: Call, node: Node) -> list[Node]:
    return [value for value in call.tracer.origins_or_items(node) if isinstance(value, Node) and value.string]


def _suits(call: Call, holder: Node, test: _Test, kind: str) -> bool:
    """Whether the code that a mended test would let run reads only fields that this type has."""
    classes = [one for one in call.typed.before_tests(holder) if kind_of(one) == kind]
    branch = test.node.statement if test.node.parent.kind != "MatchCase" else test.node.parent
    guarded = [
        node
        for node in branch.walk()
        if node.is_same_as(holder) and not any(one.contains(node) for one in branch.all("orelse"))
    ]
    names = {field.name for node in guarded if (field := field_read(node))}
    return all(names <= {*TYPES[one], *MODEL_MEMBERS} for one in classes)
