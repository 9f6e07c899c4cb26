"""Broken programs cannot be compared with themselves, so each one that `fix` mends whole must just work."""

import pytest

from migrator.verify.server import Reply, ToolCall
from tests import cases, harness

_MENDED = [
    case
    for case in cases.all_cases()
    if any(" RM5" in finding for finding in case.findings)
    and case.after
    and not case.options
    and not any(" RM5" in finding and "held" in finding for finding in case.findings)
]


@pytest.mark.parametrize("case", _MENDED, ids=str)
def test_the_server_takes_every_request(case, tmp_path):
    answer = Reply(text='{"name": "Oslo"}')
    script = [Reply(calls=[ToolCall("clock", "{}")]), answer] if "TOOLS" in case.before["main.py"] else [answer]
    harness.migrate(harness.planted(case, tmp_path), "fix", "--no-cache")

    crash, _, requests = harness.observed(tmp_path, script)

    assert crash is None
    assert requests
    assert not [request.refused for request in requests if request.refused]
