"""All that a project's tests put in the place of its calls, found once and looked up by call."""

from __future__ import annotations

from collections import defaultdict

from msgspec import Struct, field
from msgspec.structs import replace

from migrator.calls.clients import Make
from migrator.calls.request import Request, Requests
from migrator.syntax.tree import Node

from .coverage import Coverage
from .methods import StandIn
from .search import sites_near
from .sites import MockSite
from .unspelled import unspelled_mocks
from .wire import interceptions


class Mock(Struct, frozen=True):
    site: MockSite
    calls: list[Request]
    replaces_the_client: bool
    coverage: Coverage

    def as_seen_by(self, call: Request) -> StandIn:
        """A fixture's mock may serve many calls, while each test sets it up for one and asks it about that."""

        def concerns(node: Node) -> bool:
            run = [other for other in self.coverage.run_with(node) if other in self.calls]
            return call in run or not run

        def describes(expectation: Node) -> bool:
            keys = {argument.text for argument in expectation.all("args") if argument.text}
            is_anothers = not keys <= call.entries.keys or any(map(call.always_sets, call.entries.keys - keys))
            run = (other for other in self.coverage.run_with(expectation) if other in self.calls)
            return concerns(expectation) and not (is_anothers and any(keys == other.entries.keys for other in run))

        whole = self.site.stand_in
        return replace(
            whole,
            results=[(value, given) for value, given in whole.results if concerns(given)],
            grown=list(filter(concerns, whole.grown)),
            functions=list(filter(concerns, whole.functions)),
            keywords=list(filter(concerns, whole.keywords)),
            expectations=list(filter(describes, whole.expectations)),
        )


class Survey(Struct):
    mocks: dict[Request, list[Mock]] = field(default_factory=lambda: defaultdict(list))
    intercepted: dict[Request, tuple[Node, str]] = field(default_factory=dict)


def survey_for(request: Request) -> Survey:
    return request.requests.remember(_survey, request.node)


def _survey(requests: Requests, near: Node) -> Survey:
    survey, coverage = Survey(), Coverage(requests)
    for site in sites_near(requests, near):
        if site.needs_real_client and not any(client.make is Make.SDK for client in coverage.real_clients(site)):
            continue
        mock = Mock(site, coverage.covered_by(site), coverage.replaces_the_client(site), coverage)
        for call in mock.calls:
            survey.mocks[call].append(mock)
    for stuck, calls in unspelled_mocks(coverage, near):
        for call in calls:
            site = MockSite(stuck.node, StandIn(requests.tracer), stuck=stuck)
            survey.mocks[call].append(Mock(site, calls, True, coverage))
    for node, reason in interceptions(requests, near):
        for call in coverage.run_with(node):
            survey.intercepted.setdefault(call, (node, reason))
    return survey
