"""Whether a failure that reaches the program in another way still has the same effect."""

import ast
from collections.abc import Iterator

from .calls import ApiCall, last_name
from .program import Function, Program


def following_check(program: Program, call: ApiCall) -> ast.expr | None:
    """What stands right after the call's statement: the test of an `if ...: raise`, or a generated function's call."""
    statement = next(child for _, child in program.ancestors(call.node) if isinstance(child, ast.stmt))
    block = program.block_of(statement)
    match block[block.index(statement) + 1 :]:
        case [ast.If(test, [*_, ast.Raise()]), *_]:
            return test
        case [ast.Expr(check), *_] if program.file_of(check).is_generated_call(check):
            return check
    return None


def looks_for_stream_failure(program: Program, call: ApiCall) -> bool:
    constants = (node.value for node in program.file_of(call.node).parents if isinstance(node, ast.Constant))
    return call.kind == "responses" and not call.wrappers and "response.failed" in constants


def can_tell_apart(program: Program, call: ApiCall, old: Exception, new: Exception | None) -> bool:
    """Whether a handler around the call, or around a caller of its function, catches only one of two outcomes."""
    return any(catches(it, old) != catches(it, new) for it in handlers(program, call.node, set()))


def may_be_caught(program: Program, node: ast.AST, error: Exception) -> bool:
    return any(catches(handler, error) for handler in handlers(program, node, set()))


def catches(handler: ast.ExceptHandler, error: Exception | None) -> bool:
    caught = {last_name(node) for node in ast.walk(handler.type)} if handler.type else {"BaseException"}
    return any(kind.__name__ in caught for kind in type(error).__mro__)


def handlers(program: Program, node: ast.AST, seen: set[ast.AST]) -> Iterator[ast.ExceptHandler]:
    for parent, child in program.ancestors(node):
        if isinstance(parent, ast.Try | ast.TryStar) and child in parent.body:
            yield from parent.handlers
        elif isinstance(parent, Function):
            callers = [] if parent in seen else program.callers_of(parent)
            seen.add(parent)
            yield from (handler for caller in callers for handler in handlers(program, caller, seen))
            return
