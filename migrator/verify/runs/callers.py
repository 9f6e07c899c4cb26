"""Which line of the project made a request."""

import ast
import json
import re
from functools import cache
from pathlib import Path

from migrator.model.results import Place

from ..evidence import Line
from ..migration import Migration, Side
from ..server import Request
from ..sites.program import Program
from ..sites.uses import fitting_answer, inspections_after
from .guard import CALLERS_HEADER
from .stage import Run


class Callers:
    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self.migrated = {migration.line_at("original", place): place for place in migration.calls}
        self._program = Program(migration, "original")
        self._calls_in = cache(self._find_calls)
        self._inspectors = cache(self._find_inspectors)

    def is_inspected(self, request: Request) -> bool:
        """Whether the code that made a request is seen to do more with the answer than show it."""
        return bool(self._inspectors(self._place(request)))

    def label(self, request: Request) -> str | None:
        return fitting_answer(self._program, self._inspectors(self._place(request)))

    def _find_inspectors(self, place: Place | None) -> list[ast.AST]:
        if not (file := place and self._program.file(place.path)):
            return []
        calls = (call for call in file.calls if file.place(call.node) == place)
        return [found for call in calls for found in inspections_after(self._program, call)]

    def _find_calls(self, path: Path) -> list[Place]:
        file = self._program.file(path)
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
        return None

    def line(self, side: Side, request: Request) -> Line | None:
        """A module that the migration added is skipped: the user's line says more."""
        added = [path for path, data in self._migration.files["original"].items() if data is None]
        own = [(path, number) for path, number in self._stack(request) if path not in added]
        return self._migration.line(side, *own[0]) if own else None

    def crash(self, run: Run) -> Line | None:
        """The last line of a migrated file in the run's traceback."""
        frames = [(Path(path), int(number)) for path, number in re.findall(r'File "(.+)", line (\d+)', run.stderr)]
        own = [frame for frame in frames if self._migration.files["original"].get(frame[0])]
        return self._migration.line("migrated", *own[-1]) if own else None

    def _stack(self, request: Request) -> list[tuple[Path, int]]:
        callers = json.loads(request.headers.get(CALLERS_HEADER, "[]"))
        return [(self._migration.project.root / path, number) for path, number in callers]
