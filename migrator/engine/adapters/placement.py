"""Where a file's adapters live, and the import that reaches them however the file is loaded."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from migrator.edit.names import first_statement, uses
from migrator.edit.statements import imports_of, is_import, top_imports
from migrator.project.imports import Import
from migrator.project.workspace import Workspace
from migrator.spec.adapters import MODULE_HEADER, generated_spans
from migrator.syntax.contexts import comparison_of
from migrator.syntax.module import Module
from migrator.syntax.source import SourceError
from migrator.syntax.tree import Node

_PATH_LOADERS = ("spec_from_file_location", "SourceFileLoader", "run_path")


@dataclass(frozen=True)
class Home:
    """The folder of a shared module, and what comes before the module's name in one file's import of it."""

    folder: Path
    prefix: str = ""


class Placement:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.project, self.layout = workspace, workspace.project, workspace.layout

    def home(self, module: Module) -> Home | None:
        """None where no import is sure to work, so that the adapters go inline."""
        path, source = module.path, module.source
        is_standalone = any(source.text.startswith("# /// script", start) for start, _ in module.comments)
        if source.is_notebook or is_standalone or generated_spans(source.text):
            return None
        if path in self.project.ignored:  # a new module beside it would never be committed
            return None
        if level := max((found.level for found in top_imports(module)), default=0):
            return self._relative(path, level)
        tops = list(self._imported_tops(module))
        runs_by_itself = _has_entry(module) or any(map(_does_work, module.root.children))
        in_time = [top for top in tops if _is_imported_early(top, module)]
        for top in in_time if runs_by_itself else tops:
            if path.is_relative_to(top) and (not self.layout.is_package(top.parent) or top.parent == self.project.root):
                return self._absolute(path, top)
        if package := next((top for top in in_time if self._lends_its_module(top, path)), None):
            return Home(package, f"{package.name}.")
        as_top_level, as_member = self._importers(path)
        has_entry = _has_entry(module)
        is_script = has_entry or (not as_member and any(map(_does_work, module.root.children)))
        in_package = self.layout.is_package(path.parent)
        if path.name == "__init__.py" and not has_entry:
            return self._relative(path)
        if (in_package or as_member) and not (is_script or as_top_level):
            return self._relative(path)
        folder = self._import_root(module, tops, is_sure=not as_member and (is_script or as_top_level))
        if folder is None or self._ships_single_files(path, folder):
            return None
        # Type checkers do not look for top-level modules inside a package.
        return None if self.layout.is_package(folder) and folder != self.project.root else Home(folder)

    def _lends_its_module(self, top: Path, path: Path) -> bool:
        """Whether a file can use the module of a package that it imports, which has one or has calls of its own."""
        services = {manifest.parent for manifest in self.project.manifests}
        is_same_service = services.intersection(path.parents) == services.intersection(top.parents)
        if not is_same_service or not self.layout.is_package(top) or self.layout.is_package(top.parent):
            return False
        if self.layout.is_published(top / "__init__.py") and not self.layout.is_test(path):
            return False  # an example may be run against a release
        holders = (*self.workspace.holding("completions"), *self.workspace.holding(MODULE_HEADER))
        return any(holder.is_relative_to(top) for holder in holders)

    def local_names(self, module: Module) -> set[str]:
        """The top-level modules of the project that a file imports."""
        return {found.package for found in top_imports(module) if self.layout.top_level(found.package, module.path)}

    def _imported_tops(self, module: Module) -> Iterator[Path]:
        """The project's top-level modules and packages that the file imports before it needs an adapter."""
        changes_path = any(node.dotted == "sys.path" for node in module.attributes["path"])
        end = first_statement(module.root, chat_calls(module) if changes_path else [])
        for found in imports_of(node for node in module.root.children if node.lo < end):
            for top in self.layout.top_level(found.package, module.path):
                origin = top.joinpath(*found.module.split(".")[1:])
                if self.layout.file(origin) or self.layout.file(origin / found.name):
                    yield top

    def _relative(self, path: Path, levels: int = 1) -> Home:
        folder = path.parent
        while folder != self.project.root and self.layout.is_package(folder.parent):
            is_climbed_past = len(path.relative_to(folder).parts) < levels
            if not is_climbed_past and self._is_on_path(folder):
                break
            folder = folder.parent
        return Home(folder, "." * len(path.relative_to(folder).parts))

    def _is_on_path(self, package: Path) -> bool:
        """Whether a package may be a top-level one, although the folder above it has an `__init__.py` too."""
        above = package.parent
        if above == self.project.root or above.name == "src":
            return True
        is_imported = any(found.package == package.name for _, found in self._imports_in_files_holding(package.name))
        return is_imported and bool(self.layout.top_level(package.name, package))

    def _absolute(self, path: Path, top: Path) -> Home:
        """A namespace can span distributions, so the module goes in the first real package below it."""
        below = (folder for folder in reversed(path.parents) if folder.is_relative_to(top))
        folder = next(filter(self.layout.is_package, below), top)
        return Home(folder, ".".join(folder.relative_to(top.parent).parts) + ".")

    def _import_root(self, module: Module, tops: list[Path], is_sure: bool) -> Path | None:
        """A folder that is on `sys.path` when the file runs. `is_sure` says that the file is a top-level module."""
        folder = module.path.parent
        if any(top.parent == folder for top in tops):
            return folder
        for top in tops:
            # A package may be installed, which says nothing about the folder that holds it.
            if module.path.is_relative_to(top.parent) and self.layout.file(top) == top.with_suffix(".py"):
                return top.parent
        if folder.name == "pages" and any(Import.of(alias).package == "streamlit" for alias in module.imports):
            return folder.parent if folder.parent in self._files_by_folder else None
        has_company = any(path != module.path for path in self._files_by_folder.get(folder, []))
        is_top_level = folder == self.project.root and not self.layout.is_package(folder)
        is_sure = is_sure and not _is_served(module) and not self._is_for_a_test_runner(module)
        is_sure = is_sure and not self._loads_by_path
        if not module.path.suffix:  # such a script gets installed by itself
            return None
        return folder if has_company and (is_top_level or is_sure) else None

    def _is_for_a_test_runner(self, module: Module) -> bool:
        """A runner may import a file by a dotted name. But many a `test_*.py` is a script that has no test."""
        has_tests = any(node.kind == "FunctionDef" and node.text.startswith("test") for node in module.nodes)
        is_script = module.path.name.startswith("test_") and not has_tests
        return self.layout.is_test(module.path) and not is_script

    def _importers(self, path: Path) -> tuple[bool, bool]:
        """Whether some file imports this one by its bare name, and whether some file does through its folder."""
        stem, folder = path.stem, path.parent
        as_top_level = as_member = False
        may_be_local = any(self.layout.top_level(stem, folder / "other.py"))
        for other, found in self._imports_in_files_holding(stem):
            names = {found.module, found.dotted} if other != path else set()
            as_top_level |= stem in names and may_be_local
            is_sibling = f".{stem}" in names and other.parent == folder
            as_member |= is_sibling or any(f".{name}".endswith(f".{folder.name}.{stem}") for name in names)
        return as_top_level, as_member

    def _imports_in_files_holding(self, word: str) -> Iterator[tuple[Path, Import]]:
        return ((path, found) for path in self.workspace.holding(word) for found in self.workspace.imports(path))

    def _ships_single_files(self, path: Path, folder: Path) -> bool:
        """Whether a build or an image takes files by name, so that a new module in the folder would be left out."""
        stems = {file.stem for file in self._files_by_folder.get(folder, [])}
        for manifest in (path for path in self.project.manifests if path.parent in (folder, folder.parent)):
            if pyproject := self.project.pyproject(manifest):
                if pyproject.ships_single_modules(stems):
                    return True
            elif re.search(rb"py[-_]modules", self._read(manifest)):
                return True
        copies_it = re.compile(rb"(?mi)^\s*(?:COPY|ADD)\b.*\b%s\b" % re.escape(os.fsencode(path.name)))
        images = (file for place in {folder, self.project.root} for file in place.glob("*Dockerfile*"))
        return any(copies_it.search(self._read(file)) for file in images)

    def _read(self, path: Path) -> bytes:
        try:
            return self.project.read(path)
        except SourceError:  # the analysis reports it
            return b""

    def may_be_starred_over(self, name: str) -> bool:
        """Whether an `import *` may mix up an adapter of this name with the project's own function."""
        definition = re.compile(rf"(?m)^(?:async )?def {name}\(")
        homes = self.workspace.holding(f"def {name}(")
        starred = (path for path in homes if not self._starred_stems.isdisjoint((path.stem, path.parent.name)))
        texts = (self._read(path).decode(errors="replace") for path in starred)
        return any(definition.search(text) and not generated_spans(text) for text in texts)

    @cached_property
    def _starred_stems(self) -> set[str]:
        stars = (found for _, found in self._imports_in_files_holding("import *") if found.name == "*")
        return {found.module.rpartition(".")[2] for found in stars}

    @cached_property
    def _loads_by_path(self) -> bool:
        """Whether some file may be run as a plugin, without its folder on `sys.path`."""
        return any(map(self.workspace.holding, _PATH_LOADERS))

    @cached_property
    def _files_by_folder(self) -> dict[Path, list[Path]]:
        folders: dict[Path, list[Path]] = {}
        for path in self.project.files:
            if path.suffix == ".py":
                folders.setdefault(path.parent, []).append(path)
        return folders


