"""`--drop` removes a keyword only if working its value out does nothing else."""

import pytest

from tests.harness import check
from tests.trees import plant

COUNTER = "class Box:\n    def {}:\n        print('read')\n        return 1\nbox = Box()"
KEPT = {
    "a defaultdict": ("seeds = collections.defaultdict(int)", "seeds['a']"),
    "a subclass of one": ("class Seeds(collections.defaultdict): ...\nseeds = Seeds(int)", "seeds['a']"),
    "an item hook": (COUNTER.format("__getitem__(self, key)"), "box['a']"),
    "an attribute hook": (COUNTER.format("__getattr__(self, key)"), "box.seed"),
    "a conversion hook": (COUNTER.format("__int__(self)"), "int(box)"),
    "an operator": (COUNTER.format("__add__(self, other)"), "box + 1"),
    "a property, by getattr": (
        COUNTER.format("seed(self)").replace("def", "@property\n    def"),
        "getattr(box, 'seed')",
    ),
    "an iterator": ("numbers = iter([1, 2])", "max(numbers)"),
    "a generator": ("def count():\n    yield 1\nnumbers = count()", "max(numbers)"),
    "a request": ("import httpx\nsession = httpx.Client()", "len(session.get('/seed').text)"),
    "a call": ("import random", "random.randint(1, 9)"),
}
DROPPED = {
    "a dict": ("seeds = {'a': 1}", "seeds['a']"),
    "a defaultdict's get": ("seeds = collections.defaultdict(int)", "seeds.get('a', 1)"),
    "a field": ("class Box:\n    seed = 1\n    def __str__(self):\n        print()\nbox = Box()", "box.seed"),
    "a list": ("numbers = [1, 2]", "max(numbers)"),
    "a settings file": ("import configparser\nfile = configparser.ConfigParser()", "file.getint('a', 'b')"),
}


def is_held(folder, setup, call):
    text = (
        f"import collections\nfrom openai import OpenAI\ncreate = OpenAI().chat.completions.create\n{setup}\n{call}\n"
    )
    findings = check(plant(folder, {"main.py": text}), "--drop", "seed")
    (outcome,) = [finding["outcome"] for finding in findings if finding["code"] == "RM101"]
    return outcome == "held"


@pytest.mark.parametrize("name", [*KEPT, *DROPPED])
def test_a_value(tmp_path, name):
    setup, value = (KEPT | DROPPED)[name]

    assert is_held(tmp_path, setup, f"create(model='gpt-5.5', messages=[], seed={value})") is (name in KEPT)


@pytest.mark.parametrize(("error", "is_kept"), [("KeyError", True), ("OSError", False)])
def test_a_lookup_whose_failure_is_handled(tmp_path, error, is_kept):
    call = f"try:\n    create(model='gpt-5.5', messages=[], seed=seeds[input.key])\nexcept {error}:\n    pass"

    assert is_held(tmp_path, "seeds = {'a': 1}", call) is is_kept


@pytest.mark.parametrize(("step", "is_kept"), [("print()", True), ("pass", False)])
def test_the_dict_that_a_store_goes_into(tmp_path, step, is_kept):
    setup = f"options = {{}}\ndef found():\n    {step}\n    return options\nfound()['seed'] = 1"

    assert is_held(tmp_path, setup, "create(model='gpt-5.5', messages=[], **options)") is is_kept
