"""New code that several rules write."""

from migrator.calls.hosts import is_plain
from migrator.calls.result_uses import fields_read, result_uses
from migrator.edit.build import call, loosely, wrap
from migrator.edit.model import Adapter, Edit, Part
from migrator.rule import Read, Rewrite, Steps, Trait
from migrator.rule.effects import may_have_effect
from migrator.syntax.contexts import is_condition, none_test
from migrator.syntax.tree import Node


def legacy(traits: Trait) -> list[str]:
    """The adapters' option for a call with `functions=`."""
    return ["legacy=True"] if Trait.FUNCTIONS in traits else []


def as_chat_message(read: Read) -> list[Part]:
    *opening, closing = call("to_chat_message", read.base, *legacy(read.traits))
    cite: list[Part] = [", cite=", Adapter("to_chat_citations")] if _may_cite(read) else []
    return [*opening, *cite, closing]


def _may_cite(read: Read) -> bool:
    """A search holds a call to OpenAI, but another server's model may search by itself."""
    request = read.request
    is_read = bool(fields_read(result_uses(request), "annotations"))
    return is_read or not all(is_plain(read.tracer, client) for client in request.clients)


def as_constant(read: Read, value: str) -> Steps:
    """Write out a field that always had one value."""
    if not may_have_effect(read.tracer, read.base):
        yield Rewrite(read.node, f"Chat's `{read.name}` was always {value}", [read.becomes(value)], "write that")


def as_truth_test(old: Node, *new: Part) -> Edit | None:
    """`old is None` as `not new`, for a value that is now empty where it was None."""
    test, is_for_none = none_test(old) or (None, False)
    if test is None or not (is_for_none or is_condition(test)):
        return None
    return loosely(test, "not ", *new) if is_for_none else loosely(test, *new)


def loop_variable(response: Node) -> str:
    """A name for each output item in a comprehension over this Response."""
    return "output_item" if any(node.text == "item" for node in response.walk()) else "item"


def operand(node: Node) -> list[Part]:
    """An expression, in parentheses if an operator beside it would take it apart."""
    is_loose = node.is_a("IfExp", "Lambda", "BooleanOperation", "NamedExpr") and node.lo == node.start
    return ["(", node, ")"] if is_loose else [node]


def with_default(node: Node, default: str) -> Edit:
    opening, closing = ("(", ")") if node.kind == "IfExp" else ("", "")
    return wrap(node, [opening], [f"{closing} or {default}"])
