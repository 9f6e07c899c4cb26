"""What a comparison of two sides and a run of one alone have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..evidence import Call, Evidence, Progress, Verdict
from ..migration import Migration
from ..samples.file import Sample
from ..scenarios import SCENARIOS, Occasion
from ..server import Reply, Request
from .callers import Callers, Site
from .endpoints import Endpoints
from .process import Command
from .stage import RealProjectError, Run, Stage, listed
from .stages import Stages

_T = TypeVar("_T")

_STAGE = "Running the command"


class CommandCheck(ABC):
    def __init__(self, migration: Migration, command: Command, replies: Sequence[Sample], progress: Progress) -> None:
        self.migration, self.command, self.progress = migration, command, progress
        self.evidence = Evidence("command", "", notes=[*migration.notes], failures=migration.failures)
        self.callers = Callers(migration, replies)
        self.endpoints = Endpoints(migration.project, self.callers.program)
        self.rows: dict[Site, Call] = {}
        self.occasions: dict[Site, list[Occasion]] = {}  # what each site under test was seen to ask

    def run(self, scenarios: tuple[str, ...]) -> Evidence:
        self.progress(_STAGE, 0, len(scenarios))
        make = partial(Stage, self.migration, self.callers.program, self.command, self.endpoints.variables)
        try:
            with ExitStack() as resources:
                stages = Stages(make, self.command.concurrency, resources)
                if first := self._first_run(stages.all[0]):
                    self.check(stages, first, scenarios)
        except RealProjectError as error:
            return Evidence("command", "", obstacle=str(error))
        if elsewhere := [name for stage in stages.all for name in stage.files_elsewhere]:
            self.note(f"Files outside the project were not compared: {listed(elsewhere)}.")
        if self.endpoints.variables:
            self.note(f"The command got {listed(self.endpoints.variables)} from the project's sample settings.")
        self.evidence.calls = list(self.rows.values())
        return self.evidence

    @abstractmethod
    def check(self, stages: Stages, first: Run, scenarios: tuple[str, ...]) -> None:
        """Goes on from a first run, with ordinary replies, that made a request."""

    def _first_run(self, stage: Stage) -> Run | None:
        def plain(request: Request) -> Reply:
            return replace(self.callers.occasion(request).ordinary(), reasoning=False)

        run = stage.run("original", plain)
        if run.status and run.requests and self.callers.learn_from(run.requests[-1], run.stderr):
            run = stage.run("original", plain)
        if run.unserved:
            self.note(f"The loopback server answered 404 to {listed(run.unserved)}.")
        if run.status is None:
            limit = f"{self.command.timeout:g} s"
            self.evidence.obstacle = f"The command did not end in {limit}. See `--timeout`, `--input`."
        elif not run.requests:
            self.evidence.obstacle = f"The command made no request, which shows nothing. {ending(run)}"
        return None if self.evidence.obstacle else run

    def play(
        self, stages: Stages, scenarios: tuple[str, ...], work: Callable[[Stage, str, set[Site]], Iterable[_T]]
    ) -> Iterator[_T]:
        """Does the work for each scenario, at the sites that it fits."""
        # Tool calls come first: they lead to calls that nothing else reaches.
        with_tools = [name for name in scenarios if name.startswith("tool")]
        sites: dict[str, set[Site]] = {}
        done = 0
        for batch in (with_tools, [name for name in scenarios if name not in with_tools]):
            for name in batch:
                sites[name] = {site for site, seen in self.occasions.items() if any(map(SCENARIOS[name], seen))}
            fitting = [name for name in batch if sites[name]]
            done += len(batch) - len(fitting)
            results = stages.map(lambda stage, name: list(work(stage, name, sites[name])), fitting)
            for name, found in zip(fitting, results, strict=True):
                self.progress(_STAGE, done := done + 1, len(scenarios))
                yield from found
                for site in sites[name]:
                    self.rows[site].verdicts.setdefault(name, Verdict.NOT_REACHED)

    def note(self, text: str) -> None:
        if text not in self.evidence.notes:
            self.evidence.notes.append(text)


def ending(run: Run) -> str:
    last = (run.stderr.strip() or run.stdout.strip()).splitlines()[-1:]
    return f"It ended with status {run.status}" + (f": `{last[0][:200].replace('`', chr(39))}`" if last else ".")
