"""A progress bar for runs that turn out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_WIDTH = 24


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function of the stage, the work done and the total. It draws at a terminal, and leaves no trace."""
    at_terminal = sys.stderr is not None and sys.stderr.isatty()
    next_draw = time.monotonic() + QUIET_SECONDS
    shown = ""

    def show(line: str) -> None:
        nonlocal shown
        print(f"\r{line:{len(shown)}}\r", end="", file=sys.stderr, flush=True)
        shown = line

    def update(stage: str, done: int, total: int) -> None:
        nonlocal next_draw
        if at_terminal and time.monotonic() >= next_draw:
            next_draw = time.monotonic() + _REDRAW_SECONDS
            show(f"{stage} [{'#' * (_WIDTH * done // max(total, done, 1)):-<{_WIDTH}}] {done}/{total}")

    try:
        yield update
    finally:
        if shown:
            show("")
