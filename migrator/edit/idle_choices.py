"""Takes out a choice whose branches the rewrite made the same, as one between Chat's two token caps."""

from migrator.edit.build import replace, unwrap
from migrator.edit.lines import comments_within, owns_lines
from migrator.edit.model import Removal, Splice
from migrator.edit.names import bindings, uses
from migrator.edit.render import applied
from migrator.syntax.guards import except_clauses
from migrator.syntax.module import Module
from migrator.syntax.scopes import frame_of
from migrator.syntax.tree import Node

_HARMLESS_CALLS = ("any", "all", "lower", "startswith", "endswith")


def without_idle_choices(original: Module, module: Module) -> Module:
    edits = [] if _idle_choices(original) else [edit for edit in map(_first_branch, _idle_choices(module)) if edit]
    if not edits:
        return module
    before, module = module, applied(module, edits)
    while unread := [node for node in module.nodes if node.kind == "Assign" and _is_no_longer_read(node, before)]:
        module = applied(module, map(Removal, unread))
    return module


def _idle_choices(module: Module) -> list[Node]:
    choices = (node for node in module.nodes if node.is_a("If", "IfExp") and _has_one_outcome(node))
    return [node for node in choices if _only_gives_a_value(node["test"])]


def _has_one_outcome(choice: Node) -> bool:
    body, orelse = choice.all("body"), choice.all("orelse")
    return len(body) == len(orelse) and all(map(Node.is_same_as, body, orelse))


def _only_gives_a_value(code: Node) -> bool:
    calls = (node for node in code.walk() if node.kind == "Call")
    does_more = any(node.is_a("Await", "Yield", "NamedExpr", "Subscript") for node in code.walk())
    is_watched = any(kind.mentions("AttributeError") for clause in except_clauses(code) for kind in clause.all("type"))
    return not (does_more or is_watched) and all(call.calls(*_HARMLESS_CALLS) for call in calls)


def _first_branch(choice: Node) -> Splice | None:
    if comments_within(choice.module, choice.lo, choice.hi):
        return None
    if choice.kind == "If":
        return unwrap(choice, choice.all("body"))
    if choice.is_in("Assign", "value") and choice["body"].kind == "Dict":  # which needs no parentheses
        return Splice(choice, choice.lo, choice.hi, (choice["body"],))
    return replace(choice, choice["body"])


def _is_no_longer_read(assignment: Node, before: Module) -> bool:
    """Whether it sets a function's variable that only a removed test needed."""
    target, module = assignment["target"], assignment.module
    if target.kind != "Name" or frame_of(target).kind != "FunctionDef" or len(assignment.children) > 2:
        return False
    is_left_alone = bindings(module, target.text) == uses(module, target.text) == [target]
    was_read = len(uses(before, target.text)) > 1
    return is_left_alone and was_read and owns_lines(assignment) and _only_gives_a_value(assignment["value"])
