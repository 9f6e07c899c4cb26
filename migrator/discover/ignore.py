"""The .gitignore files that apply in a folder."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def compile_patterns(lines: Iterable[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    patterns = []
    for line in lines:
        with suppress(ValueError):  # for git, a malformed pattern matches nothing
            patterns.append(GitIgnoreSpecPattern(line))
    return GitIgnoreSpec(patterns, backend="simple")


@dataclass(frozen=True)
class Ignores:
    """Innermost first, each with the length of its folder's path."""

    layers: tuple[tuple[int, "GitIgnoreSpec"], ...] = ()

    def adding(self, folder: str, name: str = ".gitignore") -> "Ignores":
        try:
            lines = Path(folder, name).read_text("utf-8-sig", "surrogateescape").splitlines()
        except OSError:
            return self
        return Ignores(((len(os.path.join(folder, "")), compile_patterns(lines)), *self.layers))

    def match(self, path: str) -> bool:
        """A folder's path ends with a separator."""
        for prefix_length, spec in self.layers:
            verdict = spec.check_file(path[prefix_length:]).include
            if verdict is not None:
                return verdict
        return False
