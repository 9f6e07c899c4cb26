"""The options that apply to a file. `migrator.cli.config` reads them from pyproject.toml and the flags."""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from migrator.model.options import Option
from migrator.spec.mapping import CHAT_ONLY_HOSTS

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

DROPPABLE = (
    "n",
    "stop",
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "prediction",
    "name",
    "extra_body",
)
TINY_CAPS = "tiny caps"  # what `raise-caps` gives up, as `verify` lists it beside those


class Patterns(NamedTuple):
    """Patterns in .gitignore syntax, relative to a folder."""

    folder: Path
    lines: tuple[str, ...]

    def checked(self) -> "Patterns":
        """Raises ValueError for a malformed pattern."""
        _compile(self.lines)
        return self

    def match(self, path: Path, ending: str = "") -> bool:
        if path == self.folder or not path.is_relative_to(self.folder):
            return False
        return _compile(self.lines).match_file(path.relative_to(self.folder).as_posix() + ending)


class Settings(NamedTuple):
    adapters: bool = True
    bridge: bool = False
    drop: frozenset[str] = frozenset()
    assume_responses: bool = False
    upgrade_sdk: bool = False
    upgrade_azure: bool = False
    raise_caps: bool = False
    break_tests: bool = False
    responses_hosts: tuple[str, ...] = ()
    chat_hosts: tuple[str, ...] = CHAT_ONLY_HOSTS
    cache: bool = True
    advice: bool = True
    select: tuple[str, ...] = ("",)  # codes or their beginnings, as are `ignore` and `per_file_ignores`
    ignore: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[Patterns, tuple[str, ...]], ...] = ()
    exclude: tuple[Patterns, ...] = ()
    strict: bool = False
    baseline: Path | None = None
    file: Path | None = None  # the pyproject.toml that was read

    @property
    def losses(self) -> frozenset[str]:
        """All that the user agreed to lose."""
        return self.drop | {TINY_CAPS} if self.raise_caps else self.drop

    def given(self, options: Collection[Option]) -> "Settings":
        changes: dict[str, Any] = {option.key.replace("-", "_"): True for option in options}
        changes["drop"] = self.drop.union(*(option.dropped for option in options))
        return self._replace(**changes)

    def enables(self, code: str, path: Path) -> bool:
        """Whether the rule with this code is selected for the file. The longer prefix wins, and `ignore` a tie."""
        if _longest_prefix(code, self.select) <= _longest_prefix(code, self.ignore):
            return False
        return not any(code.startswith(codes) and files.match(path) for files, codes in self.per_file_ignores)

    def excludes(self, path: Path) -> bool:
        return any(patterns.match(path) for patterns in self.exclude)

    def excludes_folder(self, path: Path) -> bool:
        return any(patterns.match(path, ending="/") for patterns in self.exclude)


class SettingsTree:
    """Each file takes the table of the nearest folder above it that has one."""

    def __init__(self, default: Settings, tables: Iterable[Settings] = ()) -> None:
        self.default = default
        self._by_folder = {settings.file.parent: settings for settings in tables if settings.file}
        self._above: dict[Path, list[Settings]] = {}

    @property
    def all(self) -> list[Settings]:
        return [self.default, *self._by_folder.values()]

    def changed(self, change: Callable[[Settings], Settings]) -> "SettingsTree":
        return SettingsTree(change(self.default), map(change, self._by_folder.values()))

    def of(self, path: Path) -> Settings:
        return self.in_folder(path.parent)[0] if self._by_folder else self.default

    def in_folder(self, folder: Path) -> list[Settings]:
        """Those that apply there, followed by those further out."""
        if folder not in self._above:
            outer = [self.default] if folder == folder.parent else self.in_folder(folder.parent)
            own = self._by_folder.get(folder)
            # A vendored project cannot bring itself back with a table of its own.
            self._above[folder] = [own, *outer] if own and not outer[0].excludes_folder(folder) else outer
        return self._above[folder]


def _longest_prefix(code: str, prefixes: tuple[str, ...]) -> int:
    return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=-1)


@cache
def _compile(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines, backend="simple")
