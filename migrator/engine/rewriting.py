"""Turns the plan into the files' new contents."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from migrator.edit.idle_choices import without_idle_choices
from migrator.edit.imports import add_import, remove_unused_imports
from migrator.edit.model import Adapter, Edit, Imported, parts_of
from migrator.edit.proof import flaw_in
from migrator.edit.render import render, with_text
from migrator.edit.width import line_limit, refit
from migrator.engine.adapters.install import Installer
from migrator.engine.call_plan import adapters_in
from migrator.model.results import Change
from migrator.project.imports import Import
from migrator.project.layout import NEVER_LOCAL
from migrator.rule import HoldError
from migrator.syntax.module import Module
from migrator.syntax.parse import ParseError
from migrator.syntax.source import SourceError
from migrator.trace.importers import foreign_readers
from migrator.trace.tracer import Tracer


def changes_for(edits: list[Edit], tracer: Tracer) -> list[Change]:
    """Raises `ConflictError` where edits overlap, and `HoldError` for a file that fails the proof."""
    project = tracer.workspace.project
    by_module = defaultdict(list)
    for edit in edits:
        by_module[edit.anchor.module].append(edit)
    installer = Installer(tracer)
    changes = []
    for done, (module, own) in enumerate(sorted(by_module.items(), key=lambda item: item[0].path)):
        project.progress("Rewriting", done, len(by_module))
        try:
            data = module.source.encode(_rewritten(module, own, tracer, installer))
        except ParseError as error:
            raise HoldError(own[0].anchor, f"the result would not parse ({error.message})") from None
        except SourceError as error:
            raise HoldError(own[0].anchor, error.failure.message) from None
        if flaw := flaw_in(module, data):
            raise HoldError(own[0].anchor, flaw)
        changes.append(Change(module.path, module.source.data, data))
    return changes + installer.modules()


def _rewritten(module: Module, edits: list[Edit], tracer: Tracer, installer: Installer) -> str:
    source = module.source
    wanted = set(adapters_in(edits))
    names: dict[Adapter | Imported, str] = {
        Adapter(name): local for name, local in installer.names_for(module, wanted).items()
    }
    imports = dict.fromkeys(part for edit in edits for part in parts_of(edit) if isinstance(part, Imported))
    names |= {part: _local_name(module, part, tracer) for part in imports}
    used: set[Adapter | Imported] = set()
    edited = without_idle_choices(module, with_text(module, render(module, edits, names, used)))
    if not source.is_notebook and (limit := line_limit(tracer.workspace.project, source.path, source.text)):
        edited = refit(module, edited, limit)
    for part in imports:
        if part in used and (part.module != "builtins" or names[part] != part.name):
            edited = add_import(edited, Import(part.module, part.name).called(names[part]))
    edited = installer.add_to(module, edited, {name for name in wanted if Adapter(name) in used})
    return remove_unused_imports(module, edited, partial(_is_imported_from, tracer, module)).source.text


def _is_imported_from(tracer: Tracer, module: Module, name: str) -> bool:
    """Whether another file may take the name from this one, and not from the SDK or the standard library."""
    readers = foreign_readers(tracer, module, name)
    origins = (Import.of(node).module if node.kind == "ImportAlias" else node.dotted for node in readers or [])
    return readers is None or any(origin.partition(".")[0] not in NEVER_LOCAL for origin in origins)


def _local_name(module: Module, wanted: Imported, tracer: Tracer) -> str:
    """`Response` is also what web frameworks call theirs."""
    name = wanted.name
    while (mentions := module.names[name]) and not all(
        tracer.outside_names(node) == [f"{wanted.module}.{wanted.name}".removeprefix("builtins.")] for node in mentions
    ):
        name = f"OpenAI{name}" if name[0].isupper() else f"{name}_"
    return name
