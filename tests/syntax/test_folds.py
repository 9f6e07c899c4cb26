"""A tree that is parsed as far as it is looked at gives the same answers as one that is parsed at once."""

from pathlib import Path

import pytest

from migrator.syntax import folds
from migrator.syntax.module import Module
from migrator.syntax.parse import flat_tree
from migrator.syntax.source import load_source

PROGRAM = '''\
import os
LIMIT = 1


@retry(
    times=LIMIT,
)
async def ask(
    question,
) -> str:  # a comment
    """def hidden():
class Hidden: ("""
    from json import dumps as show
    total = 1 + \\
2
# at the margin
    return f"{question.strip()} ({LIMIT}" + (question.
        title)
    # after the end


class Bot(Base):
    LIMIT = 2

    def send(self, limit=LIMIT):
        class Inner: pass
        return LIMIT, os.sep

    def reset(self):
        global LIMIT, made_here
        LIMIT = made_here = 3

def pair(self):
    return self, 1,

if os.name:
    def inner(): return (yield LIMIT)
'''
SAVED = {
    "plain": PROGRAM,
    "windows": PROGRAM.replace("\n", "\r\n"),
    "old mac": PROGRAM.replace("\n", "\r"),
    "tabs": PROGRAM.replace("    ", "\t"),
    "nested quotes": PROGRAM.replace("{question.strip()}", '{question["#"].strip()}'),
    "a ligature": PROGRAM.replace("os.sep", "os.\ufb01le"),
}


@pytest.fixture(autouse=True)
def folds_short_definitions(monkeypatch):
    monkeypatch.setattr(folds, "SHORTEST_FOLD", 10)


def module(text, *, may_fold, parse=flat_tree):
    return Module(load_source(Path("main.py"), text.encode()), parse, may_fold=may_fold)


def places(nodes):
    return [(node.kind, node.role, node.text, node.mark, node.lo, node.hi, node.parent.start) for node in nodes]


LOOKUPS = {
    "nodes": lambda it: it.nodes,
    "a name": lambda it: it.names["LIMIT"],
    "an attribute in a hole": lambda it: it.attributes["strip"],
    "an attribute on the next line": lambda it: it.attributes["title"],
    "an attribute of an import": lambda it: it.attributes["sep"] + it.attributes["file"],
    "imports": lambda it: it.imports,
    "an import": lambda it: it.imports_with("dumps"),
    "classes": lambda it: it.classes,
    "exits": lambda it: it.exits(it.global_variable("inner").definitions[0]),
    "definitions": lambda it: it.global_variable("LIMIT").definitions + it.global_variable("made_here").definitions,
    "reads of a global": lambda it: it.global_variable("LIMIT").reads,
    "reads in a class": lambda it: it.member(it.global_variable("Bot").definitions[0], "LIMIT").reads,
    "a pattern": lambda it: [node for node in it.nodes_near("pass") if node.kind == "Pass"],
}


@pytest.mark.parametrize("lookup", LOOKUPS.values(), ids=LOOKUPS)
def test_a_lookup_finds_the_same(lookup):
    for text in SAVED.values():
        expected = places(lookup(module(text, may_fold=False)))
        assert expected
        assert places(lookup(module(text, may_fold=True))) == expected


def test_comments_are_the_same():
    assert module(PROGRAM, may_fold=True).comments == module(PROGRAM, may_fold=False).comments


def test_a_lookup_parses_only_the_definitions_with_its_word():
    parsed = []
    folded = module(PROGRAM, may_fold=True, parse=lambda text: parsed.append(text) or flat_tree(text))
    assert len(folded.attributes["sep"]) == 1
    assert not any(word in text for text in parsed for word in ("question", "made_here", "yield"))
