"""Runs code that is already on Responses through the scenarios, with no original to compare it with."""

import shlex
from collections.abc import Iterator

from ..compare import Difference
from ..evidence import Call, Verdict
from ..scenarios import Occasion
from ..server import Request
from .callers import Site
from .check import CommandCheck, ending
from .gaps import crash_in
from .stage import Run, Stage
from .stages import Stages
from .trials import run_scenario


class Alone(CommandCheck):
    def check(self, stages: Stages, first: Run, scenarios: tuple[str, ...]) -> None:
        self.evidence.form = "alone"
        self.evidence.method = (
            f"Ran `{shlex.join(self.command.words)}` against a loopback server, and looked for refused requests and"
            " for replies that crash it. It was compared with no other version."
        )
        self._add(None, first, {})
        if not self.rows:
            self.evidence.obstacle = "The command sent no request to the Responses API."
        elif first.status:
            self.note(f"It fails even on ordinary replies. If they do not fit it, use `--replies`. {ending(first)}")
        for name, run, given in self.play(stages, scenarios, self._runs):
            self._add(name, run, given)

    def _runs(self, stage: Stage, name: str, sites: set[Site]) -> Iterator[tuple[str, Run, dict[Site, Request]]]:
        """One call at a time, so that a crash has one cause."""
        for site in sites:
            yield from ((name, run, given) for run, given in run_scenario(stage, self.callers, name, {site}))

    def _add(self, scenario: str | None, run: Run, given: dict[Site, Request]) -> None:
        sent = [request for request in run.requests if request.api == "responses"]
        for request in sent:
            site, occasion = self.callers.site(request), Occasion(request)
            row = self.rows.setdefault(site, Call(site))
            if request.refused:
                row.differs(
                    scenario or occasion.ordinary_name, Difference("request", None, f"refused: {request.refused}")
                )
                continue
            self.occasions.setdefault(site, []).append(occasion)
            if scenario is None or site in given:
                row.ran(scenario or occasion.ordinary_name)
        if not sent or run.status == 0 or any(request.refused for request in sent):
            return
        request = next(iter(given.values()), sent[-1])
        row, crash = self.rows[self.callers.site(request)], crash_in(run)
        # An error of the SDK, or one that the program raises itself, is how a bad reply should end.
        if scenario and run.status and (not crash or crash.startswith("openai.") or self.callers.raises(run)):
            row.verdicts[scenario] = Verdict.STOPS
        else:
            ended = crash or ("ran out of time" if run.status is None else f"exit status {run.status}")
            name = scenario or Occasion(request).ordinary_name
            row.differs(name, Difference("crash", None, ended), self.callers.crash(run))
