import pytest

from migrator.model.options import Option
from migrator.model.results import Change, Failure
from migrator.report.text import print_report
from tests.report.findings import at, call, risk
from tests.trees import notebook


@pytest.fixture
def shown(capsys):
    def shown(report, statistics=False):
        print_report(report, statistics=statistics, err=False)
        return capsys.readouterr().out

    return shown


def test_a_held_call_shows_its_blocker_in_the_other_file(report_of, shown):
    files = {"a.py": "key = 'secret'\nr = create(\n\t**options)\n", "b.py": "options = {'日本': 1, 'seed': 1}\n"}
    report = report_of(files, [call(at("a.py", 2, 5, 12, end_line=3), at("b.py", 1, 21, 27))], notes=["Mind this."])
    assert shown(report).splitlines() == [
        "error[RM101 chat-call]: A Chat call.",
        " --> a.py:2:5",
        "  |",
        "2 | r = create(",
        "  |     ^^^^^^^",
        "3 |     **options)",
        "  = held: `seed` has no equivalent. [RM102]",
        " --> b.py:1:21",
        "  |",
        "1 | options = {'日本': 1, 'seed': 1}",
        "  |                       ------",
        "  = help: Pass --drop seed.",
        "",
        "Checked 2 files. Found 1 error; `migrate fix` resolves none.",
        "1 Chat Completions call: 1 held.",
        "",
        "What holds the most calls:",
        "    1  RM102  `seed` has no equivalent.",
        "              at b.py:1:21",
        "              Pass --drop seed.",
        "",
        "note: Mind this.",
    ]


def test_nothing_found_counts_the_files(report_of, shown):
    assert shown(report_of({"a.py": "", "b.py": ""}, [])) == "Nothing found in 2 files.\n"


def test_blockers_are_ranked_and_rules_counted(report_of, shown):
    places = [at("a.py", line, 1, 2) for line in range(1, 6)]
    held = [call(place, place, reason) for place, reason in zip(places, ["Rare.", "Common.", "Common."], strict=False)]
    text = shown(report_of({"a.py": "x\n" * 5}, [*held, call(places[3]), risk(places[4])]), statistics=True)
    assert text.startswith("    4  RM101  chat-call  1 fixable\n    1  RM301  risk\n")
    assert "4 Chat Completions calls: 1 native, 3 held." in text
    assert text.index("2  RM102  Common.") < text.index("1  RM102  Rare.")


def test_a_users_text_cannot_drive_the_terminal(report_of, shown):
    hostile = "\x1b]0;x\x07\u202e"
    place = at(f"{hostile}.py", 1, 1, 2)
    report = report_of({f"{hostile}.py": f"x # {hostile}"}, [call(place, place, hostile, hostile)], notes=[hostile])
    assert shown(report).replace("\n", "").isprintable()


def test_a_huge_line_is_cut_around_the_finding(report_of, shown):
    report = report_of({"a.py": "a" * 5000 + "HERE" + "b" * 5000}, [risk(at("a.py", 1, 5001, 5005))])
    line, underline = shown(report).splitlines()[3:5]
    assert len(line) < 160
    assert line.index("HERE") == underline.index("^^^^")


def test_a_notebooks_finding_is_shown_in_its_cell(report_of, shown):
    text = shown(report_of({"a.ipynb": notebook("a", "%%time\nb = 1")}, [risk(at("a.ipynb", 2, 1, 2, cell=3))]))
    assert "a.ipynb:cell 3:2:1" in text
    assert "2 | b = 1" in text


def test_what_outlasts_a_fix_is_shown_where_it_now_is(report_of, shown, tmp_path):
    before, after = b"old()\nf(old, held)\n", b"import x\nnew(\n)\nf(newer, held)\n"
    report = report_of({"a.py": before}, [call(at("a.py", 1, 1, 6)), risk(at("a.py", 2, 8, 12))])
    report.apply([Change(tmp_path / "a.py", before, after)], written=True)
    text = shown(report)
    assert "a.py:4:10\n  |\n4 | f(newer, held)\n  |          ^^^^\n" in text
    assert "Changed a.py" in text
    assert "Fixed 1 finding, changing 1 file and leaving 1 warning." in text


def test_exit_codes(report_of, tmp_path):
    place = at("a.py", 1, 1, 2)
    reports = [report_of({}, findings) for findings in ([], [risk(place)], [call(place)])]
    reports.append(report_of({}, [call(place)], failures=[Failure(tmp_path / "a.py", "Broken.")]))
    assert [report.exit_code(strict=False) for report in reports] == [0, 0, 1, 2]
    assert [report.exit_code(strict=True) for report in reports] == [0, 1, 1, 2]


@pytest.mark.parametrize(("option", "named"), [(Option.BRIDGE, 2), (None, 5)])
def test_many_reasons_are_counted_only_where_one_option_lifts_them(report_of, shown, option, named):
    held = call(at("a.py", 1, 1, 2), at("a.py", 1, 1, 2))
    further = [held.blocker._replace(reason=f"Reason {number}.", option=option) for number in range(5)]

    text = shown(report_of({"a.py": "f()\n"}, [held._replace(blockers=(held.blocker, *further))]))

    assert text.count("also held: Reason") == named
    assert ("For 3 more reasons" in text) == (named < 5)
