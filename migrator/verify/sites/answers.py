"""An answer that lets a program go on: the number, label or JSON that its code looks for."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from ..scenarios import ANSWER, COMMENTARY, Expected
from ..server import Reply
from .calls import last_name
from .flow import ITEM, Held, ends, fields_of, key_of, stored
from .program import Program
from .uses import Uses

NUMBER = 7
_NUMBERS = {"int", "float", "Decimal", "round", "sum", "isdigit", "isnumeric", "isdecimal"}
_PARSERS = {"loads", "literal_eval", "eval", "safe_load"}
_MODEL_PARSERS = {"model_validate_json", "model_validate", "parse_raw", "parse_obj"}
_SEARCHES = {"search", "match", "fullmatch", "findall", "finditer"}
_CUTS = {"split", "rsplit", "splitlines", "partition", "rpartition"}
_OF_TYPE = {"int": NUMBER, "float": NUMBER, "bool": True, "dict": {}, "Dict": {}, "list": [], "List": []}
# Turns the usual parts of a regular expression into text that they match.
_PATTERN_PARTS = (
    (r"\(\?[a-z]+\)|\(\?(?:P<\w+>|:)|\|[^()]*|\\b|(?<![\\\[])[\^$]", ""),
    (r"(?:\\d|\[\\d[^\]]*\]|\[\d-\d[^\]]*\])(?:[+*]|\{[\d,]+\})?", "1"),
    (r"(?:\\[wS]|(?<!\\)\.|(?<!\\)\[[^\]]+\])[+*]\??", "sample"),
    (r"\\s[+*]?", " "),
    (r"(?<!\\)[()?+*]", ""),
    (r"\\n", "\n"),
    (r"\\(.)", r"\1"),
)
_MOST_DEPTH = 6


def expected_by(program: Program, uses: Uses) -> Expected:
    if not uses.inspected:
        return Expected()
    answer = next(filter(None, (_answer(program, text, 0) for text in uses.inspected)), None)
    # Commentary that spoils a search holds a number, a line of its own, and what is searched for.
    sought = next(filter(None, (_sought(program, text) for text in uses.inspected)), None)
    commentary = f"{COMMENTARY} step 2 of 3{f', {sought}' if sought else ''}\n"
    return Expected(Reply(text=answer) if answer else None, commentary, ANSWER if answer == sought else None)


def _answer(program: Program, text: ast.AST, depth: int) -> str | None:
    parent = program.parents[text]
    name = last_name(parent.func if isinstance(parent, ast.Call) else parent)
    if name in _NUMBERS:
        return str(NUMBER)
    if isinstance(parent, ast.Call) and name in _PARSERS:
        shape = _shape(program, [Held(parent)], 0)
        return json.dumps({"answer": "sample"} if shape is None else shape)
    if isinstance(parent, ast.Call) and name in _MODEL_PARSERS:
        return json.dumps(_instance(program, getattr(parent.func, "value", parent), 0))
    if isinstance(parent, ast.Call) and name in _SEARCHES:
        return _matching(program, parent)
    if name in _CUTS and depth < _MOST_DEPTH and isinstance(call := program.parents[parent], ast.Call):
        pieces = (_answer(program, end.node, depth + 1) for end in ends(program, Held(call, (ITEM,))))
        piece = next(filter(None, pieces), None)
        separator = _first_text(program, call.args[0]) if call.args else None
        return (separator or "\n").join([piece or "sample"] * 2) if separator else piece
    return _label(program, text)


def _label(program: Program, text: ast.AST) -> str | None:
    parent = program.parents[text]
    candidates: list[ast.AST] = []
    match parent:
        case ast.Compare(left, _, right):
            candidates = [left, *right]
        case ast.Match(_, cases):
            candidates = [node for case in cases for node in ast.walk(case.pattern)]
        case ast.Attribute(_, "startswith" | "endswith") if isinstance(call := program.parents[parent], ast.Call):
            candidates = [*call.args]
        case ast.Subscript(table) | ast.Call(ast.Attribute(table, "get" | "index")):
            candidates = [table]
        case ast.Call(ast.Name(name)):  # an enumeration
            classes = (it for it in program.definitions(name) if isinstance(it, ast.ClassDef))
            candidates = [it.value for found in classes for it in found.body if isinstance(it, ast.Assign)]
    return next(filter(None, (_first_text(program, it) for it in candidates if it is not text)), None)


def _sought(program: Program, text: ast.AST) -> str | None:
    """What `in` looks for anywhere in the text."""
    match program.parents[text]:
        case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if right is text:
            return _first_text(program, left)
    return None


def _first_text(program: Program, node: ast.AST | None, depth: int = 0) -> str | None:
    """A string, the first in a collection, or the one that a variable or `re.compile` is given."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.List([first, *_]) | ast.Tuple([first, *_]) | ast.Set([first, *_]) | ast.Call(_, [first, *_]):
            return _first_text(program, first, depth)
        case ast.Dict([key, *_]):
            return _first_text(program, key, depth)
        case ast.Name(name) if depth < _MOST_DEPTH:
            loops = (it for holder, _ in program.ancestors(node) for it in getattr(holder, "generators", ()))
            holders: list[ast.AST] = [loop for loop in loops if last_name(loop.target) == name]
            holders += [program.parents[it] for scope in program.scopes(node) for it in program.writes(scope, name)]
            given = (getattr(holder, "iter", None) or getattr(holder, "value", None) for holder in holders)
            return _first_text(program, next(given, None), depth + 1)
    return None


