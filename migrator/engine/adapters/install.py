"""Gives each file the adapters that its rewritten code calls."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from migrator.edit.imports import import_edits
from migrator.edit.names import all_import, bindings, first_statement, free_name, is_mentioned, outermost_function, uses
from migrator.edit.render import applied
from migrator.engine.adapters.copies import name_in, reusable_names
from migrator.engine.adapters.copying import (
    copy_into,
    imports_openai_late,
    needs_openai_to_load,
    new_module,
)
from migrator.engine.adapters.placement import Home, Placement
from migrator.evidence.checkers import is_type_checked
from migrator.model.results import Change
from migrator.project.imports import Import
from migrator.spec.adapters import MODULE_NAME, generated_spans
from migrator.syntax.module import Module
from migrator.syntax.parse import ParseError, recent_flat_tree
from migrator.syntax.source import Source, SourceError, load_source
from migrator.trace.tracer import Tracer


@dataclass
class _SharedModule:
    path: Path
    existing: Module | None
    wanted: dict[Source, set[str]] = field(default_factory=dict)  # by the file that imports them
    is_typed: bool = False  # whether a type checker reads any of those

    def name_of(self, adapter: str) -> str:
        return name_in(self.existing, adapter) if self.existing else adapter

    def change(self) -> Change:
        wanted, is_typed = set().union(*self.wanted.values()), self.is_typed
        if self.existing is None:
            newline = min(self.wanted, key=lambda source: source.path).newline
            return Change(self.path, None, new_module(wanted, is_typed=is_typed).replace("\n", newline).encode())
        source, present = self.existing.source, reusable_names(self.existing)
        newline = source.newline
        if source.text == new_module(present, is_typed=is_typed).replace("\n", newline):  # nobody has edited it
            text = new_module({*present, *wanted}, is_typed=is_typed).replace("\n", newline)
        else:
            names = {name: self.name_of(name) for name in wanted}
            text = copy_into(self.existing, names, is_typed=is_typed).source.text
        return Change(self.path, source.data, source.encode(text))


class Installer:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._workspace = tracer, tracer.workspace
        self._placement = Placement(tracer.workspace)
        self._homes: dict[Path, Home | None] = {}
        self._modules: dict[Path, _SharedModule] = {}

    def names_for(self, module: Module, wanted: set[str]) -> dict[str, str]:
        """What the file calls each adapter. A name does not depend on which others are wanted."""
        return {name: self._local_name(module, name) for name in sorted(wanted)}

    def add_to(self, original: Module, module: Module, wanted: set[str]) -> Module:
        """The rewritten file with the adapters imported or defined."""
        names = self.names_for(original, wanted)
        if not names:
            return module
        is_typed = is_type_checked(self._tracer, original)
        if (home := self._home(original)) is None:
            return copy_into(module, names, is_typed=is_typed)
        shared = self._module(home)
        shared.wanted[original.source] = wanted
        shared.is_typed |= is_typed
        local = {self._import(home, "").package, *self._placement.local_names(module)}
        is_late = self._imports_late(module)
        for name, local_name in names.items():
            new, needs = self._import(home, name).called(local_name), uses(module, local_name)
            functions = {outermost_function(use) or module.root for use in needs}
            blocks = functions if is_late and functions and module.root not in functions else {module.root}
            edits = (import_edits(block, new, before=first_statement(block, needs), local=local) for block in blocks)
            module = applied(module, chain.from_iterable(edits))
        return module

    def modules(self) -> list[Change]:
        """The shared modules that are new, or lack something."""
        changes = (module.change() for _, module in sorted(self._modules.items()) if module.wanted)
        return [change for change in changes if change.before != change.after]

    def _home(self, module: Module) -> Home | None:
        if module.path not in self._homes:
            self._homes[module.path] = self._placement.home(module)
        return self._homes[module.path]

    def _import(self, home: Home, name: str) -> Import:
        module = self._module(home)
        return Import(home.prefix + module.path.stem, module.name_of(name) if name else "")

    def _local_name(self, module: Module, name: str) -> str:
        home = self._home(module)

        def is_free(local: str) -> bool:
            if home and (nodes := bindings(module, local)):
                return all_import(nodes, self._import(home, name).called(local))
            return not is_mentioned(module, local) and not self._placement.may_be_starred_over(local)

        if home is None:
            return reusable_names(module).get(name) or free_name(name, is_free)
        return free_name(self._module(home).name_of(name), is_free)

    def _imports_late(self, module: Module) -> bool:
        """Whether a top-level import could make an optional SDK a required one."""
        if needs_openai_to_load(module):
            return False
        return imports_openai_late(module) or self._workspace.layout.is_published(module.path)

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
        if is_top_level and folder != self._workspace.project.root and not self._workspace.layout.is_package(folder):
            # Two such folders can be on `sys.path` at once.
            stem += "_" + re.sub(r"\W+", "_", folder.name.lower(), flags=re.ASCII).strip("_")
        for number in count(1):
            path = folder / (stem if number == 1 else f"{stem}_{number}")
            if not os.path.lexists(path) and not os.path.lexists(path.with_suffix(".py")):
                yield _SharedModule(path.with_suffix(".py"), None)

    def _read_ours(self, path: Path) -> Module | None:
        try:
            source = load_source(path, self._workspace.project.read(path))
            is_ours = generated_spans(source.text) == [(0, len(source.text))]
            return Module(source, recent_flat_tree) if is_ours else None
        except (SourceError, ParseError):
            return None
