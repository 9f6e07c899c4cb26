"""A rule: its name and explanation, and the hooks by which the plan consults it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from inspect import cleandoc
from textwrap import dedent
from typing import Any, ClassVar, Literal, TypeVar

from msgspec import Struct, field

from migrator.calls.request import Request
from migrator.model.results import Severity
from migrator.rule.steps import Steps
from migrator.rule.subjects import Built, ClaimedReads, Converted, Keyword, Read
from migrator.spec.results import Shape

Subject = TypeVar("Subject")
Hook = Callable[[Subject], Steps]
Register = Callable[[Hook[Subject]], Hook[Subject]]


class Topic(Struct, eq=False):
    """An event whose subjects a family of rules makes itself, from Responses calls, Chat calls or a file."""

    source: Literal["calls", "chat calls", "file"]
    subjects: Callable[..., Iterable[Any]]


class Example(Struct):
    """Code that draws the rule, and what `fix` makes of it, if anything. The tests run both after `PREAMBLE`."""

    before: str
    after: str = ""
    options: str = ""
    files: dict[str, str] = field(default_factory=dict)  # others that the example needs beside it
    mended: str = ""  # for Responses code that `fix` leaves: what following the help gives. The tests run it

    PREAMBLE: ClassVar = "from openai import OpenAI\n\nclient = OpenAI()\n"

    def __post_init__(self) -> None:
        self.before, self.after = dedent(self.before).strip(), dedent(self.after).strip()
        self.mended = dedent(self.mended).strip()


class Rule(Struct, eq=False):
    code: str
    name: str
    summary: str
    explanation: str
    example: Example
    severity: Severity = Severity.ERROR
    hooks: list[tuple[Hashable, Callable[[Any], Any]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.explanation = cleandoc(self.explanation)

    def on(self, *events: Hashable) -> Register[Any]:
        """Register a hook for events that a stage raises through `migrator.rule.registry`."""

        def register(hook: Hook[Any]) -> Hook[Any]:
            self.hooks += [(event, hook) for event in events]
            return hook

        return register

    def checks_call(self, hook: Hook[Request]) -> Hook[Request]:
        """Asked about every Chat call, whether it is then rewritten or bridged."""
        return self.on("check")(hook)

    def rewrites_call(self, hook: Hook[Request]) -> Hook[Request]:
        """Asked about every Chat call that is to become a Responses call."""
        return self.on("call")(hook)

    def bridges_call(self, hook: Hook[Request]) -> Hook[Request]:
        """Asked about a call that only the bridge can move. A `Hold` keeps it from that too."""
        return self.on("bridge")(hook)

    def setting(self, *keys: str) -> Register[Keyword]:
        """Asked about these keywords, wherever they are set."""
        return self.on(*(("setting", key) for key in keys))

    def builds(self, *shapes: Shape, as_last_resort: bool = False) -> Register[Built]:
        """Asked about each value of these shapes that goes into a request. The first rule that answers has it."""
        return self.on(*(("build last" if as_last_resort else "build", shape) for shape in shapes))

    def converts(self, shape: Shape) -> Register[Converted]:
        """Asked when values of this shape cannot be rewritten where they are built, and go through an adapter."""
        return self.on(("convert", shape))

    def reads(self, shape: Shape, *fields: str) -> Register[Read]:
        """Asked where one of these fields is read from a value of this shape."""
        return self.on(*(("read", shape, name) for name in fields))

    def uses(self, *shapes: Shape) -> Register[Read]:
        """Asked first, at every expression that has a value of these shapes. An answer ends the trace there."""
        return self.on(*(("use", shape) for shape in shapes))

    def tidies(self, hook: Hook[ClaimedReads]) -> Hook[ClaimedReads]:
        """Asked once all reads of a call's result are claimed."""
        return self.on("tidy")(hook)
