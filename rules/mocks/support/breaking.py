"""What becomes of a test that cannot move: it holds its calls or, with consent, is listed for repair."""

from __future__ import annotations

from msgspec.structs import replace

from migrator.rule import Hold, Option, Request, Rewrite
from migrator.rule.edit import Edit, Layer, Part, Verbatim, indentation, insert_before, owns_lines, wrap
from migrator.rule.project import display
from migrator.rule.syntax import Node, is_target, place_of

from .patches import patch_at
from .survey import survey_for

_MOST_TESTS_NAMED = 10


def by_hand(hold: Hold) -> Hold:
    return replace(hold, way_forward="Migrate the mock and the call by hand.")


def held_or_broken(request: Request, hold: Hold, *, can_bridge: bool = False) -> Hold | Rewrite:
    """For a test that would fail after the migration, but would not reach the network."""
    if not request.settings.break_tests:
        way_forward = "Pass --break-tests to move the call anyway, and then repair the test."
        return replace(hold, way_forward=way_forward, can_bridge=can_bridge, option=Option.BREAK_TESTS)
    tests = survey_for(request).coverage.tests_using(hold.node)
    names = sorted(map(_name_of, tests))
    if len(names) > _MOST_TESTS_NAMED:
        names = sorted({display(test.module.path) for test in tests})
    place = place_of(hold.node)
    where = f"{display(place.path)}:{place.line}"
    note = f"Repair by hand: {', '.join(names) or where}. {hold.reason} See {where}."
    return Rewrite(hold.node, "A test expects Chat Completions", [], "leave it for you to repair", note=note)


def _name_of(test: Node) -> str:
    """As pytest takes it."""
    around = [node.text for node in (test, *test.ancestors()) if node.is_a("FunctionDef", "ClassDef")]
    return "::".join([display(test.module.path), *reversed(around)])


def shutting_chat(mock: Node) -> list[Edit] | None:
    """The bridge may fall back on Chat, which a retargeted mock would leave open. None if we cannot shut it."""
    member = mock.parent if mock.parent.kind == "Attribute" else mock
    if member.parent.kind == "Attribute":  # the test only sets up or asks a mock that is in place
        return []
    if is_target(member) and member.parent.kind == "Assign":
        return [wrap(member.parent, [Verbatim(member.code), " = "], [], Layer.ENCLOSE)]
    patch = next(filter(None, map(patch_at, mock.ancestors())), None)
    if patch is None:
        return None
    call = patch.call
    target = ", ".join(node.code for node in call.positional[: 2 if patch.owner else 1])
    shut: Part = Verbatim(f"{call['func'].code}({target}, None)")
    if call.role == "decorators":
        return [wrap(call, [shut, f"\n{indentation(call)}@"], [], Layer.ENCLOSE)]
    if call.is_in("WithItem", "item"):
        return [wrap(call, [shut, ", "], [], Layer.ENCLOSE)]
    applies_at_once = call["func"].dotted.startswith(("monkeypatch.", "mocker."))
    if applies_at_once and call.parent is call.statement and owns_lines(call.statement):
        return [insert_before(call.statement, shut)]
    return None
