"""Valid Python that LibCST cannot take as it is: form feeds in indentation, and some adjacent string literals.

LibCST gets a stand-in for such a text, and the tree is then fitted to the real one.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.syntax.comments import COMMENT, STRING

if TYPE_CHECKING:
    from migrator.syntax.parse import FlatTree

_MOST_ADJACENT = 1000  # LibCST takes 3,000, and no two t-strings
_PIECE = re.compile(
    rf"{COMMENT}|(?P<prefix>\b[rRbBuUfFtT]{{1,2}})?(?P<string>{STRING})"
    r"|(?P<feed>(?<![^\r\n])[ \t\f]*\f)|(?P<bracket>[]\[(){}])",
)
_BETWEEN_LITERALS = re.compile(rf"(?:\s|\\|{COMMENT})*+")
_ON_ONE_LINE = re.compile(r"(?:[ \t\f]|\\\s+)*")


class StandIn:
    """Indentation starts after its last form feed, as for Python. Adjacent literals become `(a b @ c d)`."""

    def __init__(self, real: str) -> None:
        self.text = ""
        self._places, self._shifts = [0], [0]  # from each place on, how far the real text is ahead
        self._joins: set[int] = set()  # where the literals that are joined by `@` start
        done = 0
        for start, end, new in sorted(self._changes(real)):
            self.text += real[done:start] + new
            self._places.append(len(self.text))
            self._shifts.append(end - len(self.text))
            done = end
        self.text += real[done:]

    def _changes(self, real: str) -> Iterator[tuple[int, int, str]]:
        runs: list[list[re.Match[str]]] = []
        depth = 0
        for piece in _PIECE.finditer(real):
            if piece["feed"]:
                yield *piece.span(), ""
            elif piece["bracket"]:
                depth += 1 if piece[0] in "([{" else -1
            elif piece["string"]:
                gap = _BETWEEN_LITERALS if depth else _ON_ONE_LINE
                if not (runs and gap.fullmatch(real, runs[-1][-1].end(), piece.start())):
                    runs.append([])
                runs[-1].append(piece)
        for run in runs:
            step = 1 if "t" in (run[0]["prefix"] or "").lower() else _MOST_ADJACENT
            if len(run) > step:
                self._joins.add(run[0].start())
                yield run[0].start(), run[0].start(), "("
                yield from ((piece.start(), piece.start(), "@") for piece in run[step::step])
                yield run[-1].end(), run[-1].end(), ")"

    def _offset(self, at: int) -> int:
        return at + self._shifts[bisect_right(self._places, at) - 1]

    def fitted(self, tree: FlatTree) -> FlatTree:
        """The real text's tree, from the stand-in's."""
        rows = []
        for kind, role, text, mark, *places, parent in tree[0]:
            start, end, lo, hi = map(self._offset, places)
            if text == "MatrixMultiply" and start in self._joins:
                kind, text = "ConcatenatedString", ""
            if kind == "Module":
                start = lo = 0
            rows.append([kind, role, text, mark, start, end, lo, hi, parent])
        return rows, [(self._offset(start), self._offset(end)) for start, end in tree[1]]
