import pytest

from migrator.model.results import Analysis
from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.report.model import Report
from tests.trees import plant


@pytest.fixture
def report_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def report_of(files, findings, **analysis):
        project = Project.find([plant(tmp_path, files)], Settings())
        return Report.of(Analysis(len(files), findings, **analysis), project)

    return report_of
