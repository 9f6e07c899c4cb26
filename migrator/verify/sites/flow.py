"""Where a value goes next, through variables, containers, arguments and returns."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from .calls import end_of, last_name, start_of
from .program import Function, Program, variable_name

ITEM = "[]"  # any member of a collection
Keys = tuple[str | int, ...]

_MOST_KEYS = 8
_KEEPERS = {"list", "tuple", "set", "iter", "aiter", "reversed", "sorted", "deque", "tqdm", "copy", "deepcopy", "run"}
_ADDERS = {"append", "appendleft", "insert", "add"}


class Held(NamedTuple):
    """An expression, and the keys under which it holds the value. Without keys it is the value."""

    node: ast.AST
    keys: Keys = ()


def ends(program: Program, start: Held, *, with_defaults: bool = True) -> Iterator[Held]:
    """The places where something else happens to the value than being passed on.

    Without `with_defaults`, it is not followed past `or` and `if`, which may put something in the place of a None.
    """
    seen = [start]
    for held in seen:
        if not with_defaults and isinstance(held.node, ast.BoolOp | ast.IfExp | ast.NamedExpr):
            continue
        following = _next(program, held) if len(held.keys) < _MOST_KEYS else None
        if following is None:
            yield held
        else:
            seen += [each for each in following if each not in seen]


def _next(program: Program, held: Held) -> list[Held] | None:
    node, keys = held
    parent = program.parents[node]
    match parent:
        case ast.Await() | ast.BoolOp() | ast.IfExp() if node is not getattr(parent, "test", None):
            return [Held(parent, keys)]
        case ast.NamedExpr(target):
            return [Held(parent, keys), *(stored(program, target, keys) or ())]
        case ast.Assign([target]) | ast.AnnAssign(target) | ast.AugAssign(target) if node is parent.value:
            return stored(program, target, keys)
        case ast.withitem(_, ast.expr() as target):
            return stored(program, target, keys)
        case ast.For(target) | ast.AsyncFor(target) | ast.comprehension(target) if keys and node is parent.iter:
            return [] if _is_named(keys[0]) else stored(program, target, keys[1:])
        case ast.Return() | ast.Yield() | ast.YieldFrom() if isinstance(function := program.scopes(node)[0], Function):
            given = (ITEM, *keys) if isinstance(parent, ast.Yield) else keys
            return [Held(call, given) for call in program.callers_of(function)] or None
        case ast.Tuple(members):
            return [Held(parent, (next(at for at, it in enumerate(members) if it is node), *keys))]
        case ast.List() | ast.Set() | ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return [Held(parent, (ITEM, *keys))]
        case ast.Dict(names, values) if node in values:
            name = next(name for name, value in zip(names, values, strict=True) if value is node)
            return [Held(parent, (key_of(name), *keys) if name else keys)]
        case ast.Starred() if keys and isinstance(program.parents[parent], ast.List):
            return [Held(program.parents[parent], keys)]
        case ast.Subscript(holder, index) if keys and node is holder:
            return [Held(parent, keys)] if isinstance(index, ast.Slice) else _taken(parent, key_of(index), keys)
        case ast.Attribute(_, name) if keys:
            return _member(program, parent, name, keys)
        case ast.Call() if node is not parent.func:
            return _passed(program, parent, held)
        case ast.keyword(str()) if isinstance(call := program.parents[parent], ast.Call):
            return _passed(program, call, held)
    return None


def key_of(node: ast.AST) -> str | int:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str | int) else ITEM


def _taken(node: ast.AST, key: str | int, keys: Keys) -> list[Held]:
    is_read = not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
    may_match = key in (keys[0], ITEM) or (keys[0] == ITEM and not _is_named(key))
    return [Held(node, keys[1:])] if is_read and may_match else []


def _is_named(key: str | int) -> bool:
    return isinstance(key, str) and key != ITEM


def _member(program: Program, node: ast.Attribute, name: str, keys: Keys) -> list[Held] | None:
    call = program.parents[node]
    if not (isinstance(call, ast.Call) and call.func is node):
        return _taken(node, name, keys) if name == keys[0] else []
    if name in ("get", "pop"):
        return _taken(call, key_of(call.args[0]) if call.args else ITEM, keys)
    if name in ("copy", "model_dump", "to_dict"):
        return [Held(call, keys)]
    return [] if name in (*_ADDERS, "extend", "clear") else None


def _passed(program: Program, call: ast.Call, held: Held) -> list[Held] | None:
    node, keys = held
    name = last_name(call.func)
    if isinstance(call.func, ast.Attribute) and name in (*_ADDERS, "extend"):
        return _put_in(program, call.func.value, keys if name == "extend" else (ITEM, *keys))
    keyword = getattr(program.parents[node], "arg", None)
    position = next((at for at, argument in enumerate(call.args) if argument is node), 0)
    match program.callee_of(call):
        case ast.FunctionDef() | ast.AsyncFunctionDef() as function:
            names = [
                it.arg for it in (*function.args.posonlyargs, *function.args.args) if it.arg not in ("self", "cls")
            ]
            parameter = keyword or next(iter(names[position:]), "")
            is_named = parameter in (*names, *(it.arg for it in function.args.kwonlyargs))
            return [Held(read, keys) for read in _reads(program, parameter, function, function)] if is_named else None
        case ast.ClassDef() as record:
            field = keyword or next(iter(list(fields_of(record))[position:]), None)
            return [Held(call, (field, *keys))] if field in fields_of(record) else None
    if name in ("dict", "SimpleNamespace") and keyword:
        return [Held(call, (keyword, *keys))]
    if keys and name in ("next", "anext", "enumerate"):
        return [] if _is_named(keys[0]) else [Held(call, (ITEM, 1, *keys[1:]) if name == "enumerate" else keys[1:])]
    return [Held(call, keys)] if keys and name in _KEEPERS else None


def fields_of(record: ast.ClassDef) -> dict[str, ast.expr]:
    """The annotation of each field of a dataclass or a model."""
    return {last_name(it.target): it.annotation for it in record.body if isinstance(it, ast.AnnAssign)}


def stored(program: Program, target: ast.AST, keys: Keys) -> list[Held] | None:
    """The reads that get what is assigned to a target."""
    if isinstance(target, ast.Tuple | ast.List):
        if not keys:
            return None
        members = (it for at, it in enumerate(target.elts) if keys[0] in (at, ITEM))
        return [held for member in members for held in stored(program, member, keys[1:]) or ()]
    if isinstance(target, ast.Subscript):
        return _put_in(program, target.value, (key_of(target.slice), *keys))
    name = variable_name(target)
    return [Held(read, keys) for read in _reads(program, name, _home(program, name, target), target)] if name else None


def _put_in(program: Program, holder: ast.AST, keys: Keys) -> list[Held] | None:
    """A container that changes in place may be read anywhere in its variable's scope."""
    name = variable_name(holder)
    if name is None:
        return None
    scope = _home(program, name, holder)
    return [Held(read, keys) for read in _reads(program, name, scope, scope)]


