import pytest

from migrator.report.baseline import Baseline
from migrator.syntax.source import SourceError
from tests.report.findings import at, call

RECORDED = ["create('one')", "create('two')"]


def calls_in(report_of, lines, name="a.py"):
    places = [at(name, n, line.index("create") + 1, len(line) + 1) for n, line in enumerate(lines, 1) if "(" in line]
    return report_of({name: "\n".join(lines)}, list(map(call, places)))


@pytest.fixture
def baseline(report_of, tmp_path):
    recording = Baseline(tmp_path / "baseline.json")
    recording.record(calls_in(report_of, RECORDED), lambda path: True)
    recording.path.write_bytes(recording.encode())
    return Baseline.load(recording.path)


@pytest.mark.parametrize(
    ("lines", "new"),
    [
        (["", "", "  create('two')", "", 'create( "one", )'], []),
        (["create('a better prompt')", "create('two')"], []),
        (["create('three')", *RECORDED], [1]),
        ([*RECORDED, "create('one')"], [3]),
        (["create('one')", "create_other('two')"], [2]),
    ],
)
def test_only_new_findings_remain(report_of, baseline, lines, new):
    report = calls_in(report_of, lines)
    total = len(report.findings)
    baseline.filter(report)
    assert [finding.place.line for finding in report.findings] == new
    assert report.in_baseline == total - len(new)


def test_the_same_code_in_another_file_is_new(report_of, baseline):
    report = calls_in(report_of, RECORDED, "b.py")
    baseline.filter(report)
    assert len(report.findings) == 2


def test_recording_some_paths_keeps_the_others(report_of, baseline):
    baseline.record(calls_in(report_of, RECORDED[:1], "b.py"), lambda path: path.name == "b.py")
    assert [entry.path for entry in baseline.entries] == ["a.py", "a.py", "b.py"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"version": 2}', "format 2"), ("<<<<<<<", "not valid JSON"), ("[]", "not a baseline")],
)
def test_a_bad_baseline_names_the_cause(tmp_path, content, cause):
    (tmp_path / "baseline.json").write_text(content)
    with pytest.raises(SourceError, match=cause):
        Baseline.load(tmp_path / "baseline.json")