def chat_calls(module: Module) -> list[Node]:
    """What looks like part of a call to Chat Completions."""
    old = (*module.names["ChatCompletion"], *module.attributes["ChatCompletion"])
    return [*module.attributes["completions"], *(node for node in old if node.parent.kind == "Attribute")]


def _is_imported_early(package: Path, module: Module) -> bool:
    """If not, an import of ours would load the package sooner, and so before the code that prepares it."""
    statements = module.root.children
    definitions = [node for node in statements if node.is_a("FunctionDef", "ClassDef")]
    end = first_statement(module.root, [*definitions, *chat_calls(module)])
    return any(found.package == package.name for found in imports_of(node for node in statements if node.lo < end))


def _has_entry(module: Module) -> bool:
    tests = filter(None, map(comparison_of, module.names["__name__"]))
    has_guard = any(test.operator == "Equal" and test.other.string == "__main__" for test in tests)
    return has_guard or module.source.text.startswith("#!") or module.path.name == "__main__.py"


def _is_served(module: Module) -> bool:
    """A server imports such a file by a dotted name that is written on its command line."""
    apps = {node.start for name in ("app", "application") for node in uses(module, name)}
    handlers = (
        node for node in module.root.children if node.kind == "FunctionDef" and f"_{node.text}".endswith("_handler")
    )
    return any(node.start in apps for node in module.root.children) or any(handlers)


def _does_work(statement: Node) -> bool:
    if is_import(statement):  # these run a file by its path
        return any(found.package in ("chainlit", "streamlit") for found in imports_of([statement]))
    is_call = statement.kind == "Expr" and statement["value"].kind == "Call"
    return is_call or statement.is_a("For", "While", "With")
