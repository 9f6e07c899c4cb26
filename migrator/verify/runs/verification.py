"""Runs the command under each scenario, on both sides, and says what differs."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from migrator.project.root import display
from migrator.report.terminal import count

from ..evidence import Call, Progress, Verdict
from ..migration import Migration
from ..samples.file import Sample, write_samples
from ..scenarios import Occasion
from ..server import Request
from .callers import Site
from .check import CommandCheck, ending
from .gaps import accident_in, paired
from .process import Command
from .stage import Run
from .stages import Stages
from .trials import Trial, Trials

_LACKS_RESPONSES = re.compile(r"(?i)OpenAI'(?: object)? has no attribute 'responses'|named 'openai\.\w+\.responses'")


class Comparison(CommandCheck):
    def __init__(self, migration: Migration, command: Command, replies: Sequence[Sample], progress: Progress) -> None:
        super().__init__(migration, command, replies, progress)
        self.evidence.method = f"Ran `{shlex.join(command.words)}` on the original code against a loopback server."
        self.rows = {line: Call(line, skipped=Verdict.NOT_REACHED) for line in self.callers.migrated}
        self._captured: list[tuple[Request, Site]] = []
        self._answered: set[Site] = set()  # where the original was seen to get past an answer

    def record(self, path: Path) -> None:
        """Writes the Chat requests that the original made on its ordinary paths."""
        if self._captured:
            self.note(f"Recorded {count(write_samples(path, self._captured), 'sample')} in `{display(path)}`.")
            if not self.migration.has_changes:
                self.evidence.obstacle, self.evidence.has_recorded = None, True
                self.note(self.migration.why_nothing_moved)

    def check(self, stages: Stages, first: Run, scenarios: tuple[str, ...]) -> None:
        self._capture(first)
        if not self.migration.has_changes:
            self.evidence.obstacle = self.migration.why_nothing_moved
            return
        self.evidence.method += (
            " Ran it on the migrated code too, and compared requests, output, exit status and the files that it wrote."
        )
        trials = Trials(self.callers, self.migration.drop)
        ordinary = trials.against(stages.all[0], None, first, {})
        self._add(ordinary)
        for trial in self.play(stages, scenarios, trials.of_scenario):
            self._add(trial)
        self._conclude(ordinary)

    def _conclude(self, ordinary: Trial) -> None:
        for site in self.occasions.keys() - self._answered:
            self.rows[site].skipped = Verdict.REQUEST_ONLY
            self.rows[site].remark("The original did not get past this call's answer. `--replies` gives it your own.")
        if ordinary.old.status:
            self.note(f"The original fails even on ordinary replies. {ending(ordinary.old)}")
        if self.occasions:
            versions = (request.headers.get("x-stainless-package-version") for request in ordinary.new.requests)
            self.evidence.notes += self.migration.untried_floors(next(versions, None))
        elif not any(row.mismatches for row in self.rows.values()):
            self.evidence.obstacle = (
                "No request moved from Chat Completions to Responses. The command reaches no migrated call, or it"
                " imports an installed copy of the project: install the project in editable mode."
            )

    def _add(self, trial: Trial) -> None:
        old, new = trial.old, trial.new
        if trial.scenario and trial.scenario.startswith("tool"):
            self._capture(old)
        if _LACKS_RESPONSES.search(new.stderr + new.stdout):
            self.note("The command's `openai` has no Responses API. Install the version that `migrate check` names.")
        for channel in trial.noise:
            self.note(f"Part of `{channel}` changes from run to run of the original, and was not compared.")
        for before, after in paired(old, new, self.migration.drop):
            if before is not None:
                self._add_pair(trial, old.requests[before], None if after is None else new.requests[after])
        if not trial.fails_closed and (accident := accident_in(old)):
            last = self._row(self.callers.site(self._last_moved(old, old)))
            last.remark(f"Some replies crash the original (`{accident}`). Those runs are compared up to the crash.")
        for gap in trial.gaps:
            request = gap.old_request or next(iter(trial.given.values()), None) or self._last_moved(old, new)
            scenario = trial.scenario or Occasion(request).ordinary_name
            shown_at = self.callers.line("migrated", gap.new_request) if gap.new_request else self.callers.crash(new)
            self._row(self.callers.site(request)).differs(scenario, gap.difference, new_line=shown_at)

    def _add_pair(self, trial: Trial, old: Request, new: Request | None) -> None:
        site, ordinary = self.callers.site(old), Occasion(old).ordinary_name
        has_moved = old.api == "chat" and new is not None and new.api == "responses"
        if not (has_moved or site in self.callers.migrated):
            return
        row = self._row(site)
        if new and has_moved:
            for difference in self.endpoints.doubts(new):
                row.differs(ordinary, difference)
        if old.refused:
            row.remark(f"The server refuses the original request: {old.refused}")
            return
        if has_moved:
            row.skipped = None
            self.occasions.setdefault(site, []).append(Occasion(old))
            has_answer = bool(old.reply and (old.reply.text or old.reply.calls) and not old.reply.is_failure)
            if has_answer and (trial.old.status == 0 or old is not trial.old.requests[-1]):
                self._answered.add(site)
        elif new:
            row.remark("It still sent a request to Chat Completions.")
            row.skipped = row.skipped and Verdict.ON_CHAT
            return
        if trial.scenario and site in trial.given:
            row.ran(trial.scenario)
        elif trial.scenario is None or not row.verdicts:
            row.ran(ordinary)

    def _row(self, site: Site) -> Call:
        return self.rows.setdefault(site, Call(site, skipped=Verdict.NOT_REACHED))

    def _last_moved(self, old: Run, new: Run) -> Request:
        """The call to blame for output that differs under ordinary replies: the last one that both sides made."""
        made = old.requests[: max(1, len(new.requests))]
        return next((request for request in reversed(made) if self.callers.site(request) in self.rows), made[-1])

    def _capture(self, run: Run) -> None:
        self._captured += [(it, self.callers.site(it)) for it in run.requests if it.api == "chat" and not it.refused]
