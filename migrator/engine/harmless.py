"""Where a mistake breaks nothing: in code that cannot run, or whose error is expected."""

from __future__ import annotations

from functools import partial

from migrator.calls.request import Request
from migrator.syntax.contexts import comparison_of
from migrator.syntax.guards import except_clauses, falls_through, is_ruled_out, known_tests
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.calls import Invocation
from migrator.trace.tracer import Tracer

_EXPECT_AN_ERROR = ("raises", "assertRaises", "assertRaisesRegex")
_WANTS_A_MATCH = {"Equal": True, "Is": True, "In": True, "NotEqual": False, "IsNot": False, "NotIn": False}


def is_harmless(tracer: Tracer, node: Node, request: Request | None) -> bool:
    """Whether a node, or the call that it concerns, never runs, is meant to raise, or never runs with the other."""
    if request and (_is_idle(tracer, request.node) or is_ruled_out(node, partial(_answer_at, request.node))):
        return True
    return _is_idle(tracer, node)


def _is_idle(tracer: Tracer, node: Node) -> bool:
    frame = frame_of(node)
    callers = tracer.callers(frame) if frame.kind == "FunctionDef" and tracer.in_tests(node) else []
    if callers and all(isinstance(one, Invocation) and _is_expected_to_raise(one.call) for one in callers):
        return True
    is_skipped = any(_follows_an_exit(part) or _is_another_case(tracer, part) for part in (node, *node.ancestors()))
    return is_skipped or _is_expected_to_raise(node) or is_ruled_out(node, partial(_fixed_answer, tracer))


def fallback_for(request: Request) -> Node | None:
    """The handler that makes another call when this one has a keyword that the SDK lacks."""
    for clause in except_clauses(request.node):
        is_for_keywords = any(caught.mentions("TypeError") for caught in clause.all("type"))
        if is_for_keywords and any(node.calls(request.method, "create") for node in clause.walk()):
            return clause["type"]
    return None


def _is_expected_to_raise(node: Node) -> bool:
    managers = (item["item"] for block in node.ancestors() for item in block.all("items"))
    return any(part.calls(*_EXPECT_AN_ERROR) for part in (*node.ancestors(), *managers))


def _follows_an_exit(node: Node) -> bool:
    earlier = node.siblings[: node.siblings.index(node)] if node.is_statement else []
    return not all(falls_through([statement]) for statement in earlier)


def _is_another_case(tracer: Tracer, node: Node) -> bool:
    if node.kind != "MatchCase" or node["pattern"].string is None:
        return False
    return {node["pattern"].string, NOT_CONSTANT}.isdisjoint(tracer.constants(node.parent["subject"]))


def _fixed_answer(tracer: Tracer, test: Node) -> bool | None:
    """What a test gives on every run, if it reads only constants or asks whether the SDK has Responses."""
    if test.ends_with("TYPE_CHECKING"):
        return False
    if test.calls("hasattr") and [name.string for name in test.positional[1:]] == ["responses"]:
        return True
    compared = comparison_of(test["left"]) if test.kind == "Comparison" else None
    if compared and compared.operator in _WANTS_A_MATCH:
        is_search = compared.operator.endswith("In")
        left, right = tracer.constants(test["left"]), tracer.constants(compared.other)
        if is_search and compared.other.is_a("Tuple", "List", "Set"):
            right = [element.constant for element in compared.other.children]
        elif is_search or len(right) > 1:
            return None
        values, answers = [*left, *right], {(one in right) is _WANTS_A_MATCH[compared.operator] for one in left}
    else:
        values = tracer.constants(test)
        answers = set(map(bool, values))
    return answers.pop() if len(answers) == 1 and NOT_CONSTANT not in values else None


def _answer_at(call: Node, test: Node) -> bool | None:
    """What a test earlier in the same function gave, going by those that let the call run."""
    if frame_of(test) is not frame_of(call) or call.enclosing("For", "While") is not test.enclosing("For", "While"):
        return None
    for known, answer in known_tests(call):
        is_unchanged = all(len(variable_of(name).definitions) < 2 for name in known.walk() if name.kind == "Name")
        if is_unchanged and known.is_same_as(test):
            return answer
        one, other = _named_constant(known), _named_constant(test)
        if is_unchanged and answer and one and other and known["left"].is_same_as(test["left"]):
            return one == other
    return None


def _named_constant(test: Node) -> str | None:
    """The string in `something == "string"`."""
    compared = comparison_of(test["left"]) if test.kind == "Comparison" else None
    return compared.other.string if compared and compared.operator == "Equal" else None
