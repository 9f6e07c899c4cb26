"""Which event of the `.stream()` helper each part of a loop runs for, and whether new names are all that it needs."""

from migrator.rule.spec import PIECE_FIELDS
from migrator.rule.syntax import FUNCTIONS, Node, comparison_of, field_read, known_tests, terms, variable_of
from migrator.rule.trace import Tracer

from .empty_text import ignores_empty, is_joined


def event_names(kind: Node) -> list[Node]:
    """What a read of `event.type` is compared with or matched against."""
    if kind.is_in("Match", "subject"):
        return [case["pattern"] for case in kind.parent.all("cases") if not _is_wildcard(case["pattern"])]
    compared = comparison_of(kind)
    return [compared.other] if compared else []


def event_at(code: Node) -> str:
    """The event that some code runs only for, as the tests on the way to it say."""
    functions = (node for node in code.ancestors() if node.kind in FUNCTIONS)
    tests = (known for node in (code, *functions) for known in known_tests(node))
    names = [_compared_event(test, "Equal" if answer else "NotEqual") for test, answer in tests]
    cases = (node for node in code.ancestors() if node.kind == "MatchCase" and _is_kind(node.parent["subject"]))
    names += [case["pattern"].string or "" for case in cases]
    return next(filter(None, names), "")


def needs_only_new_names(tracer: Tracer, loop: Node) -> bool:
    """Whether the loop reads only pieces of text, and does nothing for an empty piece or for any other event."""
    target, whole = loop["target"], loop if loop.kind == "For" else loop.parent
    if target.kind != "Name":
        return False
    reads = variable_of(target).reached_by(target)
    fields = [field for field in map(field_read, reads) if field and whole.contains(field.node)]
    pieces = [field.node for field in fields if field.name == PIECE_FIELDS.get(event_at(field.node))]
    names = [event_names(field.node) for field in fields if _is_kind(field.node)]
    if len(pieces) + len(names) < len(reads) or not all(names):
        return False
    if any(name.string not in PIECE_FIELDS for found in names for name in found):
        return False
    if loop.kind == "For":
        return _are_idle(tracer, loop.all("body"), pieces)
    tests = [term for test in loop.all("ifs") for term in terms(test, "And")]
    if not tests or loop.get("for_in") or not _compared_event(tests[0], "Equal"):
        return False
    return tests[1] in pieces if tests[1:] else whole.get("elt") in pieces and is_joined(whole)


def _are_idle(tracer: Tracer, statements: list[Node], pieces: list[Node]) -> bool:
    return all(_is_idle(tracer, statement, pieces) for statement in statements)


def _is_idle(tracer: Tracer, statement: Node, pieces: list[Node]) -> bool:
    """Whether a statement does nothing unless there is a piece with some text in it."""
    if statement.is_a("Pass", "Continue") or _skips_all_but(statement):
        return True
    if statement.kind == "Match":
        bodies = [node for case in statement.all("cases") for node in case.all("guard") + case.all("body")]
        return _is_kind(statement["subject"]) and _are_idle(tracer, bodies, pieces)
    if statement.kind != "If":
        return any(ignores_empty(tracer, statement, piece) for piece in pieces if statement.contains(piece))
    tests = terms(statement["test"], "And")
    others = tests[1:] if _compared_event(tests[0], "Equal") else tests
    is_idle = others[0] in pieces if others else _are_idle(tracer, statement.all("body"), pieces)
    return is_idle and _are_idle(tracer, statement.all("orelse"), pieces)


def _is_wildcard(pattern: Node) -> bool:
    return pattern.kind == "MatchAs" and not pattern.children


def _is_kind(node: Node) -> bool:
    return node.kind == "Attribute" and node.text == "type"


def _compared_event(test: Node, operator: str) -> str:
    left = test.get("left")
    compared = comparison_of(left) if left and _is_kind(left) else None
    return (compared.other.string or "") if compared and compared.operator == operator else ""


def _skips_all_but(statement: Node) -> str:
    """The event, if the statement is `if event.type != ...: continue`."""
    is_skip = statement.kind == "If" and [node.kind for node in statement.children[1:]] == ["Continue"]
    return _compared_event(statement["test"], "NotEqual") if is_skip else ""
