"""The fields of objects. They are traced by class and name, not by object."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.project.search import NEARBY, SAME_STATEMENT
from migrator.syntax.module import Module
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace import imports, records
from migrator.trace.classes import (
    classes_of,
    family,
    is_class,
    is_class_or_instance,
    is_record,
    lineage,
    lookup,
    may_be,
    outside_bases,
    own_members,
    project_bases,
)
from migrator.trace.exposure import UNFETCHED, is_field_left_alone, is_left_alone, is_public, may_have_unfetched_users
from migrator.trace.functions import decorator_names, is_property, results
from migrator.trace.solver import query
from migrator.trace.values import Cause, Edge, Feed, Instance, Outside, Package, Unknown, Value, constant
from migrator.trace.writes import ASSIGNED, giver, writes_through

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_REFLECTION = ("__dict__", "__getstate__", "asdict", "vars", "pickle", "cloudpickle", "jsonpickle", "to_pickle")
_LOOSE_SELF = r"(?m)(?:^(?:async )?def .*(?:\n(?![^\s)#]).*)*?|\blambda self\b.*)\bself\."
_BY_NAME = ("getattr", "hasattr", "setattr", "delattr", "attrgetter", "methodcaller")


def mentions(
    tracer: Tracer, owner: Instance, name: str, *, stores: bool, only_its_own: bool = False
) -> list[Node] | None:
    """The `.name` nodes that may belong to an instance; None if we cannot look at them all."""
    workspace, home = tracer.workspace, owner.cls.module
    assigned = ASSIGNED if stores else ""
    pattern = rf"\.{name}\b(?<!\bself\.{name})" + assigned
    paths: set[Path] = set()
    if not (only_its_own or name.startswith("__")):
        paths.update(workspace.matching(f".{name}", pattern, home.path))
        paths.update(_with_a_loose_self(tracer, name, assigned, home.path))
    elsewhere = tracer.readable(sorted(paths, key=str))
    if elsewhere is None:
        return None
    classes = lineage(tracer, owner.cls) if only_its_own else family(tracer, owner)
    modules = dict.fromkeys([*(cls.module for cls in classes), *elsewhere])
    return [
        node
        for module in modules
        for node in module.attributes[name]
        if (is_target(node) if stores else not is_target(node) or giver(node) is not node)
    ]


def _with_a_loose_self(tracer: Tracer, name: str, ending: str, near: Path) -> Iterator[Path]:
    """A decorator's wrapper, or a function that is set on the class later, has a `self` outside any class."""
    workspace = tracer.workspace
    for path in workspace.matching(f"self.{name}", _LOOSE_SELF, near):
        if re.search(rf"{_LOOSE_SELF}{name}\b{ending}", workspace.code(path)):
            yield path


def attribute(tracer: Tracer, node: Node, base: Node, name: str) -> Iterator[Feed]:
    """What `base.name` is."""
    if base.kind == "Call" and base["func"].dotted == "super" and (cls := node.enclosing("ClassDef")):
        for parent in project_bases(tracer, cls):
            yield from _definitions(tracer, lookup(tracer, parent, name))
        if outside_bases(tracer, cls) or not project_bases(tracer, cls):
            yield node
        return
    for value in tracer.partial_origins(base):
        if isinstance(value, Package | Outside):
            if constant(value) is not None:
                yield from imports.member(tracer, value, name, node)
        elif isinstance(value, Instance):
            yield from _field(tracer, value, name) or ([node] if tracer.solver.settled() else [])
        elif isinstance(value, Node) and is_class(value):
            yield from _field(tracer, Instance(value, exact=base.dotted != "cls"), name) or [node]
        elif constant(value) is not None:
            yield node


def _definitions(tracer: Tracer, definitions: list[Node]) -> Iterator[Feed]:
    for node in definitions:
        if node.kind != "FunctionDef":
            yield Edge(giver(node))
        elif is_property(tracer, node):
            yield from results(node, node)
        elif not _is_setter(node):
            yield Edge(node)