def _matching(program: Program, search: ast.Call) -> str | None:
    source = search.args[0] if len(search.args) > 1 else getattr(search.func, "value", None)
    text = pattern = _first_text(program, source) or ""
    for part, example in _PATTERN_PARTS:
        text = re.sub(part, example, text)
    with suppress(re.error):
        return text if re.search(pattern, text) else None
    return None


def _shape(program: Program, starts: list[Held], depth: int) -> Any:
    """A JSON value that has what the code takes from it. None if the code shows nothing."""
    members: dict[str | int, list[Held]] = {}
    scalar: Any = None
    for node, keys in (end for start in starts if depth < _MOST_DEPTH for end in ends(program, start)):
        parent = program.parents[node]
        outer = program.parents.get(parent)
        match parent:
            case _ if keys:
                continue
            case ast.Subscript(holder, index) if holder is node and not isinstance(index, ast.Slice):
                members.setdefault(key_of(index), []).append(Held(parent))
            case ast.Attribute(_, "get") if isinstance(outer, ast.Call) and outer.args:
                members.setdefault(key_of(outer.args[0]), []).append(Held(outer))
            case ast.For(target) | ast.comprehension(target) if parent.iter is node:
                members.setdefault(ITEM, []).extend(stored(program, target, ()) or ())
            case ast.keyword(None) if isinstance(outer, ast.Call):
                scalar = _instance(program, outer.func, depth)
            case ast.Call(ast.Attribute(model, method)) if method in _MODEL_PARSERS:
                scalar = _instance(program, model, depth)
            case ast.BinOp(_, ast.Sub() | ast.Mult() | ast.Div()) | ast.Compare(_, _, [ast.Constant(int() | float())]):
                scalar = NUMBER
            case ast.Call(function) if last_name(function) in _NUMBERS:
                scalar = NUMBER
            case _:
                scalar = scalar or _label(program, node)
    values = {key: _shape(program, held, depth + 1) or "sample" for key, held in members.items()}
    named = {key: value for key, value in values.items() if isinstance(key, str) and key != ITEM}
    return named or list(values.values()) or scalar


def _instance(program: Program, annotation: ast.AST, depth: int) -> Any:
    """A JSON value of an annotated type."""
    match annotation:
        case ast.Constant(value):
            return value
        case ast.BinOp(first) | ast.Tuple([first, *_]):
            return _instance(program, first, depth)
        case ast.Subscript(outer, inner) if last_name(outer) not in ("dict", "Dict"):
            member = _instance(program, inner, depth)
            return [member] if last_name(outer).lower() in ("list", "set", "sequence") else member
    name = last_name(getattr(annotation, "value", annotation))
    for model in program.definitions(name):
        if isinstance(model, ast.ClassDef) and depth < _MOST_DEPTH:
            return {field: _instance(program, kind, depth + 1) for field, kind in fields_of(model).items()}
    return _OF_TYPE.get(name, "sample")
