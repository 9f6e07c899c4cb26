"""What an analysis gives back. These are plain values: the command line only prints or writes them."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from migrator.model.options import Option

Way = tuple[Option, ...]  # options that together free a call, of which the last is the one to do so


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Outcome(StrEnum):
    """What `fix` does about a finding, best first."""

    NATIVE = "native"
    ADAPTED = "adapted"
    BRIDGED = "bridged"
    HELD = "held"


class Place(NamedTuple):
    """A range of source. Lines and columns count from 1, in a notebook within `cell`; the end is exclusive."""

    path: Path
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int


class Blocker(NamedTuple):
    """Why `fix` leaves something alone."""

    place: Place
    code: str
    reason: str
    way_forward: str
    option: Option | None = None  # it lifts this blocker


class Finding(NamedTuple):
    place: Place
    code: str
    rule: str
    severity: Severity
    message: str
    outcome: Outcome
    remedy: str = ""  # what `fix` will do or, where it does nothing and no blocker says why, what the user can do
    blockers: tuple[Blocker, ...] = ()
    is_call: bool = False  # a Chat Completions call's own finding, which the summary counts
    plain_way: Way = ()
    bridged_way: Way = ()  # if the bridge may be among the options

    @property
    def blocker(self) -> Blocker | None:
        return self.blockers[0] if self.blockers else None


class Change(NamedTuple):
    """One file as `fix` would leave it. `before` is None for a new file."""

    path: Path
    before: bytes | None
    after: bytes


class Failure(NamedTuple):
    """A file that the tool could not read, parse or write. The run goes on, and exits with 2."""

    path: Path
    message: str
    place: Place | None = None


@dataclass
class Analysis:
    files_checked: int = 0
    findings: list[Finding] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # filled only when rewriting was asked for
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the summary: storage, a lock file to regenerate
    unchecked: list[Path] = field(default_factory=list)  # files in other languages that mention Chat Completions
