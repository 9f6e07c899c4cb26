import ast
import io
import tokenize

import pytest

from migrator.syntax.parse import ParseError, flat_tree, parse
from migrator.syntax.stack import deeply

EVERY_KIND = '''\
@decorate(1)  # a ( comment ] with "quotes
async def f(a, /, b: int = -1, *rest, c=lambda x: (x), **more) -> "T":
    """Doc # string."""
    global g
    from .. import (x as y,  # why
        z)
    async with (open(a) as p, (q), r as (s, t)):
        del p[1:2, ::3], q.r
    for i, *j in (yield):
        a -= -b - -c
    else:
        raise E from None
    try:
        assert not a is not b, f"{a!r:>{b}} # {{not}} {'a comment'}" "and" ' more'
    except* (A, B) as error:
        return [k async for k in await a if k if (n := k) for _ in ()], {**a, 1: 2}, {*b}
    finally:
        pass
    match (a):
        case [1, *_] | {"k": (v), **others} if v: ...
        case P(x=None) as whole: ...
        case _: ...
    if a: b; c
    elif (b) if c else ~d: print(x for x in y)
class C((B), metaclass=M): x: int
'''


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_offsets_and_comments_agree_with_python(newline):
    text = EVERY_KIND.replace("\n", newline)
    nodes = list(parse(text).walk())

    assert all(text[node.start : node.end] == node.text for node in nodes if node.kind in ("Name", "SimpleString"))
    for kind, theirs in {"Call": ast.Call, "Dict": ast.Dict, "UnaryOperation": ast.UnaryOp, "IfExp": ast.IfExp}.items():
        found = (node for node in ast.walk(ast.parse(EVERY_KIND)) if isinstance(node, theirs))
        expected = sorted(ast.get_source_segment(EVERY_KIND, node) for node in found)
        assert sorted(text[node.start : node.end] for node in nodes if node.kind == kind) == expected
    tokens = tokenize.generate_tokens(io.StringIO(EVERY_KIND).readline)
    assert [text[slice(*span)] for span in flat_tree(text)[1]] == [
        t.string for t in tokens if t.type == tokenize.COMMENT
    ]


def test_syntax_newer_than_this_python():
    text = 'type Pair[T] = tuple[T, T]\ndef f[T: int, *U](x): return f"{x["key"]}", t"{x}"\n'

    assert [text[n.start : n.end] for n in parse(text).walk() if n.kind == "Subscript"] == ["tuple[T, T]", 'x["key"]']


def test_parentheses_are_outside_a_node_and_within_its_bounds():
    value = parse("x = ((a.b))\n")["body"]["value"]

    assert (value.lo, value.start, value.end, value.hi) == (4, 6, 9, 11)


def test_an_error_has_its_place():
    with pytest.raises(ParseError) as raised:
        parse("x = 1\n\nprint 'old'\n")

    assert raised.value.line == 3


def test_what_only_a_stand_in_gets_past_libcst_keeps_its_places_and_values():
    literals = "'a'\n" * 3001 + "'b'"
    text = f"\fif x:\n\f    y = ({literals}.upper())  # one\n\f    if z:\n \f        t'c' t'd'\n    '''\n\f'''\n"

    first, inner, last = parse(text)["body"].all("body")

    joined, templates = first["value"]["func"]["value"], inner["body"]["value"]
    assert deeply(lambda: joined.constant) == "a" * 3001 + "b"
    assert text[joined.lo : joined.hi] == literals
    assert (templates.kind, text[templates.lo : templates.hi]) == ("ConcatenatedString", "t'c' t'd'")
    assert last["value"].constant == "\n\f"
    assert [text[slice(*span)] for span in flat_tree(text)[1]] == ["# one"]
