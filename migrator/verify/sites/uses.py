"""Where a program does more with a reply's text than show it: it compares, parses or stores it.

`fix` asks the same with other code, so that one mistake cannot both make a fault and excuse it.
"""

import ast
from collections.abc import Iterator
from itertools import islice

from .calls import ApiCall, end_of, field_of, last_name, start_of
from .program import Function, Program, variable_name

_LOOPS = (ast.For, ast.AsyncFor, ast.GeneratorExp, ast.ListComp)
_FORMATTERS = {"str", "join", "format", "dedent"}
_TRIMMERS = {"strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "replace", "lower", "upper", "title"}
_NUMBERS = {"int", "float"}
_READERS = {*_NUMBERS, "len", "loads", "eval", "literal_eval", "safe_load", "model_validate_json", "exec"}
_READERS |= {"search", "match", "fullmatch", "findall", "dump", "write_text", "writerow"}


def inspections(program: Program, read: ast.AST) -> list[ast.AST]:
    """The expressions and statements that look into any text that is read within a node."""
    texts: list[ast.AST] = [node for node in ast.walk(read) if _is_text(node)]
    is_piece = any(_is_in_stream_loop(program, text) for text in texts)
    found = []
    for text in texts:
        if is_piece and _skips_empty(program.parents[text]):
            continue
        if _inspects(program.parents[text], text, program):
            found.append(program.parents[text])
        else:
            texts += [node for node in _carriers(program, text) if node not in texts]
    return found


def inspections_after(program: Program, call: ApiCall) -> list[ast.AST]:
    """The same for the texts that the call's own scope reads, up to its next call."""
    scope = program.scopes(call.node)[0]
    later = [start_of(it.node) for it in program.file_of(call.node).calls if start_of(it.node) > start_of(call.node)]
    texts = [node for node in ast.walk(scope) if _is_text(node) and end_of(node) > start_of(call.node)]
    own = [text for text in texts if not later or end_of(text) < later[0]]
    return [found for text in own for found in inspections(program, text)]


def fitting_answer(program: Program, inspectors: list[ast.AST]) -> str | None:
    """An answer that the code looks for, which a word of commentary would spoil."""
    for inspector in inspectors:
        if isinstance(inspector, ast.Call) and last_name(inspector.func) in _NUMBERS:
            return "7"
        match inspector, program.parents[inspector]:
            case (ast.Compare(left, _, right), _):
                candidates: list[ast.AST] = [left, *right]
            case (ast.Match(_, cases), _):
                candidates = [node for case in cases for node in ast.walk(case.pattern)]
            case (ast.Attribute(_, "startswith"), ast.Call(_, arguments)):
                candidates = [*arguments]
            case _:
                continue
        for node in (member for candidate in candidates for member in getattr(candidate, "elts", [candidate])):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value:
                return node.value
    return None


def _is_text(node: ast.AST) -> bool:
    return field_of(node) == "content"


def _is_in_stream_loop(program: Program, text: ast.AST) -> bool:
    """Whether the text is read in a loop that takes chunks apart."""
    loops = (node for node, _ in program.ancestors(text) if isinstance(node, _LOOPS))
    return any(last_name(node) == "delta" for loop in islice(loops, 1) for node in ast.walk(loop))


def _skips_empty(test: ast.AST) -> bool:
    match test:
        case ast.Compare(_, [_], [ast.Constant(None | "")]):
            return True
    return False


def _inspects(parent: ast.AST, text: ast.AST, program: Program) -> bool:
    match parent:
        case ast.Compare() | ast.Match():
            return True
        case ast.Attribute(_, method):
            return hasattr(str, method) and method not in (*_TRIMMERS, *_FORMATTERS, "capitalize")
        case ast.Call(ast.Attribute(file, "write")):
            return _is_open_file(program, file)
        case ast.Call(function):
            return last_name(function) in _READERS
        case ast.Subscript(_, key):
            return key is text or not isinstance(key, ast.Slice)
    return False


def _is_open_file(program: Program, file: ast.expr) -> bool:
    sources: list[ast.AST] = [file]
    for target in program.writes(program.scopes(file)[0], variable_name(file) or ""):
        sources += ast.iter_child_nodes(program.parents[target])
    return any(isinstance(node, ast.Call) and last_name(node.func) == "open" for node in sources)


def _carriers(program: Program, text: ast.AST) -> Iterator[ast.AST]:
    """The expressions that hold the text next, as it is or dressed up."""
    parent = program.parents[text]
    match parent:
        case ast.Assign([target]) | ast.AnnAssign(target) | ast.AugAssign(target) | ast.NamedExpr(target):
            yield from _reads(program, variable_name(target) or "", program.scopes(parent)[0], end_of(parent))
            if isinstance(parent, ast.NamedExpr):
                yield parent
        case ast.Return() if isinstance(function := program.scopes(parent)[0], Function):
            yield from program.callers_of(function)
        case ast.Attribute(_, method) if method in _TRIMMERS:
            yield program.parents[parent]
        case ast.Call(function) if last_name(function) in _FORMATTERS:
            yield parent
        case ast.Call(ast.Name(name), arguments) if isinstance(text, ast.expr) and text in arguments:
            position = arguments.index(text)
            for function in program.writes(program.file_of(parent).tree, name):
                if isinstance(function, Function) and position < len(function.args.args):
                    yield from _reads(program, function.args.args[position].arg, function, start_of(function))
        case ast.IfExp() if text is not parent.test:
            yield parent
        case ast.GeneratorExp() | ast.ListComp() if last_name(getattr(program.parents[parent], "func", text)) == "join":
            yield parent
        case ast.BinOp() | ast.BoolOp() | ast.FormattedValue() | ast.JoinedStr() | ast.Subscript() | ast.Await():
            yield parent


def _reads(program: Program, name: str, scope: ast.AST, after: tuple[int, int]) -> Iterator[ast.AST]:
    """The reads of a variable from a place in its scope up to its next assignment."""
    holders = (program.parents[write] for write in program.writes(scope, name) if start_of(write) > after)
    until = next((end_of(holder) for holder in holders if isinstance(holder, ast.Assign)), None)
    for node in ast.walk(scope):
        is_read = variable_name(node) == name and isinstance(getattr(node, "ctx", None), ast.Load)
        is_in_range = after <= start_of(node) and (until is None or start_of(node) < until)
        if is_read and is_in_range and program.scopes(node)[0] is scope:
            yield node
