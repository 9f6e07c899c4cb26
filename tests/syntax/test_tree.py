from pathlib import Path

import pytest

from migrator.syntax.guards import are_alternatives, is_known_set, is_ruled_out, is_script_only
from migrator.syntax.module import Module
from migrator.syntax.source import load_source


def module(text):
    return Module(load_source(Path("main.py"), text.encode()))


def marked(text):
    return module(text).names["HERE"][0].parent.positional[0]


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("a['k'].b(1, c=2)", '( a [ "k" ] ).b(\n1, c = (2),)', True),
        ("'ab'", "'a' \"b\"", True),
        ("f'a{b}c'", 'F"""a{b}c"""', True),
        ("f'a{b}'", "f'c{b}'", False),
        ("f'{b:>2}'", "f'{b:>3}'", False),
        ("1", "True", False),
        ("a[1:]", "a[:1]", False),
        ("f(a)", "f(*a)", False),
        ("a.b", "a.c", False),
    ],
)
def test_sameness_is_blind_to_spelling_only(one, other, is_same):
    first, second = (statement["value"] for statement in module(f"{one}\n{other}\n").root.children)

    assert first.is_same_as(second) is is_same


@pytest.mark.parametrize(
    ("text", "is_set"),
    [
        ("if m['a']:\n    HERE(m[\"a\"])", True),
        ("if not (x is None):\n    HERE(x)", True),
        ("if x != None and y:\n    HERE(x)", True),
        ("x is None or HERE(x)", True),
        ("if not(x) or y:\n    raise E\nHERE(x)", True),
        ("if x or y:\n    HERE(x)", False),
        ("if x is None:\n    HERE(x)", False),
        ("if x == y:\n    HERE(x)", False),
        ("x = f()\nif x:\n    x = f()\n    HERE(x)", False),
    ],
)
def test_a_test_shows_a_value_to_be_set(text, is_set):
    assert is_known_set(marked(text)) is is_set


def test_a_test_shows_an_attribute_to_be_set():
    reply = marked("if reply.tool_calls:\n    HERE(reply)")

    assert is_known_set(reply, "tool_calls")
    assert not is_known_set(reply, "content")


@pytest.mark.parametrize(
    ("test", "is_script"),
    [("'__main__' == __name__ and x", True), ("__name__ != '__main__'", False), ("x == '__main__'", False)],
)
def test_code_that_runs_only_as_a_script(test, is_script):
    assert is_script_only(marked(f"if {test}:\n    HERE(x)")) is is_script


@pytest.mark.parametrize(
    ("text", "is_out"),
    [
        ("if no and maybe:\n    HERE(x)", True),
        ("if no or maybe:\n    HERE(x)", False),
        ("if no or not yes:\n    HERE(x)", True),
        ("if maybe or yes:\n    raise E\nHERE(x)", True),
        ("if maybe and yes:\n    raise E\nHERE(x)", False),
        ("not maybe or HERE(x)", False),
    ],
)
def test_an_assumption_rules_code_out_only_if_it_decides_a_test(text, is_out):
    assert is_ruled_out(marked(text), lambda test: {"yes": True, "no": False}.get(test.text)) is is_out


@pytest.mark.parametrize(
    ("text", "are_opposite"),
    [
        ("if a:\n    x\nelif b:\n    x", True),
        ("x if a else x", True),
        ("if a:\n    x\nif b:\n    x", False),
        ("if x:\n    pass\nelse:\n    x", False),
    ],
)
def test_only_opposite_branches_are_alternatives(text, are_opposite):
    assert are_alternatives(*module(text).names["x"]) is are_opposite