@query
def _field(tracer: Tracer, owner: Instance, name: str) -> Iterator[Feed]:
    found = [node for cls in classes_of(tracer, owner) for node in lookup(tracer, cls, name)]
    yield from _definitions(tracer, found)
    if found and all(node.kind == "FunctionDef" for node in found):
        yield from _replacements(tracer, owner, name)
        return
    given: list[Feed] = []
    for cls in family(tracer, owner):
        if (variable := cls.module.member(cls, name)) and variable.annotations and is_record(tracer, cls):
            given += _constructed(tracer, cls, variable.annotations[0].parent["target"])
    yield from given
    is_spared = any(isinstance(feed, Unknown) for feed in given) and is_field_left_alone(tracer, owner, name)
    stores = mentions(tracer, owner, name, stores=True, only_its_own=is_spared)
    if stores is None or any(_set_by_name(cls.module, name) for cls in family(tracer, owner)):
        yield Unknown(owner.cls, f"we cannot find all that sets `.{name}`")
    for store in stores or ():
        if any(may_be(tracer, value, owner) for value in tracer.partial_origins(store["value"])):
            yield Edge(giver(store))
            # Saved state and options bring other histories and tools, which the call can convert.
            if any(value.kind == "List" or value.calls("list", "deque") for value in store.parent.all("value")):
                yield from _stores_by_name(tracer, owner, name)


def _replacements(tracer: Tracer, owner: Instance, name: str) -> Iterator[Feed]:
    """What the program sets in the place of a method. A test's stand-in takes no part in the program's flow."""
    workspace, home = tracer.workspace, owner.cls.module.path
    if workspace.layout.is_large_library(home):
        return
    paths = workspace.matching(f".{name}", rf"\.{name}\s*=(?!=)(?<!\bself\.{name} =)", home, NEARBY)
    own = (cls.module.path for cls in lineage(tracer, owner.cls))
    for module in tracer.modules(path for path in dict.fromkeys([*own, *paths]) if not workspace.layout.is_test(path)):
        for store in filter(is_target, module.attributes[name]):
            for value in filter(is_class_or_instance, tracer.partial_origins(store["value"])):
                if not may_be(tracer, value, owner) or any(map(_is_setter, lookup(tracer, owner.cls, name))):
                    continue
                if isinstance(value, Instance):
                    yield Edge(giver(store))
                else:  # on the class, a function gets the object as one more argument
                    yield Unknown(store, f"`{name}` is replaced here")


@query
def _stores_by_name(tracer: Tracer, owner: Instance, name: str) -> Iterator[Unknown]:
    """Where code may set a field through `setattr` or the object's dict."""
    workspace, home = tracer.workspace, owner.cls.module.path
    signs = [
        ("setattr", rf"\bsetattr\((?!self\b|[\w.]+,\s*[\"'](?!{name}\b))"),
        ("__dict__", r"(?<!\bself)\.__dict__(?:\s*\|?=(?!=)|\.update\b)"),
        ("vars(", r"\bvars\((?!self\b)[\w.]+\)\.update\b"),
    ]
    others = [] if workspace.layout.is_large_library(home) else workspace.showing(signs, home)
    paths = dict.fromkeys([*(cls.module.path for cls in lineage(tracer, owner.cls)), *others])
    for module in tracer.modules(path for path in paths if not workspace.layout.is_test(path)):
        for receiver in _filled_by_name(module, name):
            known = filter(is_class_or_instance, tracer.partial_origins(receiver))
            if any(may_be(tracer, value, owner) for value in known):
                yield Unknown(receiver, "its fields are set by name here")


def _filled_by_name(module: Module, name: str) -> Iterator[Node]:
    for table in module.attributes["__dict__"]:
        if is_target(table) or writes_through(table):
            yield table["value"]
    for call in (node.parent for word in ("setattr", "vars") for node in module.names[word] if node.role == "func"):
        may_name_it = len(call.positional) == 3 and call.positional[1].string in (None, name)
        if may_name_it or writes_through(call):
            yield from call.positional[:1]


def has_descriptor(tracer: Tracer, cls: Node, name: str) -> bool:
    """Whether an object in the class's body is handed what is assigned to the field."""
    for member in (node for node in lookup(tracer, cls, name) if node.kind == "Name"):
        for value in tracer.partial_origins(member):
            if isinstance(value, Instance) and lookup(tracer, value.cls, "__set__"):
                return True
            if isinstance(value, Node) and value.calls("property"):
                return True
    return False


def _is_setter(member: Node) -> bool:
    return any(decorator.dotted.endswith((".setter", ".deleter")) for decorator in member.all("decorators"))


def _set_by_name(module: Module, name: str) -> bool:
    """Whether `setattr` may set the field."""
    calls = (node.parent for node in module.names["setattr"] if node.is_in("Call", "func"))
    return any(len(call.positional) < 2 or call.positional[1].string in (None, name) for call in calls)


