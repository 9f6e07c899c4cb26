"""What the tests around an expression say about the `type` of the item or event that it holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from migrator.rule.spec import kinds_by_class
from migrator.rule.syntax import (
    NOT_CONSTANT,
    Node,
    assigned_name,
    comparison_of,
    field_read,
    is_ruled_out,
    is_tested,
    variable_of,
)
from migrator.rule.trace import ITEM, Box, Edge, Slots, Tracer, constant

ANY_OTHER = "\0"  # a type that no test names
_WITHOUT_A_ROLE = ("reasoning", "compaction", "function_call")


def may_be(tracer: Tracer, node: Node, kind: str) -> bool:
    """Whether an item or event of this type can get past the tests on its way to an expression."""
    return gets_past(tracer, node, lambda at: _is_stopped(tracer, at, kind))


def gets_past(tracer: Tracer, node: Node, stops: Callable[[Node], bool]) -> bool:
    """Whether a value has a way to an expression on which `stops` holds for no expression that has the value."""
    waiting: list[tuple[Node, Slots]] = [(node, ())]
    for at, take in waiting:
        if take:
            boxes = [value for value in tracer.origins(at) if constant(value) is not None]
            if not all(isinstance(box, Box) for box in boxes):
                return True
            feeds: list[Any] = [edge for box in boxes if isinstance(box, Box) for edge in tracer.edges_into(box)]
            feeds = [
                feed for feed in feeds if not isinstance(feed, Edge) or not _is_another_slot(feed.put[-1], take[0])
            ]
        elif stops(at):
            continue
        else:
            feeds = [feed for feed in tracer.feeds(at) if isinstance(feed, Edge) or constant(feed) is not None]
        if not all(isinstance(feed, Edge) for feed in feeds):
            return True
        waiting += [step for step in ((edge.source, edge.take) for edge in feeds) if step not in waiting]
    return False


def _is_another_slot(put: object, taken: object) -> bool:
    """As with the count that `enumerate` puts beside each element."""
    return isinstance(put, int) and isinstance(taken, int) and put != taken


def _is_stopped(tracer: Tracer, node: Node, kind: str) -> bool:
    fails_a_test = is_ruled_out(node, lambda test: answer_for(tracer, test, node, kind))
    return fails_a_test or not suits_its_case(node, kind)


def has_fallback(read: Node) -> bool:
    """Whether the code does something else when a read finds nothing."""
    name = assigned_name(read)
    places = [read, *(variable_of(name).reads if name else ())]
    return any(is_tested(node) or node.is_in("BooleanOperation", "left") for node in places)


def strings_in(tracer: Tracer, node: Node) -> list[Any]:
    """The constants that an expression may be or hold."""
    values = tracer.origins(node)
    return [constant(one) for v in values for one in (tracer.contents(v, ITEM) if isinstance(v, Box) else [v])]


def suits_its_case(node: Node, kind: str) -> bool:
    for case in (above for above in node.ancestors() if above.kind == "MatchCase"):
        patterns = case["pattern"].children if case["pattern"].kind == "MatchOr" else [case["pattern"]]
        names = [pattern.string for pattern in patterns]
        if _reads_type(case.parent["subject"], node) and None not in names and kind not in names:
            return False
    return True


def _reads_type(read: Node, holder: Node) -> bool:
    fields = (field_read(inner) for inner in read.walk() if inner.is_same_as(holder))
    return any(found and found.node is read and found.name == "type" for found in fields)


def _is_type(tracer: Tracer, node: Node, holder: Node) -> bool:
    reads = [value for value in tracer.origins(node) if isinstance(value, Node)] if node.kind == "Name" else [node]
    return any(_reads_type(read, holder) for read in reads)


def answer_for(tracer: Tracer, test: Node, holder: Node, kind: str) -> bool | None:
    """What a test gives if the holder has this type. None if that does not decide it."""
    if kind in _WITHOUT_A_ROLE and _wants_a_role(test, holder):
        return False
    if test.kind == "Comparison" and len(test.children) == 2:
        return _compared(tracer, test, holder, kind)
    return _asked(tracer, test, holder, kind) if test.kind == "Call" and test.positional else None


def _wants_a_role(test: Node, holder: Node) -> bool:
    """Whether only something with a `role` passes, as with `"role" in item` or `item.get("role") == "user"`."""
    compared = comparison_of(test["left"]) if test.kind == "Comparison" else None
    if compared and test["left"].string == "role":
        return compared.operator == "In" and compared.other.is_same_as(holder)
    if compared and (compared.operator not in ("Equal", "In") or not compared.other.strings):
        return False
    read = test["left"] if compared else test
    fields = filter(None, (field_read(inner) for inner in read.walk() if inner.is_same_as(holder)))
    probes = (field for field in fields if field.node is read and field.spelling in ("get", "getattr", "hasattr"))
    return any(field.name == "role" and not (field.default and field.default.constant) for field in probes)


def _compared(tracer: Tracer, test: Node, holder: Node, kind: str) -> bool | None:
    left, operator, right = test["left"], test.children[1].text, test.children[1]["comparator"]
    if operator not in ("Equal", "NotEqual", "In", "NotIn"):
        return None
    wanted = operator in ("Equal", "In")
    if left.string and _is_type(tracer, right, holder):
        return (left.string in kind if operator.endswith("In") else left.string == kind) == wanted
    named = strings_in(tracer, right) if _is_type(tracer, left, holder) else [NOT_CONSTANT]
    return None if NOT_CONSTANT in named else (kind in named) == wanted


def _asked(tracer: Tracer, call: Node, holder: Node, kind: str) -> bool | None:
    function, first, last = call["func"], call.positional[0], call.positional[-1]
    if function.kind == "Attribute" and function.text in ("startswith", "endswith"):
        ends = strings_in(tracer, first) if _is_type(tracer, function["value"], holder) else [NOT_CONSTANT]
        matches = kind.startswith if function.text == "startswith" else kind.endswith
        return matches(tuple(map(str, ends))) if all(isinstance(end, str) for end in ends) else None
    if function.dotted == "isinstance" and first.is_same_as(holder):
        classes = [node for node in last.walk() if node.dotted and node.parent.kind != "Attribute"]
        names = ("".join(tracer.outside_names(node)[:1]) for node in classes)
        kinds = [
            kinds_by_class().get(name.rpartition(".")[2]) if name.startswith("openai.") else None for name in names
        ]
        if kind in kinds or None not in kinds:
            return kind in kinds
    return None
