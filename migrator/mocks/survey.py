"""All that a project's tests put in the place of its calls, found once and looked up by call."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from migrator.api.request import Request, Requests
from migrator.index.tree import Node
from migrator.mocks.coverage import Coverage
from migrator.mocks.seams import Seam, seams_near
from migrator.mocks.wire import interceptions


@dataclass(frozen=True)
class Mock:
    seam: Seam
    calls: list[Request]
    replaces_the_client: bool


@dataclass
class Survey:
    mocks: dict[Request, list[Mock]] = field(default_factory=lambda: defaultdict(list))
    intercepted: dict[Request, tuple[Node, str]] = field(default_factory=dict)


def survey_for(request: Request) -> Survey:
    return request.requests.remember(_survey, request.node)


def _survey(requests: Requests, near: Node) -> Survey:
    survey, coverage = Survey(), Coverage(requests)
    for seam in seams_near(requests, near):
        mock = Mock(seam, coverage.covered_by(seam), coverage.replaces_the_client(seam))
        for call in mock.calls:
            survey.mocks[call].append(mock)
    for node, reason in interceptions(requests, near):
        for call in coverage.run_with(node):
            survey.intercepted.setdefault(call, (node, reason))
    return survey
