"""Follows a place through the edits that `fix` made around it."""

from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path

from migrator.model.results import Place

Lines = Callable[[Place], list[str]]


class Moves:
    def __init__(self, before: Lines, after: Lines) -> None:
        self._before = before
        self._after = after
        self._matchers: dict[tuple[Path, int | None], SequenceMatcher[str]] = {}

    def follow(self, place: Place) -> Place:
        old, new = self._before(place), self._after(place)
        if old == new or not (old and new):
            return place
        key = place.path, place.cell
        if key not in self._matchers:
            self._matchers[key] = SequenceMatcher(None, old, new)

        def moved(line: int, column: int) -> tuple[int, int]:
            old_index = min(line, len(old)) - 1
            candidates = (min(index, len(new) - 1) for index in _counterparts(self._matchers[key], old_index))
            likeness = {index: SequenceMatcher(None, old[old_index], new[index]) for index in candidates}
            index = max(likeness, key=lambda index: likeness[index].ratio())
            return index + 1, _counterparts(likeness[index], column - 1).start + 1

        start, end = moved(place.line, place.column), moved(place.end_line, place.end_column)
        end = max(start, end)
        return place._replace(line=start[0], column=start[1], end_line=end[0], end_column=end[1])


def _counterparts(matcher: SequenceMatcher[str], index: int) -> range:
    """Where an item of the old sequence may be in the new one."""
    new_end = 0
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if index < old_end:
            kept = new_start + index - old_start
            return range(kept, kept + 1) if kind == "equal" else range(new_start, max(new_end, new_start + 1))
    return range(new_end, new_end + 1)