def _home(program: Program, name: str, node: ast.AST) -> ast.AST:
    """The scope that a variable belongs to."""
    scopes = program.scopes(node)
    if name.startswith("self."):
        return next((scope for scope in scopes if isinstance(scope, ast.ClassDef)), scopes[0])
    return next((scope for scope in scopes if program.binds(scope, name)), scopes[-1])


def _reads(program: Program, name: str, scope: ast.AST, source: ast.AST) -> Iterator[ast.AST]:
    """The reads of a variable that what it was given at `source` may reach."""
    holder = program.parents[source] if source is not scope else scope
    if isinstance(holder, ast.comprehension):
        yield from (it for it in ast.walk(program.parents[holder]) if _is_read(it, name))
        return
    given_at = start_of(scope) if source is scope else end_of(getattr(holder, "value", None) or source)
    assignments = [program.parents[it] for it in program.writes(scope, name) if start_of(it) > given_at]
    resets = [it for it in assignments if isinstance(it, ast.Assign | ast.For) and source is not scope]
    for read in program.reads(scope, name):
        if name.startswith("self.") or program.scopes(read)[0] is not scope:
            if _home(program, name, read) is scope:
                yield read
        elif given_at <= start_of(read) and not any(_always_precedes(program, it, read) for it in resets):
            yield read


def _is_read(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)


def _always_precedes(program: Program, statement: ast.stmt, read: ast.AST) -> bool:
    holders = [child for _, child in program.ancestors(read)]
    if isinstance(statement, ast.For):
        return any(holder in statement.body for holder in holders)
    block = program.block_of(statement)
    return any(holder in block[block.index(statement) + 1 :] for holder in holders)
