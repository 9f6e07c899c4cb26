"""Which of the SDK's classes get past the tests on the way to an expression."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from migrator.rule.spec import MODEL_MEMBERS, TYPES, Types, kind_of, kinds_by_class
from migrator.rule.syntax import (
    COMPREHENSIONS,
    Node,
    answer_of,
    builtin_call,
    comparison_of,
    conditions,
    except_clauses,
    field_read,
    frame_of,
    is_ruled_out,
    none_test,
    variable_of,
)
from migrator.rule.trace import Tracer

from .guards import ANY_OTHER, answer_for, gets_past, may_be, suits_its_case

_MAPPINGS = {"dict", "Mapping", "MutableMapping"}
# It alone among the items has `text` and `tools`, and no reply has it unasked. So it counts only where it is named.
_RARE_KIND = "configuration_update"
_MISREADS = ("AttributeError", "TypeError")


def narrowed(tracer: Tracer, node: Node, types: Types) -> Types:
    """Those that may get there. None does where the code is ready for values of other shapes."""
    is_vetted, is_guarded = cache(_is_vetted), cache(_is_guarded)

    def stops(cls: str, at: Node) -> bool:
        return is_vetted(at) or (is_guarded(at) and _is_stopped(tracer, at, cls))

    found = {cls for cls in types if gets_past(tracer, node, partial(stops, cls))}
    rare = {cls for cls in found if kind_of(cls) == _RARE_KIND}
    return frozenset(found - rare if rare and may_be(tracer, node, ANY_OTHER) else found)


def surely_arrives(tracer: Tracer, node: Node, cls: str) -> bool:
    """Whether a loop gives the expression each value of this class that it meets, with nothing to sort it out."""
    return gets_past(tracer, node, lambda at: _is_stopped(tracer, at, cls) or _may_be_stopped(tracer, at, cls))


def _is_guarded(holder: Node) -> bool:
    """If not, no class is stopped here, and there may be a hundred to ask about."""
    return any(conditions(holder)) or holder.enclosing("MatchCase") is not None


def _is_stopped(tracer: Tracer, holder: Node, cls: str) -> bool:
    is_unsuited = bool(kind_of(cls)) and not suits_its_case(holder, kind_of(cls))
    return is_unsuited or is_ruled_out(holder, partial(_answer, tracer, holder, cls))


def _answer(tracer: Tracer, holder: Node, cls: str, test: Node) -> bool | None:
    """What a test gives if the holder is of this class. None if that does not decide it."""
    if kind_of(cls) and (answer := answer_for(tracer, test, holder, kind_of(cls))) is not None:
        return answer
    if test.kind == "Comparison" and (compared := none_test(test["left"])):
        return compared[1] if _lacks(test["left"], holder, cls) else None
    if test.calls("isinstance") and test.positional and test.positional[0].is_same_as(holder):
        return False if _class_names(test) <= _MAPPINGS else None
    if test.calls("hasattr") and test.positional and test.positional[0].is_same_as(holder) and cls in TYPES:
        return not _lacks(test, holder, cls)
    return False if _lacks(test, holder, cls) else None


def _lacks(probe: Node, holder: Node, cls: str) -> bool:
    """Whether this is `hasattr(holder, ...)` or `getattr(holder, ..., None)` for a field that the class lacks."""
    probe = probe["value"] if probe.kind == "NamedExpr" else probe
    is_probe = probe.calls("hasattr", "getattr") and probe.positional and probe.positional[0].is_same_as(holder)
    field = field_read(probe.positional[0]) if is_probe else None
    if field is None or field.name in MODEL_MEMBERS or field.name.startswith("_"):
        return False
    return field.name not in TYPES.get(cls, ()) and (field.default is None or field.default.constant is None)


def _class_names(isinstance_call: Node) -> set[str]:
    written = isinstance_call.positional[-1].walk()
    return {node.text for node in written if node.dotted and node.parent.kind != "Attribute"}


def _is_vetted(holder: Node) -> bool:
    """Whether a test that we cannot follow has looked at the value, or a handler expects a read of it to fail."""
    twins = (node for test, _ in conditions(holder) for node in test.walk() if node.is_same_as(holder))
    cases = (above for above in holder.ancestors() if above.kind == "MatchCase")
    handlers = (above for above in holder.ancestors() if above.kind == "ExceptHandler")
    return (
        any(map(_is_judged, twins))
        or any(case.parent["subject"].is_same_as(holder) for case in cases)
        or any(_names_a_misread(clause) for clause in handlers)
        or any(_names_a_misread(clause) or _falls_back(clause, holder) for clause in except_clauses(holder))
    )


def _is_judged(value: Node) -> bool:
    if asked := builtin_call(value, "isinstance"):
        return not _class_names(asked) <= {*_MAPPINGS, *kinds_by_class()}
    if builtin_call(value, "hasattr", "getattr"):
        return field_read(value) is None
    is_searched = value.role == "comparator" and comparison_of(value) is not None
    is_introspected = value.is_in("Attribute", "value") and value.parent.text.startswith(("__", "model_"))
    return is_searched or is_introspected or (value.parent.kind == "Arg" and not builtin_call(value, "len", "bool"))


def _names_a_misread(clause: Node) -> bool:
    return any(kind.mentions(*_MISREADS) for kind in clause.all("type"))


def _falls_back(clause: Node, holder: Node) -> bool:
    """Whether a handler for any error goes on quietly, or tries the value again."""
    body = clause.all("body")
    is_quiet = all(statement.is_a("Pass", "Continue", "Assign") for statement in body)
    tries_again = any(node.is_same_as(holder) and field_read(node) for statement in body for node in statement.walk())
    return (is_quiet or tries_again) and all(kind.mentions("Exception") for kind in clause.all("type"))


def _may_be_stopped(tracer: Tracer, holder: Node, cls: str) -> bool:
    """Whether code that we cannot decide may keep values of this class from an expression."""
    is_of_an_event = holder.kind == "Attribute" and holder.text in ("item", "part")
    if not is_of_an_event and not (holder.is_a("Name", "Param") and _is_each_element(tracer, holder)):
        return True
    assumption = partial(_answer, tracer, holder, cls)
    tests = (test for test, _ in conditions(holder) if answer_of(test, assumption) is None)
    if _is_under_a_pattern(holder) or any(_depends_on(test, holder, cls) for test in tests):
        return True
    for jump in _jumps_before(holder):
        is_selective = _is_under_a_pattern(jump) or any(_depends_on(test, holder, cls) for test, _ in conditions(jump))
        if is_selective and not is_ruled_out(jump, assumption):
            return True
    return False


def _is_each_element(tracer: Tracer, name: Node) -> bool:
    """False for what a loop leaves behind, what it takes from a part of a list, and what is handed out by its type."""
    target = name.parent if name.parent.kind == "Tuple" else name
    if target.role == "target" and target.parent.is_a("For", "CompFor"):
        source = target.parent["iter"]
        return not any(node.kind == "Subscript" or node.calls("reversed", "get") for node in source.walk())
    if name.parent.kind == "Arg" and name.parent.parent.kind == "Call":
        callee = name.parent.parent["func"]
        if not callee.dotted or len(tracer.origins(callee)) > 1:
            return False
        if callee.kind == "Name" and any(one.kind == "Name" for one in variable_of(callee).definitions):
            return False
    loops = (
        definition.enclosing("For") for definition in variable_of(name).reaching(name) if definition.kind == "Name"
    )
    return all(loop is None or loop.contains(name) for loop in loops)


def _root(holder: Node) -> Node:
    return _root(holder["value"]) if holder.kind == "Attribute" else holder


def _bound_at(holder: Node) -> int:
    """Where the variable gets its value: the start of its loop, or of its function."""
    root = _root(holder)
    definitions = variable_of(root).reaching(root) if root.is_a("Name", "Param") else []
    return min(((one.enclosing("For", "FunctionDef") or one).start for one in definitions), default=0)


def _depends_on(test: Node, holder: Node, cls: str) -> bool:
    """Whether a test reads something that may differ from one element to the next."""
    names_an_event = test.kind == "Comparison" and any(text.startswith("response.") for text in test.strings)
    if names_an_event and "Event" not in cls:
        return False  # which says nothing of the item or the part that the event carries
    if test.mentions("type") and any(node.is_a("Subscript", *COMPREHENSIONS) for node in test.walk()):
        return True  # it has looked at the list
    start = _bound_at(holder)
    names = (node for node in test.walk() if node.kind == "Name")
    definitions = (one for name in names for one in variable_of(name).definitions)
    return test.mentions("self") or any(frame_of(one) is frame_of(holder) and one.start >= start for one in definitions)


def _is_under_a_pattern(node: Node) -> bool:
    """Whether a case decides what gets there by more than a `type` and a plain string."""
    for case in (above for above in node.ancestors() if above.kind == "MatchCase"):
        subject = case.parent["subject"]
        if subject.kind != "Attribute" or subject.text != "type" or not case["pattern"].string or case.get("guard"):
            return True
    return False


def _jumps_before(holder: Node) -> Iterator[Node]:
    start = _bound_at(holder)
    scope = holder.enclosing("For", "FunctionDef")
    while scope is not None and scope.start > start:
        scope = scope.enclosing("For", "FunctionDef")
    for node in scope.walk() if scope else ():
        if node.end <= holder.start and node.is_a("Continue", "Break", "Return", "Raise"):
            yield node
