"""Whether a failure that reaches the program in another way still has the same effect."""

import ast
from collections.abc import Callable, Iterator

from .calls import ApiCall, last_name
from .program import Function, Program

Try = ast.Try | ast.TryStar

# By name alone, as a method of anything may print, log or display.
DISPLAYS = frozenset(
    """
    print pprint pp cprint echo secho display display_markdown update_display update write write_stream flush markdown
    text code caption title header subheader toast debug info success warning warn error exception critical log
    """.split()  # noqa: SIM905
)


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


def may_be_caught(program: Program, node: ast.AST, error: Exception) -> bool:
    return any(catches(handler, error) for handler in handlers(program, node))


def catches(handler: ast.ExceptHandler, error: Exception | None) -> bool:
    caught = {last_name(node) for node in ast.walk(handler.type)} if handler.type else {"BaseException"}
    return any(kind.__name__ in caught for kind in type(error).__mro__)


def handlers(program: Program, node: ast.AST) -> Iterator[ast.ExceptHandler]:
    return (handler for attempt in attempts(program, node, set(), lambda _: False) for handler in attempt.handlers)


def attempts(program: Program, node: ast.AST, seen: set[ast.AST], is_last: Callable[[Try], bool]) -> Iterator[Try]:
    for parent, child in program.ancestors(node):
        if isinstance(parent, Try) and child in parent.body:
            yield parent
            if is_last(parent):
                return
        elif isinstance(parent, Function):
            callers = [] if parent in seen else program.callers_of(parent)
            seen.add(parent)
            yield from (attempt for caller in callers for attempt in attempts(program, caller, seen, is_last))
            return
