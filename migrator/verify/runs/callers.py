"""Which line of the project made a request, and what that line expects of the reply."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from migrator.model.results import Place

from ..evidence import Line
from ..migration import Migration, Side
from ..samples.file import Sample
from ..samples.recorded import recorded_reply
from ..scenarios import Expected, Occasion
from ..server import Reply, Request
from ..sites.answers import NUMBER, expected_by
from ..sites.calls import ApiCall, last_name
from ..sites.program import Program
from ..sites.uses import Uses, reads_finish_reason, uses_of_call
from .guard import CALLERS_HEADER
from .stage import Run

Site = Line | None

_WANTS_NUMBER = re.compile(r"invalid literal for int\(\)|could not convert string to float")


class Callers:
    def __init__(self, migration: Migration, replies: Sequence[Sample]) -> None:
        self._migration, self._replies = migration, replies
        self.migrated = {migration.line_at("original", place): place for place in migration.calls}
        self.program = Program(migration, "original")
        self._calls_in = cache(self._find_calls)
        self._uses, self._expected = cache(self._find_uses), cache(self._find_expected)
        self._learnt: dict[Site, str] = {}

    def is_inspected(self, request: Request) -> bool:
        """Whether the code that made a request is seen to do more with the answer than show it."""
        return self.site(request) in self._learnt or bool(self._uses(self._place(request)).inspected)

    def may_be_shown(self, request: Request) -> bool:
        return self._uses(self._place(request)).is_shown or not self.is_inspected(request)

    def reads_finish_reason(self, request: Request) -> bool:
        call = self._call_at(self._place(request))
        return call is not None and reads_finish_reason(self.program, call)

    def occasion(self, request: Request) -> Occasion:
        expected, site = self._expected(self._place(request)), self.site(request)
        if reply := recorded_reply(self._replies, request, site):
            return Occasion(request, replace(expected, reply=reply, is_recorded=True))
        if site in self._learnt:
            return Occasion(request, replace(expected, reply=Reply(text=self._learnt[site])))
        return Occasion(request, expected)

    def learn_from(self, request: Request, errors: str) -> bool:
        """Whether the error that followed a request shows what kind of answer it needs."""
        if _WANTS_NUMBER.search(errors):
            self._learnt[self.site(request)] = str(NUMBER)
        elif "JSONDecodeError" in errors:
            self._learnt[self.site(request)] = Occasion(request).json_from_prompt()
        return bool(self._learnt)

    def _call_at(self, place: Place | None) -> ApiCall | None:
        file = place and self.program.file(place.path)
        return next((call for call in file.calls if file.place(call.node) == place), None) if file else None

    def _find_uses(self, place: Place | None) -> Uses:
        return uses_of_call(self.program, call) if (call := self._call_at(place)) else Uses()

    def _find_expected(self, place: Place | None) -> Expected:
        return expected_by(self.program, self._uses(place))

    def _find_calls(self, path: Path) -> list[Place]:
        file = self.program.file(path)
        found = [file.place(call.node) for call in file.calls] if file else []
        return [*(place for place in self.migrated.values() if place.path == path), *found]

    def site(self, request: Request) -> Line | None:
        """The innermost API call on the stack of a request of the original, else the project's innermost line."""
        place = self._place(request)
        return self._migration.line_at("original", place) if place else self.line("original", request)

    def _place(self, request: Request) -> Place | None:
        for path, number in self._stack(request):
            for place in self._calls_in(path):
                if place.line <= number <= place.end_line:
                    return place
        # A call that is handed to a thread has no line of the project on its stack.
        return self._in_threads[0] if len(self._in_threads) == 1 and not self._stack(request) else None

    @cached_property
    def _in_threads(self) -> list[Place]:
        calls = ((place, self._call_at(place)) for place in self.migrated.values())
        return [place for place, call in calls if call and last_name(call.node.func) == "to_thread"]

    def line(self, side: Side, request: Request) -> Line | None:
        """A module that the migration added is skipped: the user's line says more."""
        added = [path for path, data in self._migration.files["original"].items() if data is None]
        own = [(path, number) for path, number in self._stack(request) if path not in added]
        return self._migration.line(side, *own[0]) if own else None

    def crash(self, run: Run) -> Line | None:
        """The last line of the user's own code in the run's traceback."""
        frames = self._frames(run)
        own = [
            it for it in frames if self._migration.files["original"].get(it[0], it[0] in self._migration.project.files)
        ]
        return self._migration.line("migrated", *own[-1]) if own else None

    def raises(self, run: Run) -> bool:
        """Whether the run's traceback ends in a `raise` statement of the project."""
        path, number = self._frames(run)[-1]
        file = self.program.file(path) if path in self._migration.project.files else None
        return file is not None and any(isinstance(it, ast.Raise) and it.lineno == number for it in file.parents)

    def _frames(self, run: Run) -> list[tuple[Path, int]]:
        return [(Path(path), int(number)) for path, number in re.findall(r'File "(.+)", line (\d+)', run.stderr)]

    def _stack(self, request: Request) -> list[tuple[Path, int]]:
        callers = json.loads(request.headers.get(CALLERS_HEADER, "[]"))
        return [(self._migration.project.root / path, number) for path, number in callers]
