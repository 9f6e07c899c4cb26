"""Whether a program does more with a reply's text than show it.

`fix` asks the same with other code, so that one mistake cannot both make a fault and excuse it.
"""

import ast
from dataclasses import dataclass, field

from .calls import ApiCall, field_of, last_name
from .failures import DISPLAYS, may_be_caught
from .flow import ITEM, Held, Keys, ends
from .program import Function, Program, variable_name

_FORMATTERS = {"str", "repr", "join", "format", "dedent", "fill", "indent", "shorten", "style", "colored"}
_FORMATTERS |= {"Markdown", "Panel", "Text", "HTML"}
_TRIMMERS = {"strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "replace", "lower", "upper", "title"}
_TRIMMERS |= {"capitalize"}
_STORES = {"dump", "dumps", "safe_dump", "writerow", "writerows", "execute", "executemany", "DataFrame", "jsonify"}
_CHAT_TEXTS: list[Keys] = [("choices", ITEM, "message", "content"), (ITEM, "choices", ITEM, "delta", "content")]
_RESPONSES_TEXTS: list[Keys] = [("output_text",), (ITEM, "delta")]


@dataclass
class Uses:
    inspected: list[ast.AST] = field(default_factory=list)  # the text, where it is compared, parsed or stored
    lost: list[ast.AST] = field(default_factory=list)  # where it cannot be followed
    is_shown: bool = False  # somewhere, whatever else is done with it


def uses_within(program: Program, read: ast.AST) -> Uses:
    """Of any text that is read within a node."""
    return _uses(program, [Held(node) for node in ast.walk(read) if field_of(node) == "content"])


def uses_of_call(program: Program, call: ApiCall) -> Uses:
    texts = _RESPONSES_TEXTS if call.kind == "responses" else _CHAT_TEXTS
    return _uses(program, [Held(call.whole, keys) for keys in texts])


def is_discarded(program: Program, call: ApiCall) -> bool:
    """Whether nothing reads the call's result."""
    return all(isinstance(program.parents[end.node], ast.Expr) for end in ends(program, Held(call.whole)))


def reads_finish_reason(program: Program, call: ApiCall) -> bool:
    starts = (Held(call.whole, (*outer, "choices", ITEM, "finish_reason")) for outer in ((), (ITEM,)))
    return any(not end.keys for start in starts for end in ends(program, start))


def _uses(program: Program, texts: list[Held]) -> Uses:
    uses = Uses()
    reads = list(texts)
    for text in texts:
        for end in ends(program, text):
            if dressed := _dressed_up(program, end):
                texts += [] if Held(dressed) in texts else [Held(dressed)]
                if text in reads and _crash_is_caught(program, text, end):
                    uses.inspected.append(end.node)
            elif _is_shown(program, end):
                uses.is_shown = uses.is_shown or isinstance(program.parents[end.node], ast.Call | ast.keyword)
            else:
                (uses.lost if _is_lost(program, end) else uses.inspected).append(end.node)
    return uses


def _crash_is_caught(program: Program, read: Held, text: Held) -> bool:
    """Whether a method is called, under a handler, on a text that may be None."""
    is_guarded = any(isinstance(parent, ast.If | ast.IfExp) for parent, _ in program.ancestors(text.node))
    if is_guarded or not isinstance(program.parents[text.node], ast.Attribute):
        return False
    return may_be_caught(program, text.node, AttributeError()) and text in ends(program, read, with_defaults=False)


def _dressed_up(program: Program, text: Held) -> ast.AST | None:
    """The expression that joins, formats or trims the text."""
    parent = program.parents[text.node]
    call = program.parents[parent] if isinstance(parent, ast.keyword) else parent
    if isinstance(call, ast.Call) and last_name(call.func) in _FORMATTERS:
        return call if last_name(call.func) != "join" or len(text.keys) < 2 else None
    match parent:
        case ast.FormattedValue():
            return program.parents[parent]
        case ast.BinOp(_, ast.Add() | ast.Mod()) | ast.Subscript(_, ast.Slice()) if not text.keys:
            return parent
        case ast.Attribute(_, method) if method in _TRIMMERS:
            return program.parents[parent]
    return None


def _is_shown(program: Program, text: Held) -> bool:
    parent = program.parents[text.node]
    call = program.parents[parent] if isinstance(parent, ast.keyword) else parent
    if isinstance(call, ast.Call):
        is_sent = any(call is each.node for each in program.file_of(call).calls)
        is_counted = bool(text.keys) and last_name(call.func) == "len"
        return is_sent or is_counted or _displays(program, call)
    test = _test_of(program, text.node)
    if test is None:
        return isinstance(parent, ast.Expr)
    # A test of a container, or of one piece of a stream, says nothing of the answer.
    if text.keys or not isinstance(test, ast.If) or _is_in_stream_loop(program, test):
        return True
    return all(_only_shows(program, statement) for statement in (*test.body, *test.orelse))


def _displays(program: Program, call: ast.Call) -> bool:
    files = [keyword.value for keyword in call.keywords if keyword.arg == "file"]
    files += [call.func.value] if isinstance(call.func, ast.Attribute) else []
    return last_name(call.func) in DISPLAYS and not any(_is_open_file(program, file) for file in files)


def _is_open_file(program: Program, file: ast.expr) -> bool:
    sources: list[ast.AST] = [file]
    for scope in program.scopes(file):
        for target in program.writes(scope, variable_name(file) or ""):
            sources += ast.iter_child_nodes(program.parents[target])
    return any(isinstance(node, ast.Call) and last_name(node.func) in ("open", "StringIO") for node in sources)


def _test_of(program: Program, node: ast.AST) -> ast.AST | None:
    """What branches on whether there is a text."""
    for parent, child in program.ancestors(node):
        match parent:
            case ast.Compare(_, [_], [ast.Constant(None | "")]) | ast.UnaryOp(ast.Not()) | ast.BoolOp():
                continue
            case ast.If() | ast.IfExp() | ast.comprehension() if child is not getattr(parent, "iter", None):
                return parent if isinstance(parent, ast.comprehension) or child is parent.test else None
        return None
    return None


def _only_shows(program: Program, statement: ast.stmt) -> bool:
    match statement:
        case ast.If(_, body, orelse):
            return all(_only_shows(program, inner) for inner in (*body, *orelse))
        case ast.Expr(ast.Call(function) as call):
            return last_name(function) == "append" or _displays(program, call)
    return isinstance(statement, ast.AugAssign | ast.Pass)


def _is_in_stream_loop(program: Program, node: ast.AST) -> bool:
    loop = next((it for it, _ in program.ancestors(node) if isinstance(it, ast.For | ast.AsyncFor)), None)
    return loop is not None and any(field_of(it) == "delta" for it in ast.walk(loop))


def _is_lost(program: Program, text: Held) -> bool:
    """Whether the text goes where the project's own code may only show it. A library may do anything."""
    parent = program.parents[text.node]
    call = program.parents[parent] if isinstance(parent, ast.keyword) else parent
    if isinstance(call, ast.Call):
        name = last_name(call.func)
        return name not in _STORES and bool(text.keys or program.definitions(name))
    if isinstance(parent, ast.Return) and isinstance(function := program.scopes(parent)[0], Function):
        return bool(text.keys) or program.is_mentioned(function.name)
    return bool(text.keys) or isinstance(parent, ast.Assign | ast.AugAssign | ast.Yield | ast.Lambda | ast.DictComp)
