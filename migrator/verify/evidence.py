"""What a verification found. These are plain values, which `render` prints."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from migrator.model.results import Failure
from migrator.model.settings import DROPPABLE

from .compare import Difference
from .server import Request

Progress = Callable[[str, int, int], None]  # the stage, the work done and the total


class VerifyError(Exception):
    """An input or an endpoint is unusable, so there is no report."""


class NotSampled(Exception):
    """A value needs more than following definitions can give."""


class Verdict(StrEnum):
    SAME = "same"
    DIFFERS = "differs"
    REQUEST_ONLY = "request only"  # the requests agree, and nothing of the result was compared
    STOPS = "stops"  # code that runs alone ends with an error, as it means to
    NOT_REACHED = "not reached"
    NOT_SAMPLED = "not sampled"
    ON_CHAT = "still on Chat"


@dataclass(frozen=True)
class Line:
    """A line of source or of a samples file."""

    path: str
    number: int
    text: str = ""
    cell: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.number}" if self.cell is None else f"{self.path}:cell {self.cell}:{self.number}"


@dataclass
class Mismatch:
    difference: Difference
    line: Line | None
    new_line: Line | None
    scenarios: list[str]


@dataclass(eq=False)
class Call:
    """A row of the report: a call site or a sample."""

    line: Line | None
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # by scenario
    mismatches: list[Mismatch] = field(default_factory=list)
    skipped: Verdict | None = None  # why it was not compared, or not wholly
    remarks: list[str] = field(default_factory=list)
    reads: int | None = None  # how many reads of the result were compared
    reads_left: int = 0  # and how many were found and not compared
    measures: dict[str, tuple[object, object]] = field(default_factory=dict)  # shown side by side, and not judged
    requests: list[tuple[Request, Request]] = field(default_factory=list)  # the old and the new one of each sample

    @property
    def name(self) -> str:
        return str(self.line) if self.line else "(no known call site)"

    @property
    def verdict(self) -> Verdict:
        return Verdict.DIFFERS if self.mismatches else self.skipped or Verdict.SAME

    def ran(self, scenario: str) -> None:
        if self.verdicts.get(scenario) != Verdict.DIFFERS:
            self.verdicts[scenario] = Verdict.SAME

    def differs(
        self, scenario: str, difference: Difference, line: Line | None = None, new_line: Line | None = None
    ) -> None:
        """A difference that several scenarios show is listed once."""
        self.verdicts[scenario] = Verdict.DIFFERS
        line = line or self.line
        known = next((each for each in self.mismatches if (each.difference, each.line) == (difference, line)), None)
        if known is None:
            self.mismatches.append(Mismatch(difference, line, new_line, [scenario]))
        elif scenario not in known.scenarios:
            known.scenarios.append(scenario)

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def skip(self, reason: str, verdict: Verdict = Verdict.NOT_SAMPLED) -> None:
        self.skipped, self.verdicts = verdict, {}
        self.remark(reason)


@dataclass
class Evidence:
    form: str  # "sites", "command", "alone", "samples" or "live"
    method: str  # a sentence on what was compared; empty if nothing was tried
    calls: list[Call] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    obstacle: str | None = None  # why there is no evidence either way
    has_recorded: bool = False  # the run was only to write samples

    def count(self, verdict: Verdict) -> int:
        return sum(call.verdict == verdict for call in self.calls)

    @property
    def lost_settings(self) -> list[str]:
        """What the migrated requests lack, and `--drop` could excuse."""
        found = (mismatch.difference for call in self.calls for mismatch in call.mismatches)
        lost = {re.sub(r"^conversation\[\d+\]\.", "", each.field) for each in found if each.new is None}
        return [name for name in DROPPABLE if name in lost]

    @property
    def exit_code(self) -> int:
        if self.count(Verdict.DIFFERS):
            return 1
        return 2 if self.obstacle or self.failures or not (self.count(Verdict.SAME) or self.has_recorded) else 0
