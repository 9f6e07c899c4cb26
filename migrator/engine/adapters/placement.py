"""Where a file's adapters live, and the import that reaches them however the file is loaded."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from migrator.edit.document import Document
from migrator.edit.statements import imports_of
from migrator.project.files import Project
from migrator.project.layout import Layout
from migrator.spec.adapters import generated_spans
from migrator.syntax.source import Source, SourceError
from migrator.syntax.tree import Node

_RUNS_ITSELF = re.compile(r"""\A#!|__name__\s*==\s*["']__main__""")
# A server imports such a file by a dotted name that is written on its command line.
_SERVED = re.compile(r"(?m)^(?:app|application)\b[^=\r\n]*=|^(?:async )?def (?:\w+_)?handler\(")
_IMPORT = re.compile(rb"(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*|[^\r\n#;]*)")
_STAR_IMPORT = re.compile(rb"(\w+) import \*")
_PATH_LOADERS = (b"spec_from_file_location", b"SourceFileLoader", b"run_path")
CHAT_CALL = re.compile(r"\.\s*completions\b|\bChatCompletion\s*\.")


@dataclass(frozen=True)
class Home:
    """The folder of a shared module, and what comes before the module's name in one file's import of it."""

    folder: Path
    prefix: str = ""


class Placement:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.layout = Layout(project)
        self._imported_bare: dict[Path, bool] = {}

    def home(self, source: Source, document: Document) -> Home | None:
        """None where no import is sure to work, so that the adapters go inline."""
        path = source.path
        if source.is_notebook or re.search(r"(?m)^# /// script", source.text):
            return None
        if path in self.project.ignored:  # a new module beside it would never be committed
            return None
        imports = imports_of(document.body)
        if levels := [len(found.module) - len(found.module.lstrip(".")) for found in imports if not found.package]:
            return self._relative(path, max(levels))
        reached = list(self._reached(source, document))
        for top in reached:
            if path.is_relative_to(top) and (not self.layout.is_package(top.parent) or top.parent == self.project.root):
                return self._absolute(path, top)
        as_top_level, as_member = self._importers(path)
        has_entry = bool(_RUNS_ITSELF.search(source.text)) or path.name == "__main__.py"
        is_script = has_entry or (not as_member and any(map(_does_work, document.body)))
        in_package = self.layout.is_package(path.parent)
        if path.name == "__init__.py" and not has_entry:
            return self._relative(path)
        if (in_package or as_member) and not (is_script or as_top_level):
            return self._relative(path)
        folder = self._import_root(source, reached, is_sure=not as_member and (is_script or as_top_level))
        if folder is None or self._ships_single_files(path, folder):
            return None
        # Type checkers do not look for top-level modules inside a package.
        return None if self.layout.is_package(folder) and folder != self.project.root else Home(folder)

    def local_names(self, path: Path, document: Document) -> set[str]:
        """The top-level modules of the project that a file imports."""
        return {found.package for found in imports_of(document.body) if self.layout.top_level(found.package, path)}

    def _reached(self, source: Source, document: Document) -> Iterator[Path]:
        """The project's top-level modules and packages that the file imports before it needs an adapter."""
        call = CHAT_CALL.search(source.text) if "sys.path" in source.text else None
        for found in imports_of(node for node in document.body if not call or node.lo < call.start()):
            for top in self.layout.top_level(found.package, source.path):
                module = top.joinpath(*found.module.split(".")[1:])
                if self.layout.file(module) or self.layout.file(module / (found.name or "")):
                    yield top

    def _relative(self, path: Path, levels: int = 1) -> Home:
        folder = path.parent
        while folder != self.project.root and self.layout.is_package(folder.parent):
            is_reached = len(path.relative_to(folder).parts) < levels
            if not is_reached and self._is_on_path(folder):
                break
            folder = folder.parent
        return Home(folder, "." * len(path.relative_to(folder).parts))

    def _is_on_path(self, package: Path) -> bool:
        """Whether a package may be a top-level one, although the folder above it has an `__init__.py` too."""
        above = package.parent
        if above == self.project.root or above.name == "src":
            return True
        if package not in self._imported_bare:
            found = (pair for path in self.project.files for pair in self._imports_naming(path, package.name))
            tops = {dotted.partition(".")[0] for module, names in found for dotted in ([module] if module else names)}
            self._imported_bare[package] = package.name in tops and bool(self.layout.top_level(package.name, package))
        return self._imported_bare[package]

    def _absolute(self, path: Path, top: Path) -> Home:
        """A namespace can span distributions, so the module goes in the first real package below it."""
        below = (folder for folder in reversed(path.parents) if folder.is_relative_to(top))
        folder = next(filter(self.layout.is_package, below), top)
        return Home(folder, ".".join(folder.relative_to(top.parent).parts) + ".")

    def _import_root(self, source: Source, reached: list[Path], is_sure: bool) -> Path | None:
        """A folder that is on `sys.path` when the file runs. `is_sure` says that the file is a top-level module."""
        folder = source.path.parent
        if any(top.parent == folder for top in reached):
            return folder
        for top in reached:
            # A package may be installed, which says nothing about the folder that holds it.
            if source.path.is_relative_to(top.parent) and self.layout.file(top) == top.with_suffix(".py"):
                return top.parent
        if folder.name == "pages" and "streamlit" in source.text:
            return folder.parent if folder.parent in self._files_by_folder else None
        has_company = any(path != source.path for path in self._files_by_folder.get(folder, []))
        is_top_level = folder == self.project.root and not self.layout.is_package(folder)
        is_sure = is_sure and not _SERVED.search(source.text) and not self.layout.is_test(source.path)
        is_sure = is_sure and not self._loads_by_path
        if not source.path.suffix:  # such a script gets installed by itself
            return None
        return folder if has_company and (is_top_level or is_sure) else None

    def _importers(self, path: Path) -> tuple[bool, bool]:
        """Whether some file imports this one by its bare name, and whether some file does through its folder."""
        stem, folder = path.stem, path.parent
        as_top_level = as_member = False
        may_be_local = any(self.layout.top_level(stem, folder / "other.py"))
        for other in self.project.files:
            for module, names in self._imports_naming(other, stem) if other != path else ():
                for dotted in (module, *(f"{module.removesuffix('.')}.{name}" if module else name for name in names)):
                    as_top_level |= dotted == stem and may_be_local
                    is_sibling = dotted == f".{stem}" and other.parent == folder
                    as_member |= is_sibling or f".{dotted}".endswith(f".{folder.name}.{stem}")
        return as_top_level, as_member

    def _imports_naming(self, path: Path, word: str) -> list[tuple[str, list[str]]]:
        """The module after `from`, and the names after `import`, of each import that holds the word."""
        data, needle = self._read(path), word.encode(errors="replace")
        if needle not in data:
            return []
        if path.suffix == ".ipynb":
            data = data.replace(b'"', b"\n").replace(b"\\n", b"\n")
        found = (match for match in _IMPORT.finditer(data.removeprefix(b"\xef\xbb\xbf")) if needle in match[0])
        return [((m[1] or b"").decode(), _names_in(m[2].decode(errors="replace"))) for m in found]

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
        return any(definition.search(text) and not generated_spans(text) for text in self._starred_texts)

    @cached_property
    def _starred_texts(self) -> list[str]:
        found = {match[1] for path in self.project.files for match in _STAR_IMPORT.finditer(self._read(path))}
        stems = {stem.decode() for stem in found}
        starred = (path for path in self.project.files if path.stem in stems or path.parent.name in stems)
        return [self._read(path).decode(errors="replace") for path in starred]

    @cached_property
    def _loads_by_path(self) -> bool:
        """Whether some file may be run as a plugin, without its folder on `sys.path`."""
        return any(word in data for data in map(self._read, self.project.files) for word in _PATH_LOADERS)

    @cached_property
    def _files_by_folder(self) -> dict[Path, list[Path]]:
        folders: dict[Path, list[Path]] = {}
        for path in self.project.files:
            if path.suffix == ".py":
                folders.setdefault(path.parent, []).append(path)
        return folders


def _names_in(clause: str) -> list[str]:
    return re.findall(r"[\w.]+", re.sub(r"\sas\s+\w+", "", clause)) or [""]


def _does_work(statement: Node) -> bool:
    if statement.is_a("Import", "ImportFrom"):  # these run a file by its path
        return any(found.package in ("chainlit", "streamlit") for found in imports_of([statement]))
    is_call = statement.kind == "Expr" and statement["value"].kind == "Call"
    return is_call or statement.is_a("For", "While", "With")
