"""Gives each file the adapters that its rewritten code calls."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from migrator.edit.document import Document, outermost_function
from migrator.edit.imports import insert_import
from migrator.edit.statements import Import
from migrator.engine.adapters.copies import reusable_names
from migrator.engine.adapters.copying import (
    copy_into,
    free_name,
    imports_openai_late,
    needs_openai_to_load,
    new_module,
)
from migrator.engine.adapters.placement import Home, Placement
from migrator.model.results import Change
from migrator.project.files import Project
from migrator.spec.adapters import MODULE_NAME, generated_spans
from migrator.syntax.parse import ParseError, parse
from migrator.syntax.source import Source, SourceError, load_source
from migrator.syntax.tree import Node


@dataclass
class _SharedModule:
    path: Path
    existing: Source | None
    wanted: dict[Source, set[str]] = field(default_factory=dict)  # by the file that imports them

    def name_of(self, adapter: str) -> str:
        return _name_in(self.document, adapter) if self.existing else adapter

    @cached_property
    def document(self) -> Document:
        return Document.of(self.existing.text if self.existing else "")

    def change(self) -> Change:
        wanted = set().union(*self.wanted.values())
        if self.existing is None:
            newline = min(self.wanted, key=lambda source: source.path).newline
            return Change(self.path, None, new_module(wanted).replace("\n", newline).encode())
        text, newline = self.existing.text, self.existing.newline
        present = reusable_names(self.document)
        if text == new_module(present).replace("\n", newline):  # nobody has edited it
            text = new_module({*present, *wanted}).replace("\n", newline)
        else:
            text = copy_into(self.existing, text, {name: self.name_of(name) for name in wanted})
        return Change(self.path, self.existing.data, self.existing.encode(text))


class Installer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._placement = Placement(project)
        self._homes: dict[Path, Home | None] = {}
        self._modules: dict[Path, _SharedModule] = {}

    def names_for(self, source: Source, wanted: set[str]) -> dict[str, str]:
        """What the file calls each adapter. A name does not depend on which others are wanted."""
        return {name: self._local_name(source, name) for name in sorted(wanted)}

    def add_to(self, source: Source, text: str, wanted: set[str]) -> str:
        """The rewritten `text` with the adapters imported or defined. A second call for a file replaces the first."""
        names = self.names_for(source, wanted)
        if not names:
            return text
        if (home := self._home(source)) is None:
            return copy_into(source, text, names)
        self._module(home).wanted[source] = set(wanted)
        document = Document.of(text)
        local = {self._import(home, "").package, *self._placement.local_names(source.path, document)}
        is_late = self._imports_late(source, document)
        for name, local_name in names.items():
            new = self._import(home, name).called(local_name)
            if functions := _functions_using(document, local_name) if is_late else {}:
                insert = partial(insert_import, document, new, source, local=local)
                versions = ((function, insert(block=function, before=at)) for function, at in functions.items())
                document = Document.of(document.joined(versions))
            else:
                before = document.first_use([local_name])
                document = Document.of(insert_import(document, new, source, before=before, local=local))
        return document.text

    def discard(self, source: Source) -> None:
        """Take back `add_to` for a file that will not be written after all."""
        for module in self._modules.values():
            module.wanted.pop(source, None)

    def modules(self) -> list[Change]:
        """The shared modules that are new, or lack something."""
        changes = (module.change() for _, module in sorted(self._modules.items()) if module.wanted)
        return [change for change in changes if change.before != change.after]

    def _home(self, source: Source) -> Home | None:
        if source.path not in self._homes:
            is_inline = bool(generated_spans(source.text))
            self._homes[source.path] = None if is_inline else self._placement.home(source, Document.of(source.text))
        return self._homes[source.path]

    def _import(self, home: Home, name: str) -> Import:
        module = self._module(home)
        return Import(home.prefix + module.path.stem, module.name_of(name) if name else "")

    def _local_name(self, source: Source, name: str) -> str:
        document, home = Document.of(source.text), self._home(source)

        def is_unused(local: str) -> bool:
            return not document.mentions(local) and not self._placement.may_be_starred_over(local)

        if home is None:
            return reusable_names(document).get(name) or free_name(name, is_unused)

        def is_free(local: str) -> bool:
            ours, nodes = self._import(home, name).called(local), document.bindings.get(local)
            if not nodes:
                return is_unused(local)
            return all(node.kind == "ImportAlias" and Import.of(node) == ours for node in nodes)

        return free_name(self._module(home).name_of(name), is_free)

    def _imports_late(self, source: Source, document: Document) -> bool:
        """Whether a top-level import could make an optional SDK a required one."""
        if needs_openai_to_load(document):
            return False
        return imports_openai_late(document) or self._placement.layout.is_published(source.path)

    def _module(self, home: Home) -> _SharedModule:
        if home.folder not in self._modules:
            self._modules[home.folder] = next(self._usable_modules(home.folder, is_top_level=not home.prefix))
        return self._modules[home.folder]

    def _usable_modules(self, folder: Path, *, is_top_level: bool) -> Iterator[_SharedModule]:
        """Ours from an earlier run, or one whose name is free."""
        for path in sorted(folder.glob(f"{MODULE_NAME}*.py")):
            if existing := self._read_ours(path):
                yield _SharedModule(path, existing)
        stem = MODULE_NAME
        if is_top_level and folder != self._project.root and not self._placement.layout.is_package(folder):
            # Two such folders can be on `sys.path` at once.
            stem += "_" + re.sub(r"\W+", "_", folder.name.lower(), flags=re.ASCII).strip("_")
        for number in count(1):
            path = folder / (stem if number == 1 else f"{stem}_{number}")
            if not os.path.lexists(path) and not os.path.lexists(path.with_suffix(".py")):
                yield _SharedModule(path.with_suffix(".py"), None)

    def _read_ours(self, path: Path) -> Source | None:
        try:
            source = load_source(path, self._project.read(path))
            parse(source.text)
        except (SourceError, ParseError):
            return None
        return source if generated_spans(source.text) == [(0, len(source.text))] else None


def _name_in(document: Document, adapter: str) -> str:
    """The name under which a file defines an adapter, or would."""
    return reusable_names(document).get(adapter) or free_name(adapter, lambda name: not document.mentions(name))


def _functions_using(document: Document, name: str) -> dict[Node, int]:
    """The outermost functions that use a name, each with the start of its first statement that does. None if the
    name is also used outside them."""
    functions: dict[Node, int] = {}
    for use in sorted(document.uses.get(name, []), key=lambda use: use.start):
        if not (function := outermost_function(use)):
            return {}
        if function not in functions:
            functions[function] = next(node.lo for node in function.all("body") if use.start < node.hi)
    return functions
