import json
import re

from migrator.model.results import Failure
from migrator.report.machine import as_github, as_json, as_sarif, job_summary
from tests import harness
from tests.report.findings import at, call, risk


def test_json(report_of, tmp_path):
    findings = [call(at("pkg/a.py", 2, 5, 3, end_line=4), at("b.py", 1, 1, 5))]
    document = json.loads(as_json(report_of({}, findings, failures=[Failure(tmp_path / "c.py", "Broken.")])))
    [finding] = document["findings"]
    place = {"path": "pkg/a.py", "line": 2, "column": 5, "end_line": 4, "end_column": 3}
    assert finding.items() >= (place | {"code": "RM101", "rule": "chat-call", "severity": "error"}).items()
    assert (finding["outcome"], finding["blocker"]["path"]) == ("held", "b.py")
    assert document["summary"]["calls"] == {"native": 0, "adapted": 0, "bridged": 0, "held": 1}
    assert document["summary"]["failures"] == [{"path": "c.py", "message": "Broken."}]


def test_an_annotation_stays_one_command(report_of):
    report = report_of({}, [call(at("a,b::c\n.py", 1, 2, 3), message="100%\n::error::forged")])
    assert as_github(report) == (
        "::error title=RM101 chat-call,file=a%2Cb%3A%3Ac%0A.py,line=1,endLine=1,col=2,endColumn=3"
        "::a,b::c%0A.py:1:2: 100%25%0A::error::forged%0A`migrate fix` resolves this (native). Moves it."
    )


def test_the_most_important_annotations_come_first(report_of, tmp_path):
    def error(line, code):
        return call(at("a.py", line, 1, 2))._replace(code=code, is_call=code == "RM101")

    codes = ["RM201", "RM101", "RM501", "RM501", "RM511"]
    findings = [risk(at("a.py", 1, 1, 2)), *(error(line, code) for line, code in enumerate(codes, 2))]
    report = report_of({}, findings, failures=[Failure(tmp_path / "z.py", "Broken.")])

    titles = re.findall(r"title=(\w+)", as_github(report))
    assert titles == ["migrate", "RM501", "RM511", "RM501", "RM101", "RM201", "RM301"]


def test_the_job_summary_gains_the_report_in_a_block_that_no_text_can_leave(tmp_path, monkeypatch):
    code = 'import openai\nopenai.responses.create(model="m", input="```` <b>", store=False, seed=1)\n'
    (tmp_path / "a.py").write_text(code)
    (summary := tmp_path / "summary").write_text("Earlier.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))

    harness.migrate(tmp_path, "check", "--no-cache", "--output-format", "github", exits=[1])

    text = harness.migrate(tmp_path, "check", "--no-cache").stdout
    assert "```` <b>" in text
    assert summary.read_text() == f"Earlier.\n## migrate\n\n```````text\n{text}```````\n"

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "missing/summary"))
    result = harness.migrate(tmp_path, "check", "--no-cache", "--output-format", "github", exits=[1])
    assert "The job summary was not written" in result.stderr


def test_a_report_too_large_for_the_job_summary_gives_its_counts(report_of):
    summary = job_summary(report_of({}, [call(at("a.py", 1, 1, 2), message="x" * 600_000)] * 2))
    assert "2  RM101" in summary
    assert len(summary) < 1000


def test_code_hosts_get_paths_from_the_top_of_the_repository(report_of, monkeypatch):
    report = report_of({".git/HEAD": "", "pkg/a b.py": ""}, [risk(at("pkg/a b.py", 1, 1, 2))])
    monkeypatch.chdir("pkg")
    assert "file=pkg/a b.py," in as_github(report)
    assert '"uri": "pkg/a%20b.py"' in as_sarif(report)


def test_sarif(report_of, tmp_path):
    findings = [call(at("a.ipynb", 2, 5, 9, cell=3), at("b.py", 7, 1, 5))]
    [run] = json.loads(as_sarif(report_of({}, findings, failures=[Failure(tmp_path / "c.py", "Broken.")])))["runs"]
    [result] = run["results"]
    assert result["ruleId"] in {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert result["message"]["text"].startswith("Cell 3, line 2: ")
    assert result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 7
    assert run["invocations"][0]["executionSuccessful"] is False
