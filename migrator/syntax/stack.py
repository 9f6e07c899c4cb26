"""Room for deep recursion. A prompt of 5,000 terms joined by `+` is a tree 5,000 deep."""

import sys
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_STACK_BYTES = 255 * 1024 * 1024  # Windows allows less than 256 MB; pages are committed only as they are used
_MOST_FRAMES = 100_000
_NAME = "deep-stack"


def deeply(work: Callable[[], T]) -> T:
    """Run `work` on a stack that LibCST's native parser and our own walks cannot overflow."""
    if threading.current_thread().name == _NAME:
        return work()
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    frames, size = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(_MOST_FRAMES)
    try:
        thread = threading.Thread(target=run, name=_NAME, daemon=True)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(size)
    sys.setrecursionlimit(frames)
    if errors:
        raise errors[0]
    return results[0]
