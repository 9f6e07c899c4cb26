"""Where a mistake breaks nothing: in code that cannot run, or whose error is expected."""

from __future__ import annotations

from functools import partial

from migrator.calls.request import Request
from migrator.syntax.contexts import comparison_of
from migrator.syntax.guards import except_clauses, falls_through, is_ruled_out
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.tracer import Tracer

_EXPECT_AN_ERROR = ("raises", "assertRaises", "assertRaisesRegex")
_EQUALITIES = {"Equal": True, "Is": True, "NotEqual": False, "IsNot": False}


def is_harmless(tracer: Tracer, node: Node) -> bool:
    is_skipped = any(_is_expected_to_raise(part) or _follows_an_exit(part) for part in (node, *node.ancestors()))
    return is_skipped or is_ruled_out(node, partial(_fixed_answer, tracer))


def fallback_for(request: Request) -> Node | None:
    """The handler that makes another call when this one has a keyword that the SDK lacks."""
    for clause in except_clauses(request.node):
        is_for_keywords = any(caught.mentions("TypeError") for caught in clause.all("type"))
        if is_for_keywords and any(node.calls(request.method, "create") for node in clause.walk()):
            return clause["type"]
    return None


def _is_expected_to_raise(node: Node) -> bool:
    return node.calls(*_EXPECT_AN_ERROR) or any(item["item"].calls(*_EXPECT_AN_ERROR) for item in node.all("items"))


def _follows_an_exit(node: Node) -> bool:
    earlier = node.siblings[: node.siblings.index(node)] if node.is_statement else []
    return not all(falls_through([statement]) for statement in earlier)


def _fixed_answer(tracer: Tracer, test: Node) -> bool | None:
    """What a test gives on every run, if it reads only constants."""
    compared = comparison_of(test["left"]) if test.kind == "Comparison" else None
    if compared and compared.operator in _EQUALITIES:
        left, right = tracer.constants(test["left"]), tracer.constants(compared.other)
        answers = {(one == other) is _EQUALITIES[compared.operator] for one in left for other in right}
        values = [*left, *right]
    else:
        values = tracer.constants(test)
        answers = set(map(bool, values))
    return answers.pop() if len(answers) == 1 and NOT_CONSTANT not in values else None
