"""Whatever a rule writes, the engine keeps the program's calls and other side effects."""

import pytest

from migrator.edit.build import replace
from migrator.edit.model import Removal
from migrator.rule import Example, Rewrite, Rule, Shape, registry
from tests import harness
from tests.trees import plant

CALL = 'client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])'
NOTED = f"def noted(value):\n    print('seen')\n    return value\nresult = {CALL}\n"
EDITS = {
    "constant": lambda read: read.becomes("None"),
    "statement": lambda read: Removal(read.node.statement),
    "argument": lambda read: replace(read.base, read.base.positional[0]),
}


def fixed(folder, monkeypatch, edit, code):
    """The call's finding and the code after `fix`, with one more rule that edits the read."""
    rule = Rule("RM399", "careless", "", "", Example(""))
    hook = rule, lambda read: iter([Rewrite(read.node, "", [EDITS[edit](read)])])
    monkeypatch.setitem(registry._hooks(), ("read", Shape.COMPLETION, "system_fingerprint"), [hook])
    rules = [*registry.all_rules(), rule]
    monkeypatch.setattr(registry, "all_rules", lambda: rules)
    plant(folder, {"main.py": Example.PREAMBLE + code})
    (finding,) = [finding for finding in harness.check(folder) if finding["is_call"]]
    harness.migrate(folder, "fix", "--no-cache")
    return finding, (folder / "main.py").read_text()


@pytest.mark.parametrize(
    ("edit", "code", "lost"),
    [
        ("constant", f"print({CALL}.system_fingerprint)\n", "client.chat.completions.create("),
        ("constant", f"print((result := {CALL}).system_fingerprint)\n", "(result := "),
        ("constant", f"{NOTED}print(noted(result).system_fingerprint)\n", "noted(result)"),
        ("argument", f"{NOTED}print(noted(result).system_fingerprint)\n", "noted(result)"),
        ("statement", f"{NOTED}print(result.system_fingerprint)\n", "print("),
    ],
)
def test_an_edit_that_drops_an_effect_holds_the_call(edit, code, lost, tmp_path, monkeypatch):
    finding, after = fixed(tmp_path, monkeypatch, edit, code)

    assert finding["blocker"]["code"] == "RM399"
    assert f"would drop `{lost}" in finding["blocker"]["reason"]
    assert after == Example.PREAMBLE + code


def test_an_edit_may_drop_a_plain_read(tmp_path, monkeypatch):
    finding, after = fixed(tmp_path, monkeypatch, "constant", f"result = {CALL}\nprint(result.system_fingerprint)\n")

    assert finding["blocker"] is None
    assert "client.responses.create(" in after
    assert "print(None)" in after
