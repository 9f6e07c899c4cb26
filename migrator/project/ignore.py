"""The .gitignore files that apply in a folder."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class _Rule(NamedTuple):
    folder_length: int  # of the path of the folder that the pattern counts from
    regex: re.Pattern[str]
    ignores: bool
    folders_only: bool


class Ignores(NamedTuple):
    """Judges one entry at a time, as git does. A whole `PathSpec` would let `!folder/` bring back all inside it."""

    rules: tuple[_Rule, ...] = ()  # the strongest first

    def adding(self, folder: str, name: str = ".gitignore") -> "Ignores":
        try:
            lines = Path(folder, name).read_text("utf-8-sig", "surrogateescape").splitlines()
        except OSError:
            return self
        rules = []
        for line in lines:
            if line.strip() and not line.startswith("#"):
                with suppress(ValueError, re.error):  # for git, a malformed pattern matches nothing
                    rules += _compile(line, len(os.path.join(folder, "")))
        return Ignores((*reversed(rules), *self.rules))

    def match(self, path: str, *, is_folder: bool = False) -> bool:
        path = path.replace(os.sep, "/")
        for rule in self.rules:
            # A named group in the match means that the pattern matched a folder further up.
            match = (is_folder or not rule.folders_only) and rule.regex.search(path[rule.folder_length :])
            if match and match.lastgroup is None:
                return rule.ignores
        return False


def _compile(line: str, folder_length: int) -> list[_Rule]:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    folders_only = line.rstrip().endswith("/")
    regex, ignores = GitIgnoreSpecPattern.pattern_to_regex(line.rstrip()[:-1] if folders_only else line)
    return [_Rule(folder_length, re.compile(regex), bool(ignores), folders_only)] if regex else []