def _constructed(tracer: Tracer, cls: Node, declaration: Node) -> Iterator[Feed]:
    if not records.is_given(tracer, declaration):
        return
    if is_left_alone(tracer, cls) or declaration.parent.parent is not cls:
        yield Unknown(declaration, "it is a field that is filled when the object is built")
    else:
        yield from records.given_to(tracer, cls, declaration, is_closed=_is_closed_dataclass(tracer, cls))


def _is_closed_dataclass(tracer: Tracer, cls: Node) -> bool:
    """Whether every way to fill the class's fields is a call that we can see."""
    if is_public(tracer, cls) or not records.is_plain_dataclass(tracer, cls):
        return False
    if any("classmethod" in decorator_names(node) for node in cls.all("body")):
        return False
    sign = r"(?:dataclasses|copy)\.replace|import\s*(?:\([^)]*|.*)\breplace\b"
    paths = tracer.workspace.matching("replace", sign, cls.module.path, SAME_STATEMENT)
    return not _any_file(tracer, paths, _copies_records)


def _any_file(tracer: Tracer, paths: list[Path], test: Callable[[Module], bool]) -> bool:
    """A file that does not parse may hold anything."""
    return any(all(map(test, tracer.modules([path]))) for path in paths)


def _copies_records(module: Module) -> bool:
    aliases = module.imports_with("replace")
    is_imported = any(alias.kind == "ImportAlias" and alias["name"].text == "replace" for alias in aliases)
    return is_imported or any(node["value"].text in ("dataclasses", "copy") for node in module.attributes["replace"])


def _quotes_field(name: str, module: Module) -> bool:
    callees = (node for word in _BY_NAME for node in (*module.names[word], *module.attributes[word]))
    for callee in callees:
        keys = callee.parent.positional if callee.text == "attrgetter" else callee.parent.positional[:2]
        if any(name in (key.string or "").split(".") for key in keys):
            return True
    return False


def _reflects(module: Module) -> bool:
    return any(module.names[word] or module.attributes[word] or module.imports_with(word) for word in _REFLECTION)


def is_named_in_a_string(tracer: Tracer, owner: Instance, name: str) -> bool:
    """Whether `getattr` or one of its kin is given the field's name, with whichever object."""
    quoting = rf"(?:attr|attrgetter|methodcaller)\((?:[^()]|\([^()]*\))*[\"']{name}[\"']"
    signs = [(f'"{name}"', quoting), (f"'{name}'", quoting), ("attrgetter", rf"attrgetter\([^)]*\b{name}\b")]
    paths = tracer.workspace.showing(signs, owner.cls.module.path, SAME_STATEMENT)
    return _any_file(tracer, paths, partial(_quotes_field, name))


def field_readers(tracer: Tracer, owner: Instance, name: str, *, only_its_own: bool) -> list[Node] | None:
    if (found := mentions(tracer, owner, name, stores=False, only_its_own=only_its_own)) is None:
        return None
    return [node for node in found if any(may_be(tracer, v, owner) for v in _receivers(tracer, node))]


def _receivers(tracer: Tracer, attribute: Node) -> list[Value]:
    base = attribute["value"]
    if base.kind == "Call" and base["func"].dotted == "super" and (cls := attribute.enclosing("ClassDef")):
        return [Instance(cls, exact=False)]
    return tracer.partial_origins(base)


def field_escape(tracer: Tracer, owner: Instance, name: str) -> Unknown | None:
    """Why code that we cannot see may get at a field, if any can."""
    workspace, cls = tracer.workspace, owner.cls
    if is_public(tracer, cls) and not name.startswith("_"):
        return Unknown(cls, f"`.{name}` is public in a package that others install", Cause.UNUSED)
    if may_have_unfetched_users(tracer, cls):
        return Unknown(cls, f"`.{name}` may be used {UNFETCHED}")
    is_private = _is_closed_dataclass(tracer, cls) and not records.is_shown_whole(tracer, cls)
    if not is_private and any(is_record(tracer, member) for member in family(tracer, owner)):
        return Unknown(cls, f"`{cls.text}` has a decorator or a base that may show or save its fields")
    columns = (node for member in family(tracer, owner) for node in own_members(member, name))
    if any(node.is_in("Assign", "target") for node in columns) and outside_bases(tracer, cls):
        return Unknown(cls, f"`{cls.text}` declares `{name}` for a base that may save it")
    near = workspace.holding(cls.text, cls.module.path)
    if _any_file(
        tracer, [path for path in near if any(word in workspace.code(path) for word in _REFLECTION)], _reflects
    ):
        return Unknown(cls, f"the fields of `{cls.text}` may be saved or read by name")
    return None
