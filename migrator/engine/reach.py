"""Which calls are reviewed, and how far each is traced.

In a framework one call's input may come from most of the project. Such a call is traced only within its own file.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from migrator.calls.clients import Make
from migrator.calls.request import Request, Requests
from migrator.calls.sdk import SDK
from migrator.calls.sites import Api
from migrator.project.workspace import Workspace
from migrator.rule.registry import subjects_of
from migrator.syntax.module import Module
from migrator.trace.tracer import Tracer

T = TypeVar("T")
MOST_BYTES = 500_000  # of other files that the traces of one call may open


class _TooWideError(Exception):
    pass


class _View(Workspace):
    """Shares all that another workspace has read and parsed."""

    def __init__(self, whole: Workspace, home: Path) -> None:
        vars(self).update(vars(whole), layout=whole.layout)
        self.opened = {home}


class _Metered(_View):
    spent = 0

    def module(self, path: Path) -> Module | None:
        self._pay_for([path])
        return super().module(path)

    def modules(self, paths: Iterable[Path]) -> list[Module]:
        return super().modules(self._pay_for(list(paths)))

    def _pay_for(self, paths: list[Path]) -> list[Path]:
        new = set(paths) - self.opened
        self.opened |= new
        self.spent += sum(len(source.text) for path in new if (source := self.source(path)))
        if self.spent > MOST_BYTES:
            raise _TooWideError
        return paths


class _OneFile(_View):
    def module(self, path: Path) -> Module | None:
        return super().module(path) if path in self.opened else None

    def modules(self, paths: Iterable[Path]) -> list[Module]:
        return super().modules(path for path in paths if path in self.opened)


class Reach:
    """The Responses calls of some files."""

    def __init__(self, requests: Requests) -> None:
        self._requests, self._workspace = requests, requests.tracer.workspace
        self._together: list[Request] = []
        self._confined: list[list[Request]] = []

    def take_on(self, paths: Iterable[Path]) -> None:
        for path in paths:
            calls = [call for call in self._requests.in_files([path]) if _asks_a_model(call)]
            may_be_wide = bool(calls) and self._workspace.total_size > MOST_BYTES
            if may_be_wide and _is_wide(_seen_in(_Metered(self._workspace, path), calls)):
                self._confined.append(_seen_in(_OneFile(self._workspace, path), calls))
            else:
                self._together += calls

    def reviews(self) -> list[list[Request]]:
        together = sorted(self._together, key=lambda request: str(request.node.module.path))
        return [together, *self._confined] if together else self._confined


def _asks_a_model(request: Request) -> bool:
    """A survey's `responses.create(...)` has a receiver of unknown origin too."""
    if request.site.api is not Api.RESPONSES:
        return False
    is_sdk = any(client.make is Make.SDK for client in request.clients)
    return is_sdk or bool(request.entries.named("model", "input", "messages"))


def within_reach(requests: Requests, home: Path, work: Callable[[Requests], T]) -> T:
    """Do some work on one file's code, with traces that stay in that file if they would otherwise go too far."""
    workspace = requests.tracer.workspace
    try:
        return work(_through(_Metered(workspace, home), requests))
    except _TooWideError:
        return work(_through(_OneFile(workspace, home), requests))


def _through(view: Workspace, whole: Requests) -> Requests:
    return Requests(Tracer(view, SDK), whole.sdk)


def _seen_in(view: Workspace, calls: list[Request]) -> list[Request]:
    requests = _through(view, calls[0].requests)
    return [Request(request.site, requests) for request in calls]


def _is_wide(calls: list[Request]) -> bool:
    try:
        subjects_of("calls", calls)
    except _TooWideError:
        return True
    return False
