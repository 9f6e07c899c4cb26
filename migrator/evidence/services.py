"""Whether a file speaks for some code, or for a test or another service of the same repository."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from migrator.evidence.formats import Keys, TextFile, is_dotenv
from migrator.syntax.module import Module
from migrator.trace.importers import importers
from migrator.trace.solver import query
from migrator.trace.tracer import Tracer

_OTHER_MANIFESTS = ("package.json", "go.mod", "Cargo.toml")


def speaks_for(tracer: Tracer, path: Path, module: Module) -> bool:
    is_test = tracer.workspace.layout.is_test
    if is_test(path) and not is_test(module.path):
        return False
    apart = [folder for folder in path.parents if not module.path.is_relative_to(folder)]
    service = next((folder for folder in apart if folder in _services(tracer)), None)
    return service is None or _runs(tracer, service, module)


def _runs(tracer: Tracer, folder: Path, module: Module) -> bool:
    """Whether a service holds the module, or imports it or one of its packages."""
    layout = tracer.workspace.layout
    if module.path.is_relative_to(folder):
        return True
    packages = [layout.file(parent) for parent in module.path.parents if layout.is_package(parent)]
    return any(importers(tracer, imported, "", folder) for imported in (module.path, *filter(None, packages)))


@query
def _services(tracer: Tracer) -> Iterator[Path]:
    """The folders with a manifest, and those whose own `.env` or Dockerfile stands by code that uses the SDK."""
    workspace = tracer.workspace
    yield from (path.parent for path in workspace.project.manifests if path.parent.name != "requirements")
    users = workspace.showing((f"{word} openai", f"{word} openai") for word in ("import", "from"))
    with_sdk = {folder for path in users for folder in path.parents}
    for path in workspace.project.texts_holding(""):
        if path.name in _OTHER_MANIFESTS or (
            path.parent in with_sdk and (is_dotenv(path) or path.name == "Dockerfile")
        ):
            yield path.parent


def is_another_containers(tracer: Tracer, file: TextFile, keys: Keys, module: Module) -> bool:
    """Whether the keys lead into a compose service that is built from other code, or is someone else's image."""
    items = file.items or {}
    if "compose" not in file.path.name or keys[1:2] != ("services",):
        return False
    built = {key[:3]: value for key, value in items.items() if key[3:] in (("build",), ("build", "context"))}
    image = items.get((*keys[:3], "image"))
    same = (context for service, context in built.items() if image and items.get((*service, "image")) == image)
    context = built.get(keys[:3]) or next(same, None)
    if context is None:
        return bool(built and image)
    return not _runs(tracer, Path(os.path.normpath(file.path.parent / context)), module)
