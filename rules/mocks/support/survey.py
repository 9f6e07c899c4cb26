"""All that a project's tests put in the place of its calls, found once and looked up by call."""

from __future__ import annotations

from collections import defaultdict

from msgspec.structs import replace

from migrator.rule.calls import Request, Requests
from migrator.rule.syntax import Node

from .coverage import Coverage
from .methods import StandIn
from .search import sites_near
from .sites import MockSite
from .unspelled import unspelled_mocks
from .wire import interceptions


class Survey:
    def __init__(self, requests: Requests, near: Node) -> None:
        self.coverage = Coverage(requests)
        self.mocks: dict[Request, list[MockSite]] = defaultdict(list)
        self.intercepted: dict[Request, tuple[Node, str]] = {}
        spelled = sites_near(requests, near)
        for site in spelled:
            site.calls = self.coverage.covered_by(site)
            site.replaces_the_client = self.coverage.replaces_the_client(site)
        for site in (*spelled, *unspelled_mocks(self.coverage, near)):
            for call in site.calls:
                self.mocks[call].append(site)
        for node, reason in interceptions(requests, near):
            for call in self.coverage.run_with(node):
                self.intercepted.setdefault(call, (node, reason))

    def as_seen_by(self, call: Request, site: MockSite) -> StandIn:
        """A fixture's mock may serve many calls, while each test sets it up for one and asks it about that."""

        def concerns(node: Node) -> bool:
            run = [other for other in self.coverage.run_with(node) if other in site.calls]
            return call in run or not run

        def describes(expectation: Node) -> bool:
            keys = {argument.text for argument in expectation.all("args") if argument.text}
            is_anothers = not keys <= call.entries.keys or any(map(call.always_sets, call.entries.keys - keys))
            run = (other for other in self.coverage.run_with(expectation) if other in site.calls)
            return concerns(expectation) and not (is_anothers and any(keys == other.entries.keys for other in run))

        whole = site.stand_in
        return replace(
            whole,
            results=[(value, given) for value, given in whole.results if concerns(given)],
            grown=list(filter(concerns, whole.grown)),
            functions=list(filter(concerns, whole.functions)),
            keywords=list(filter(concerns, whole.keywords)),
            expectations=list(filter(describes, whole.expectations)),
        )


def survey_for(request: Request) -> Survey:
    return request.requests.remember(Survey, request.node)
