"""Whether a failure that reaches the program in another way still has the same effect."""

import ast
from collections.abc import Iterator

from .calls import ApiCall, last_name
from .program import Function, Program


def following_check(program: Program, call: ApiCall) -> ast.expr | None:
    """What stands right after the call's statement: the test of an `if ...: raise`, or a call of `require_success`."""
    parent, statement = next(pair for pair in program.ancestors(call.node) if isinstance(pair[1], ast.stmt))
    block = next(it for _, it in ast.iter_fields(parent) if isinstance(it, list) and statement in it)
    match block[block.index(statement) + 1 :]:
        case [ast.If(test, [*_, ast.Raise()]), *_]:
            return test
        case [ast.Expr(ast.Call(function) as check), *_] if last_name(function).rstrip("_") == "require_success":
            return check
    return None


def looks_for_stream_failure(program: Program, call: ApiCall) -> bool:
    constants = (node.value for node in program.file_of(call.node).parents if isinstance(node, ast.Constant))
    return call.kind == "responses" and not call.wrappers and "response.failed" in constants


def can_tell_apart(program: Program, call: ApiCall, old: Exception, new: Exception | None) -> bool:
    """Whether a handler around the call, or around a caller of its function, catches only one of two outcomes."""
    old_names, new_names = ({kind.__name__ for kind in type(error).__mro__} for error in (old, new))
    for handler in _handlers(program, call.node, set()):
        caught = {last_name(node) for node in ast.walk(handler.type)} if handler.type else {"BaseException"}
        if bool(caught & old_names) != bool(caught & new_names):
            return True
    return False


def _handlers(program: Program, node: ast.AST, seen: set[ast.AST]) -> Iterator[ast.ExceptHandler]:
    for parent, child in program.ancestors(node):
        if isinstance(parent, ast.Try | ast.TryStar) and child in parent.body:
            yield from parent.handlers
        elif isinstance(parent, Function):
            callers = [] if parent in seen else program.callers_of(parent)
            seen.add(parent)
            yield from (handler for caller in callers for handler in _handlers(program, caller, seen))
            return
