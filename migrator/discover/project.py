"""The files that a run analyses, and those among them that it may report on and edit."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from migrator.discover.root import absolute, common_folder, display, marked_root
from migrator.discover.walk import SOURCE_SUFFIXES, Listing, is_manifest
from migrator.index.cache import digest
from migrator.results import Failure
from migrator.settings import Settings
from migrator.source.text import UTF_16_MARKS, UTF_16_REFUSAL, SourceError, mentions

ALL_SELECTED = "all"
_PYTHON_SHEBANG = re.compile(rb"#!.*\b(?:python|uv run)")


class Asked(NamedTuple):
    """What a project has answered, beyond its list of files and their contents."""

    probes: dict[str, str]
    covered: dict[str, bool]


class Project:
    root: Path
    files: list[Path]  # every source of the project, sorted
    selected: frozenset[Path]  # the files within the paths given that are not excluded
    manifests: list[Path]
    links: dict[Path, Path]  # symbolic links to members of `files` or `manifests`, which are not listed again
    failures: list[Failure]  # paths given, or folders within them, that could not be listed
    journals: list[Path]  # of runs of `fix` that have not finished
    notes: list[str]
    # Long stages call `project.progress("Parsing", done, total)`. At a terminal it draws a bar.
    progress: Callable[[str, int, int], None]

    @classmethod
    def find(cls, paths: Sequence[Path], settings: Settings, unsaved: Mapping[Path, bytes] | None = None) -> "Project":
        """`unsaved` holds contents that stand in for files, which need not exist."""
        return cls(paths or [Path()], settings, unsaved or {})

    def __init__(self, paths: Sequence[Path], settings: Settings, unsaved: Mapping[Path, bytes]) -> None:
        self._settings = settings
        self._contents = {absolute(path): data for path, data in unsaved.items()}
        self._unreadable: dict[Path, str] = {}
        self._given = {str(absolute(path)) for path in paths}
        self._probed: dict[Path, str] = {}
        self._outside_links: set[str] = set()
        self.notes = []
        self.asked = Asked({}, {})
        self.progress = lambda stage, done, total: None

        start = common_folder(paths)
        marked = marked_root(start)
        self.root = marked or start
        listing = Listing() if marked else _manifests_beside(start)
        if marked:
            listing.walk(str(marked))
        for path in sorted(self._given):
            self._add_given(path, listing)
        self.links = self._sort_out_links(listing)

        names = sorted(listing.sources)
        self.files = list(map(Path, names))
        self.manifests = [Path(path) for path in sorted(listing.manifests)]
        self.journals = [Path(path) for path in sorted(listing.journals)]
        self.selected = frozenset(self.files if self._covers_all(names) else filter(self._covers, self.files))
        self.failures = [failure for failure in listing.failures if self.covers(failure.path)]

    @property
    def is_all_selected(self) -> bool:
        return len(self.selected) == len(self.files)

    @cached_property
    def selection(self) -> str:
        """Stands for which of the files are selected."""
        if self.is_all_selected:
            return ALL_SELECTED
        return digest(bytes(path in self.selected for path in self.files)).hex()

    def covers(self, path: Path) -> bool:
        """Whether an absolute path, which need not exist, is within the paths given and not excluded."""
        answer = self.asked.covered[str(path)] = self._covers(path)
        return answer

    def _covers(self, path: Path) -> bool:
        name = str(path)
        if name in self._outside_links:
            return False
        while name not in self._given and name + os.sep not in self._given:  # only a drive's root ends so
            name, found, _ = name.rpartition(os.sep)
            if not found:
                return False
        return not self._settings.excludes(path)

    def _covers_all(self, names: list[str]) -> bool:
        """The usual case, which is told without a look at each file."""
        is_whole = str(self.root) in self._given and not self._settings.exclude and not self._outside_links
        return is_whole and all(name.startswith(os.path.join(self.root, "")) for name in names[:1] + names[-1:])

    def read(self, path: Path) -> bytes:
        """A file's bytes as first read, or the first failure, so that every stage of a run sees the same."""
        data = self._contents.get(path)
        if data is None and path not in self._unreadable:
            try:
                with open(path, "rb", buffering=0) as file:
                    data = self._contents[path] = file.read()
            except OSError as error:
                self._unreadable[path] = f"Cannot read the file: {error.strerror}."
        if data is None:
            raise SourceError(path, self._unreadable[path])
        # A search by bytes would pass over such a source in silence.
        if data.startswith(UTF_16_MARKS) and path in self.files and mentions(data, b"openai", b"completion"):
            raise SourceError(path, UTF_16_REFUSAL)
        return data

    def fingerprint(self, path: Path) -> str:
        """Stands for a file's contents, or for why it cannot be read."""
        try:
            return digest(self.read(path)).hex()
        except SourceError as error:
            return ascii(error.failure.message)

    def probe(self, path: Path) -> str:
        """Look for a file that is not listed. The answer stands for its place and contents, and is empty if none."""
        if path not in self._probed:
            self._probed[path] = ""
            if os.path.isfile(path):
                real = absolute(path)  # what it includes depends on where a linked folder leads
                self._probed[path] = ascii(str(real)) + self.fingerprint(real)
        answer = self.asked.probes[str(path)] = self._probed[path]
        return answer

    def _add_given(self, path: str, listing: Listing) -> None:
        """What the user names is taken even where git ignores it."""
        if os.path.isdir(path):
            if path not in listing.folders:
                listing.walk(path)
            return
        is_unsaved = Path(path) in self._contents
        if not (is_unsaved or os.path.isfile(path)):
            listing.failures.append(Failure(Path(path), "There is no such file or folder."))
            return
        if is_manifest(path):
            listing.manifests.add(path)
        if path.lower().endswith(SOURCE_SUFFIXES) or is_unsaved or _is_python_script(path):
            listing.sources.add(path)
        elif path not in listing.manifests:
            self.notes.append(f"Skipped {display(path)}: it is not a Python file or a notebook.")
        if os.path.islink(path) and not is_unsaved:
            listing.links.add(path)

    def _sort_out_links(self, listing: Listing) -> dict[Path, Path]:
        """Lists each file once, and keeps a link from leading an edit out of the project."""
        links = {}
        listed_as: dict[str, str] = {}
        for link in sorted(listing.links):
            target = os.path.realpath(link)
            kind = listing.sources if link in listing.sources else listing.manifests
            is_covered = self.covers(Path(link))
            if target in kind or target in listed_as:
                target = listed_as.get(target, target)
                kind.discard(link)
                links[Path(link)] = Path(target)
                if is_covered and target not in self._outside_links:
                    self._given.add(target)
                continue
            listed_as[target] = link
            if is_covered and link not in self._given and not Path(target).is_relative_to(self.root):
                self._outside_links.add(link)
                self.notes.append(f"Skipped {display(link)}: it links out of the project. Name it to take it.")
        return links


def _manifests_beside(start: Path) -> Listing:
    """Without a marked root only the paths given are analysed, but the pins around them still hold."""
    cwd = Path.cwd()
    nearby = Listing()
    for folder in (start, *(parent for parent in start.parents if parent.is_relative_to(cwd))):
        nearby.walk(str(folder), recurse=False)
    return Listing(manifests=nearby.manifests, links=nearby.links & nearby.manifests, journals=nearby.journals)


def _is_python_script(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return bool(_PYTHON_SHEBANG.match(file.readline(200)))
    except OSError:
        return True  # reading it again reports why
