"""The files that a run analyses, and those among them that it may report on and edit."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from migrator.model.results import Failure
from migrator.model.settings import Settings, SettingsTree
from migrator.project.cache import digest
from migrator.project.git import Index
from migrator.project.pyproject import Pyproject
from migrator.project.root import absolute, common_folder, display, is_repository, marked_root
from migrator.project.texts import Texts
from migrator.project.walk import SOURCE_SUFFIXES, Listing, is_manifest, is_python_script
from migrator.syntax.source.text import UTF_16_MARKS, UTF_16_REFUSAL, SourceError, mentions

ALL_SELECTED = "all"


class Barrier(NamedTuple):
    """Why a file may not be edited."""

    reason: str  # follows "the file is"
    way_forward: str


OUTSIDE_THE_PATHS = Barrier("outside the paths given", "Add it to the paths.")
_EXCLUDED = Barrier("excluded", "Take it out of `exclude`, or migrate this by hand.")
_NOT_CHECKED_OUT = Barrier("outside the sparse checkout", "Check it out with `git sparse-checkout add`.")
_IN_ANOTHER_REPOSITORY = Barrier("in another repository", "Migrate both repositories by hand.")
_NOT_FETCHED = "It is outside the sparse checkout, and git does not have its contents."


class Asked(NamedTuple):
    """What a project has answered, beyond the contents of its sources."""

    probes: dict[str, str]
    covered: dict[str, bool]
    texts: dict[str, str]
    manifests: dict[str, str]
    pins: dict[tuple[str, tuple[str, ...]], str]  # for a file and some packages
    names: set[str]  # of the modules and folders that were looked for; with a final slash, of folders that were listed

    @classmethod
    def empty(cls) -> "Asked":
        return cls({}, {}, {}, {}, {}, set())


# The same settings for every file, or a function that reads them from the project's `settings_files`.
SettingsSource = Settings | Callable[["Project"], SettingsTree]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


class Project:
    root: Path
    files: list[Path]  # every source of the project, sorted
    selected: frozenset[Path]  # the files within the paths given that are not excluded
    manifests: list[Path]
    javascript: list[Path]  # JavaScript and TypeScript within the paths given, which is never analysed
    absent: list[Path]  # members of `files` or `manifests` that a sparse checkout leaves out
    ignored: set[Path]  # files that count because git tracks them, although it would ignore new ones like them
    links: dict[Path, Path]  # symbolic links to members of `files` or `manifests`, which are not listed again
    failures: list[Failure]  # paths given, or folders within them, that could not be listed
    journals: list[Path]  # of runs of `fix` that have not finished
    settings_files: list[Path]  # each pyproject.toml that may have a say
    settings: SettingsTree
    notes: list[str]
    # Long stages call `project.progress("Parsing", done, total)`. At a terminal it draws a bar.
    progress: Callable[[str, int, int], None]

    @classmethod
    def find(
        cls, paths: Sequence[Path], settings: SettingsSource, unsaved: Mapping[Path, bytes] | None = None
    ) -> "Project":
        """`unsaved` holds contents that stand in for files, which need not exist."""
        return cls(paths or [Path()], settings, unsaved or {})

    def __init__(self, paths: Sequence[Path], settings: SettingsSource, unsaved: Mapping[Path, bytes]) -> None:
        self._contents = {absolute(path): data for path, data in unsaved.items()}
        self._unreadable: dict[Path, str] = {}
        self._given = {str(absolute(path)) for path in paths}
        self._probed: dict[Path, str] = {}
        self._pyprojects: dict[Path, Pyproject] = {}
        self._outside_links: set[str] = set()
        self.notes, self.failures = [], []
        self.asked = Asked.empty()
        self.progress = no_progress

        start = common_folder(paths)
        marked = marked_root(start)
        self.root = marked or start
        self._index = Index(self.root)
        listing = self._list(is_marked=bool(marked))
        if self._index.error and not self._index.absent:
            self.notes.append(
                f"Tracked files that are ignored or not checked out went unseen. git: {self._index.error}"
            )
        self._repositories = tuple(os.path.join(folder, "") for folder in listing.repositories)
        self.files = []
        self.absent = [
            Path(path) for path in self._index.absent if path in listing.sources or path in listing.manifests
        ]
        self.settings_files = [Path(path) for path in sorted(listing.settings_files) if self._is_own(path)]
        self.settings = SettingsTree(settings) if isinstance(settings, Settings) else settings(self)
        self.links = self._resolve_links(listing)
        above = (str(folder) for folder in self.root.parents if not marked and folder.is_relative_to(Path.cwd()))
        own = (folder for folder in listing.folders if self._is_own(os.path.join(folder, "")))
        self.texts = Texts({str(self.root), *above, *own})

        names = sorted(listing.sources)
        self.files = list(map(Path, names))
        self.ignored = set(map(Path, listing.ignored & listing.sources))
        self.manifests = [Path(path) for path in sorted(listing.manifests)]
        self.journals = [Path(path) for path in sorted(listing.journals) if self._is_own(path)]
        self.selected = frozenset(self.files if self._covers_all(names) else filter(self._covers, self.files))
        self.javascript = [Path(path) for path in sorted(listing.javascript) if self._is_given(path)]
        self.failures += [failure for failure in listing.failures if self.covers(failure.path)]
        for folder in map(Path, sorted(listing.repositories)):
            if self._is_given(str(folder)) and not self.settings.of(folder).excludes_folder(folder):
                self.notes.append(f"Skipped {display(folder)}: it is another repository or work tree.")

    def _list(self, *, is_marked: bool) -> Listing:
        listing = Listing(self._index) if is_marked else _manifests_beside(self.root, self._index)
        if is_marked:
            listing.walk(str(self.root))
            listing.add_absent(str(self.root))
        for path in sorted(self._given):
            if other := self._other_repository(path):
                message = f"It belongs to another repository. Run migrate on {display(other)} by itself."
                self.failures.append(Failure(Path(path), message))
                self._given.remove(path)
            else:
                self._add_given(path, listing)
        # Git ends the search for settings. Without it, the root depends on the paths given, so it must not.
        if not is_repository(self.root):
            files = (folder / "pyproject.toml" for folder in (self.root, *self.root.parents))
            listing.settings_files.update(str(file) for file in files if os.path.isfile(file))
        return listing

    def _other_repository(self, path: str) -> Path | None:
        """The top of the nested repository that holds a path."""
        return next(filter(is_repository, self._folders_below_root(path)), None)

    def _folders_below_root(self, path: str) -> Iterator[Path]:
        """The path itself, then the folders above it."""
        while len(path) > len(str(self.root)) and path.startswith(os.path.join(self.root, "")):
            yield Path(path)
            path = os.path.dirname(path)

    def _is_own(self, path: str) -> bool:
        return not path.startswith(self._repositories)

    @property
    def is_all_selected(self) -> bool:
        return len(self.selected) == len(self.files)

    @cached_property
    def selection(self) -> str:
        """Stands for which of the files are selected."""
        if self.is_all_selected:
            return ALL_SELECTED
        return digest(ascii(sorted(map(str, self.selected))).encode()).hex()

    @property
    def limits(self) -> list[object]:
        """Stands for what cannot be edited or seen, whichever paths are given."""
        return [sorted(self._repositories), self.absent, self.has_unseen_code]

    def files_named(self, stems: Set[str]) -> list[Path]:
        self.asked.names.update(stems)
        return [path for path in self.files if path.stem in stems] if stems else []

    def files_under(self, folder: Path) -> list[Path]:
        self.asked.names.add(f"{folder.name}/")
        return [path for path in self.files if path.is_relative_to(folder)]

    def covers(self, path: Path) -> bool:
        """Whether an absolute path, which need not exist, may be reported on and edited."""
        answer = self.asked.covered[str(path)] = self._covers(path)
        return answer

    def barrier(self, path: Path) -> Barrier | None:
        """Why a path is not covered."""
        return None if self.covers(path) else self._lasting_barrier(path) or OUTSIDE_THE_PATHS

    def _covers(self, path: Path) -> bool:
        name = str(path)
        return self._is_given(name) and name not in self._outside_links and not self._lasting_barrier(path)

    def _lasting_barrier(self, path: Path) -> Barrier | None:
        if str(path) in self._index.absent:
            return _NOT_CHECKED_OUT
        if not self._is_own(str(path)):
            return _IN_ANOTHER_REPOSITORY
        return _EXCLUDED if self.settings.of(path).excludes(path) else None

    def _is_given(self, name: str) -> bool:
        while name not in self._given and name + os.sep not in self._given:  # only a drive's root ends so
            name, found, _ = name.rpartition(os.sep)
            if not found:
                return False
        return True

    def touches(self, folder: Path) -> bool:
        """Whether the paths given include any part of a folder."""
        inside = os.path.join(folder, "")
        return self._is_given(str(folder)) or any(name.startswith(inside) for name in self._given)

    def _covers_all(self, names: list[str]) -> bool:
        """The usual case, which is told without a look at each file."""
        has_exceptions = self._outside_links or self._repositories or self.absent
        if str(self.root) not in self._given or has_exceptions or any(each.exclude for each in self.settings.all):
            return False
        return all(name.startswith(os.path.join(self.root, "")) for name in names[:1] + names[-1:])

    def read(self, path: Path) -> bytes:
        """A file's bytes as first read, or the first failure, so that every stage of a run sees the same."""
        data = self._contents.get(path)
        if data is None and path not in self._unreadable and str(path) in self._index.absent:
            self._read_absent(path)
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

    def pyproject(self, path: Path) -> Pyproject | None:
        """None for another kind of manifest, and for one that cannot be read."""
        if path.name == "pyproject.toml" and path not in self._pyprojects:
            with suppress(SourceError):
                self._pyprojects[path] = Pyproject(path, self.read(path))
        return self._pyprojects.get(path)

    def _read_absent(self, wanted: Path) -> None:
        """All at once, as one process for each would be slow."""
        paths = [path for path in {wanted, *self.absent} if path not in self._contents and path not in self._unreadable]
        contents = self._index.contents(list(map(str, paths)))
        for path in paths:
            if str(path) in contents:
                self._contents[path] = contents[str(path)]
            else:
                self._unreadable[path] = _NOT_FETCHED

    @cached_property
    def has_unseen_code(self) -> bool:
        """Whether a partial clone lacks some sources, which may then use anything."""
        if not self.absent:
            return self._index.is_sparse and bool(self._index.error)
        sources = set(self.absent).intersection(self.files)
        if sources:
            self._read_absent(min(sources))
        return not sources.isdisjoint(self._unreadable)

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
            if os.path.isfile(path) or os.path.normpath(path) in self._index.absent:
                real = absolute(path)  # what it includes depends on where a linked folder leads
                self._probed[path] = ascii(str(real)) + self.fingerprint(real)
        answer = self.asked.probes[str(path)] = self._probed[path]
        return answer

    def texts_holding(self, word: str) -> dict[Path, bytes]:
        """The small text files other than sources that hold a word."""
        found, self.asked.texts[word] = self.texts.holding(word)
        return found

    def manifests_matching(self, pattern: str) -> dict[Path, bytes]:
        """The readable manifests in which a pattern of ASCII is found, in UTF-16 too."""
        found = {}
        for path in self.manifests:
            with suppress(SourceError):
                if re.search(pattern.encode(), self.read(path).replace(b"\0", b"")):
                    found[path] = self.read(path)
        self.asked.manifests[pattern] = digest(ascii(found).encode()).hex()
        return found

    def _add_given(self, path: str, listing: Listing) -> None:
        """What the user names is taken even where git ignores it."""
        # Nothing is listed yet of an ignored folder, or of a project that lies under an unmarked root.
        unlisted = (folder for folder in self._folders_below_root(path) if str(folder) not in listing.folders)
        for folder in [folder for folder in unlisted if os.path.isfile(folder / "pyproject.toml")]:
            listing.walk(str(folder))
        if os.path.isdir(path):
            if path not in listing.folders or path in listing.ignored:
                listing.walk(path)
            return
        is_unsaved = Path(path) in self._contents
        if not (is_unsaved or os.path.isfile(path)):
            listing.failures.append(Failure(Path(path), "There is no such file or folder."))
            return
        if is_manifest(path):
            listing.manifests.add(path)
        if path.lower().endswith(SOURCE_SUFFIXES) or is_unsaved or is_python_script(path, if_unreadable=True):
            listing.sources.add(path)
        elif path not in listing.manifests and "PRE_COMMIT" not in os.environ:  # a hook gets all that may be scripts
            self.notes.append(f"Skipped {display(path)}: it is not a Python file or a notebook.")
        if os.path.islink(path) and not is_unsaved:
            listing.links.add(path)

    def _resolve_links(self, listing: Listing) -> dict[Path, Path]:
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
            leads_out = not Path(target).is_relative_to(self.root) and link not in self._given
            if is_covered and (leads_out or self._other_repository(target)):
                self._outside_links.add(link)
                advice = " Name it to take it." if leads_out else ""
                self.notes.append(f"Skipped {display(link)}: it links out of the project.{advice}")
        return links


def _manifests_beside(start: Path, index: Index) -> Listing:
    """Without a marked root only the paths given are analysed, but the pins around them still hold."""
    cwd = Path.cwd()
    nearby = Listing(index)
    for folder in (start, *(parent for parent in start.parents if parent.is_relative_to(cwd))):
        nearby.walk(str(folder), recurse=False)
    return Listing(index, manifests=nearby.manifests, links=nearby.links & nearby.manifests, journals=nearby.journals)
