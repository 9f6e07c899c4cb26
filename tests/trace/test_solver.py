"""Every question ends, and one that would take too much work has no answer rather than half of one."""

from itertools import permutations

import pytest

from migrator.calls.sdk import SDK
from migrator.calls.sites import sites_in
from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.project.workspace import Workspace
from migrator.trace import solver
from migrator.trace.classes import lineage
from migrator.trace.tracer import Tracer
from migrator.trace.values import TOO_WIDE, How, too_wide
from tests.harness import migrate
from tests.trees import plant

CHAIN = "v0 = 1\n" + "".join(f"v{number + 1} = v{number}\n" for number in range(60))


def traced(folder, text):
    plant(folder, {"main.py": text})
    workspace = Workspace(Project.find([folder], Settings()))
    module = workspace.module(folder / "main.py")
    return workspace, module, [node.parent.positional[0] for node in module.names["HERE"]]


def test_the_order_of_questions_does_not_decide_which_are_too_wide(tmp_path, monkeypatch):
    monkeypatch.setattr(solver, "MOST_QUESTIONS", 100)
    workspace, _, marked = traced(tmp_path, CHAIN + "HERE(v5)\nHERE(v12)\nHERE(v22)\nHERE(v60)\nHERE(v60 or 2)\n")
    one = workspace.module(tmp_path / "main.py").root.children[0]["value"]
    expected = {node: [one] if number < 2 else [too_wide(node)] for number, node in enumerate(marked)}

    for order in permutations(marked):
        tracer = Tracer(workspace, SDK)
        assert {node: tracer.origins(node) for node in order} == expected


def test_a_cycle_that_was_left_unfinished_is_worked_out_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(solver, "MOST_QUESTIONS", 100)
    cycle = "a = 2\nwhile c:\n    b = a\n    a = b if d else 3\nHERE(b if e else v60)\nHERE(b)\nHERE(a)\n"
    workspace, _, (wide, *narrow) = traced(tmp_path, CHAIN + cycle)
    tracer = Tracer(workspace, SDK)

    assert tracer.origins(wide) == [too_wide(wide)]
    assert [set(tracer.constants(node)) for node in narrow] == [{2, 3}, {2, 3}]


def test_a_value_that_goes_too_far_is_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(solver, "MOST_QUESTIONS", 100)
    workspace, module, _ = traced(tmp_path, CHAIN)

    uses = Tracer(workspace, SDK).uses(module.root.children[0]["value"])

    assert [(use.how, use.why) for use in uses] == [(How.LOST, TOO_WIDE)]


def test_a_class_keeps_the_ancestors_that_are_within_reach(tmp_path, monkeypatch):
    monkeypatch.setattr(solver, "MOST_QUESTIONS", 100)
    workspace, module, _ = traced(tmp_path, CHAIN + "class A(v60): ...\nclass B(A): ...\n")

    assert lineage(Tracer(workspace, SDK), module.classes[1]) == module.classes[::-1]


def test_answers_that_never_stop_growing_are_given_up(monkeypatch):
    monkeypatch.setattr(solver, "MOST_FACTS", 1000)
    worklist = solver.Solver()

    def numbers():
        return [0, *(number + 1 for number in worklist.ask((numbers,)))]

    with pytest.raises(solver.TooWideError):
        worklist.ask((numbers,))


def test_a_function_that_returns_itself_has_few_callers(tmp_path):
    workspace, module, _ = traced(tmp_path, "import lib\ndef again():\n    return again\nlib.register(again)\n")

    callers = Tracer(workspace, SDK).callers(module.root.children[1])

    assert 0 < len(callers) < 5
    assert all(TOO_WIDE not in caller.why for caller in callers)


@pytest.mark.parametrize("command", ["check", "fix"])
def test_a_client_beyond_reach_cannot_be_vouched_for(tmp_path, monkeypatch, command):
    monkeypatch.setattr(solver, "MOST_QUESTIONS", 100)
    call = 'v60.chat.completions.create(model="gpt-5.5", messages=[])\n'
    text = "import openai\n" + CHAIN.replace("v0 = 1", 'v0 = openai.OpenAI(base_url="https://api.deepseek.com")') + call

    result = migrate(plant(tmp_path, {"main.py": text}), command, "--no-cache", "--assume-responses")

    assert TOO_WIDE in result.output
    assert (tmp_path / "main.py").read_text() == text


def test_a_type_named_like_the_old_class_starts_no_trace(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(Tracer, "origins", lambda tracer, node: asked.append(node) or [])
    text = "from openai.types import chat\ndef f(db) -> chat.ChatCompletion:\n    return db.create()\n"
    workspace, module, _ = traced(tmp_path, text)

    assert sites_in(Tracer(workspace, SDK), module) == []
    assert asked == []


def test_an_answer_that_needs_too_much_source_is_given_up_before_that_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(solver, "MOST_PAGES", 3)
    plant(tmp_path, {"a.py": "A = 1\n", "b.py": "from c import B\n", "c.py": "B = 2\n", "d.py": "D = 3\n"})
    plant(tmp_path, {"long.py": "L = 4\n" + "# Filler.\n" * 5000})
    imports = "from a import A\nfrom b import B\nfrom d import D\nfrom long import L\n"
    workspace, _, marked = traced(tmp_path, imports + "HERE(A)\nHERE(A if c else B)\nHERE(A or B or D)\nHERE(L)\n")

    for order in permutations(marked):
        tracer = Tracer(workspace, SDK)
        is_too_wide = {node: tracer.origins(node) == [too_wide(node)] for node in order}
        assert [is_too_wide[node] for node in marked] == [False, False, True, True]
    assert tmp_path / "long.py" not in workspace._modules
