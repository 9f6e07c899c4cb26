"""How a project's files are arranged: what an import means, and what is published."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import Path

from migrator.project.files import Project
from migrator.project.root import folders_above
from migrator.syntax.source import SourceError

LARGE_LIBRARY_FILES = 60
# Projects name their own wrappers after these, but a bare import still means the real thing.
NEVER_LOCAL = sys.stdlib_module_names | {"openai", "anthropic", "groq", "litellm", "instructor", "pydantic"}
_TESTS = re.compile(r"(^|/)(tests?/|testing/|test_[^/]*$|[^/]*_test\.py$|tests\.py$|conftest\.py$)")


class Layout:
    def __init__(self, project: Project, sources: list[Path] | None = None) -> None:
        """`sources` are the files that can be imported, for another version of the project."""
        self.project, self._sources = project, sources
        self._nearby: dict[tuple[str, Path], list[Path]] = {}
        self._tests: dict[Path, bool] = {}
        self._published: dict[Path, bool] = {}
        self._linked: dict[Path, list[Path]] = {}

    @cached_property
    def _files(self) -> dict[str, Path]:
        """Each module's file, by its path without `.py` or `/__init__.py`."""
        links = ((link.as_posix(), target) for link, target in self.project.links.items())
        named = (*((path.as_posix(), path) for path in self._sources or self.project.files), *links)
        return {name[:-3].removesuffix("/__init__"): path for name, path in named if name.endswith(".py")}

    @cached_property
    def _folders(self) -> set[str]:
        return folders_above(self._files)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._files:
            found[name.rpartition("/")[2]].append(name)
        return found

    @property
    def outline(self) -> list[object]:
        """Stands for all that the layout makes of the project, other than its answers about modules by name."""
        needs = [(user, used) for user in self._wheels for used in self._wheels if self._depends(user, used)]
        return [*map(sorted, (self._distributions, self._large, self._applications, self._wheels)), needs]

    def forget(self) -> None:
        """From now on, the project hears again of each name that an answer depends on."""
        self._nearby.clear()
        self._published.clear()

    def file(self, package: Path) -> Path | None:
        self.project.asked.names.add(package.name)
        return self._files.get(package.as_posix())

    def spellings(self, path: Path) -> list[Path]:
        """A file's path, and those of the links to it."""
        return [path, *(link for link, target in self.project.links.items() if target == path)]

    def exists(self, package: Path) -> bool:
        return self.file(package) is not None or package.as_posix() in self._folders

    def is_package(self, folder: Path) -> bool:
        file = self.file(folder)
        return file is not None and file.name == "__init__.py"

    def is_test(self, path: Path) -> bool:
        if path not in self._tests:
            self._tests[path] = bool(_TESTS.search(path.as_posix().removeprefix(self.project.root.as_posix())))
        return self._tests[path]

    def top_level(self, name: str, importer: Path) -> list[Path]:
        """What `import name` may mean in a file; nothing if it is no module of the project."""
        if name in NEVER_LOCAL:
            return []
        # A script that is named after a library means the library, but a package may import its own parts.
        script = None if importer.name == "__init__.py" else importer
        near = [path for path in self._near(name, importer.parent) if not script or self.file(path) != script]
        if self.project.root.name == name:
            near.append(self.project.root)
        if found := [path for path in near if self.file(path)] or [path for path in near if self.exists(path)]:
            return found[:1]
        # Anything else can be reached through `sys.path` or an install.
        self.project.asked.names.add(name)
        far = map(Path, self._by_name.get(name, []))
        return [path for path in far if not self.is_package(path.parent) and self.file(path) != script]

    def _near(self, name: str, home: Path) -> list[Path]:
        if (name, home) not in self._nearby:
            above = [folder for folder in (home, *home.parents) if folder.is_relative_to(self.project.root)]
            roots = [root for folder in above for root in (folder, folder / "src")]
            # A package's own folder is on the path only when one of its files is run as a script.
            self._nearby[name, home] = [root / name for root in sorted(roots, key=self.is_package)]
        return self._nearby[name, home]

    @cached_property
    def _distributions(self) -> set[Path]:
        built = filter(self._is_built, self.project.manifests)
        return {manifest.parent.parent if manifest.name == "METADATA" else manifest.parent for manifest in built}

    def _is_built(self, manifest: Path) -> bool:
        if pyproject := self.project.pyproject(manifest):
            return pyproject.is_built
        return manifest.name in ("METADATA", "setup.py", "pyproject.toml")  # the last, then, cannot be read

    @cached_property
    def _applications(self) -> set[Path]:
        """Projects that are not built, such as the examples in a library's repository."""
        return {path.parent for path in self.project.manifests if self._is_project(path)} - self._distributions

    def _is_project(self, manifest: Path) -> bool:
        pyproject = self.project.pyproject(manifest)
        return bool(pyproject and "project" in pyproject.tables) and not any(map(self.is_package, manifest.parents[:2]))

    def distribution(self, path: Path) -> Path | None:
        """The folder from which the file's distribution is built."""
        return self._owners.get(path)

    @cached_property
    def _owned(self) -> dict[Path | None, list[Path]]:
        """Each distribution's files, and the loose ones."""
        if not self._distributions:
            return {}
        homes = {folder.as_posix(): None for folder in self._applications} | {"": None}
        owners: dict[str, Path | None] = {**homes, **{folder.as_posix(): folder for folder in self._distributions}}

        def owner_of(name: str) -> Path | None:
            if (folder := name.rpartition("/")[0]) not in owners:
                owners[folder] = owner_of(folder)
            return owners[folder]

        owned = defaultdict(list)
        for path in self.project.files:
            owned[owner_of(path.as_posix())].append(path)
        return owned

    @cached_property
    def _owners(self) -> dict[Path, Path]:
        return {path: folder for folder, paths in self._owned.items() if folder for path in paths}

    def is_published(self, path: Path) -> bool:
        """Whether other people's code may import the file."""
        if path not in self._published:
            home = self.distribution(path)
            # Within a package, a folder needs no `__init__.py` of its own.
            folders = path.parents[: len(path.parts) - len(home.parts)] if home else ()
            self._published[path] = any(map(self.is_package, folders)) and not self.is_test(path)
        return self._published[path]

    def published_as(self, path: Path) -> str:
        """The top package of a published file; else empty."""
        home = self.distribution(path)
        if not (home and self.is_published(path)):
            return ""
        return next((part for part in path.relative_to(home).parts if part != "src"), "")

    def is_large_library(self, path: Path) -> bool:
        return self.is_published(path) and self.distribution(path) in self._large

    @cached_property
    def _large(self) -> set[Path]:
        def is_large(distribution: Path) -> bool:
            sources = (path for path in self._owned.get(distribution, ()) if not self.is_test(path))
            return any(islice(sources, LARGE_LIBRARY_FILES, None))

        return set(filter(is_large, self._distributions))

    def is_near_large_library(self, path: Path) -> bool:
        own = self.distribution(path)
        return any(own is None or own == large or self._are_linked(own, large) for large in self._large)

    def linked_to(self, distribution: Path | None) -> list[Path]:
        """A distribution's own files, loose files, and those of the distributions that it names or that name it."""
        if distribution is None or len(self._distributions) == 1:
            return self.project.files
        if distribution not in self._linked:
            near = {distribution, None}
            near |= {d for d in self._distributions if self._are_linked(d, distribution)}
            self._linked[distribution] = sorted((path for one in near for path in self._owned.get(one, ())), key=str)
        return self._linked[distribution]

    def _are_linked(self, one: Path, other: Path) -> bool:
        return self._depends(one, other) or self._depends(other, one)

    def _depends(self, user: Path, used: Path) -> bool:
        # A built wheel lists all that it needs. Source trees of one repository may use each other undeclared.
        if user not in self._wheels or used not in self._wheels:
            return True
        (name, requirements), wanted = self._wheels[user], self._wheels[used][0]
        return wanted in requirements and wanted != name  # an extra may name its own wheel, but never another copy

    @cached_property
    def _wheels(self) -> dict[Path, tuple[str, set[str]]]:
        """The name and the requirements of each unpacked wheel."""
        wheels = {}
        for manifest in (path for path in self.project.manifests if path.name == "METADATA"):
            try:
                header = self.project.read(manifest).decode(errors="replace").lower().replace("_", "-")
            except SourceError:
                continue
            for name in re.findall(r"(?m)^name: *(\S+)", header)[:1]:
                wheels[manifest.parent.parent] = name, set(re.findall(r"(?m)^requires-dist: *([\w.-]+)", header))
        return wheels
