from migrator.verify.compare import Difference
from migrator.verify.evidence import Call, Evidence, Line, Verdict
from migrator.verify.render import as_markdown


def test_the_report():
    call = Call(Line("app.py", 4, "reply = ask("))
    call.ran("text")
    for scenario in ("refusal", "cut off"):
        call.differs(scenario, Difference("store", False, True), new_line=Line("app.py", 5, "reply = asked("))
    evidence = Evidence("command", "Ran it.", [call, Call(Line("app.py", 9), skipped=Verdict.NOT_REACHED)])
    assert as_markdown(evidence).splitlines() == [
        "## migrate verify: differences in 1 call, 1 not reached",
        "",
        "Ran it.",
        "",
        "| call       | result      | scenarios                               |",
        "| ---------- | ----------- | --------------------------------------- |",
        "| `app.py:4` | **differs** | 1 passed; **differs**: refusal, cut off |",
        "| `app.py:9` | not reached | -                                       |",
        "",
        "Scenarios: text, refusal, cut off.",
        "",
        "### Differences",
        "",
        "`app.py:4`: `store` (refusal, cut off)",
        "- before: `false`",
        "- after: `true`",
        "- source, `app.py:4`: `reply = ask(`",
        "- migrated source, `app.py:5`: `reply = asked(`",
    ]


def test_the_users_text_stays_text():
    call = Call(Line("a|b.py", 1, "x = '`<b>`\x1b[2J'"))
    call.differs("text", Difference("stdout", "a" * 5000 + "old", "a" * 5000 + "new"))
    call.remark("<img> @someone")
    report = as_markdown(Evidence("command", "Ran it.", [call]))
    assert "| `a\\|b.py:1` |" in report
    assert "`` x = '`<b>`\\x1b[2J' ``" in report
    assert "\\<img> \\@someone" in report
    assert 'aanew"' in report
    assert len(report) < 1000
