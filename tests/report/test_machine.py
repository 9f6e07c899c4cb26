import json

from migrator.model.results import Failure
from migrator.report.machine import as_github, as_json, as_sarif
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
