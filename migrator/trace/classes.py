"""Classes: their bases and subclasses, and the members that an instance finds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.project.search import NEARBY, SAME_STATEMENT
from migrator.syntax.contexts import builtin_call, passed_to
from migrator.syntax.module import Module
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace.solver import query
from migrator.trace.values import Box, Instance, Outside, Package, Value, constant

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_PLAIN_BASES = {"object", "abc.ABC", "typing.Generic", "typing.Protocol", "typing_extensions.Protocol"}


def _base_values(tracer: Tracer, cls: Node) -> list[Value]:
    written = (base["value"] for base in cls.all("bases"))
    return [v for base in written for v in tracer.partial_origins(base["value"] if base.kind == "Subscript" else base)]


def is_class(value: Value) -> bool:
    return isinstance(value, Node) and value.kind == "ClassDef"


def is_class_or_instance(value: Value) -> bool:
    return isinstance(value, Instance) or is_class(value)


def project_bases(tracer: Tracer, cls: Node) -> list[Node]:
    return [base for base in _base_values(tracer, cls) if isinstance(base, Node) and is_class(base)]


@query
def lineage(tracer: Tracer, cls: Node) -> Iterator[Node]:
    """A class and its ancestors in the project, nearest first."""
    yield cls
    for base in project_bases(tracer, cls):
        yield from lineage(tracer, base)


@query
def descendants(tracer: Tracer, cls: Node) -> Iterator[Node]:
    """A class and its subclasses."""
    yield cls
    workspace, name, near = tracer.workspace, cls.text, cls.module.path
    renamers = workspace.matching(name, rf"{name}\s+as\b", near, NEARBY)
    heirs = workspace.matching(name, rf"class\s+\w+[^:(]*\([^:]*\b{name}\b", near, SAME_STATEMENT)
    for module in tracer.modules(dict.fromkeys(renamers + heirs)):
        for other in module.classes if module.path in renamers else _naming_as_a_base(module, name):
            if cls in project_bases(tracer, other):
                yield from descendants(tracer, other)
    for other in _heirs_by_value(tracer, cls):
        yield from descendants(tracer, other)


def _heirs_by_value(tracer: Tracer, cls: Node) -> Iterator[Node]:
    """The subclasses whose base is a variable, a parameter or what a call gives."""
    workspace, name, near = tracer.workspace, cls.text, cls.module.path
    handed_on = rf"(?m)(?:=|\breturn|\belse|(?<!class )\b\w+\()\s*[\w.]*\b{name}\s*(?:[,)#]|if\b|$)"
    if workspace.layout.is_large_library(near) or not workspace.matching(name, handed_on, near, NEARBY):
        return
    for use in tracer.uses(cls):
        if not use.within and use.node.parent.role == "bases":
            yield use.node.parent.parent


def _naming_as_a_base(module: Module, name: str) -> list[Node]:
    mentions = (*module.names[name], *module.attributes[name])
    bases = (node for mention in mentions for node in (mention, *mention.ancestors()) if node.role == "bases")
    return sorted({base.parent for base in bases}, key=lambda cls: cls.start)


def outside_bases(tracer: Tracer, cls: Node) -> list[Value]:
    """The ancestors that we cannot read, and which may therefore call the class's methods or read its fields."""
    values = (base for ancestor in lineage(tracer, cls) for base in _base_values(tracer, ancestor))
    return [v for v in values if not is_class(v) and not (isinstance(v, Outside) and v.name in _PLAIN_BASES)]


def is_record(tracer: Tracer, cls: Node) -> bool:
    """Whether fields may be filled and shown by generated code, as in a dataclass or a pydantic model."""
    declares = any(node.kind == "Assign" and node.get("annotation") for node in cls.all("body"))
    return declares and bool(cls.all("decorators") or outside_bases(tracer, cls))


def classes_of(tracer: Tracer, owner: Instance) -> list[Node]:
    return [owner.cls] if owner.exact else descendants(tracer, owner.cls)


def asked_for_its_class(callee: Node) -> Node | None:
    """The object in `type(object)(...)` or `object.__class__(...)`."""
    if not callee.is_in("Call", "func"):
        return None
    if callee.kind == "Attribute":
        return callee["value"] if callee.text == "__class__" else None
    return next((given for given in callee.positional if builtin_call(given, "type")), None)


def constructors(cls: Node) -> list[Node]:
    """The ways in which a class's own methods make more of its kind: `cls`, `type(self)` and `self.__class__`."""
    names, attributes = cls.module.names, cls.module.attributes
    parameters = (node for node in names["cls"] if node.kind == "Param" and node.parent.parent is cls)
    callees = (*attributes["__class__"], *(node.parent for node in names["type"] if node.is_in("Call", "func")))
    return [
        *(node for node in parameters if node is node.parent.get("params")),
        *(node for node in callees if cls.contains(node) and asked_for_its_class(node)),
    ]


def family(tracer: Tracer, owner: Instance) -> list[Node]:
    """Every class whose methods may run on the instance."""
    return list(dict.fromkeys(found for cls in classes_of(tracer, owner) for found in lineage(tracer, cls)))


def own_members(cls: Node, name: str) -> list[Node]:
    variable = cls.module.member(cls, name)
    return variable.definitions if variable else []


def lookup(tracer: Tracer, cls: Node, name: str) -> list[Node]:
    """The definitions that `cls.name` may find. With several bases, each one's."""
    nearest = [ancestor for ancestor in lineage(tracer, cls) if own_members(ancestor, name)]
    hidden = {above for ancestor in nearest for above in lineage(tracer, ancestor) if above is not ancestor}
    return [node for ancestor in nearest if ancestor not in hidden for node in own_members(ancestor, name)]


def is_mixed_in_at_run_time(tracer: Tracer, cls: Node) -> bool:
    """Whether `type(name, bases, ...)` gives the class's objects the methods of other classes."""
    workspace = tracer.workspace
    sign = rf"\b(?:type|new_class)\([^()]*,\s*\([^()]*\b{cls.text}\b"
    for module in tracer.modules(workspace.matching(cls.text, sign, cls.module.path, SAME_STATEMENT)):
        lists = (node.parent for node in (*module.names[cls.text], *module.attributes[cls.text]))
        if any(passed_to(bases, "type", "new_class") and len(bases.children) > 1 for bases in lists):
            return True
    return False


def may_be(tracer: Tracer, value: Value, owner: Instance) -> bool:
    """Whether a value may be that instance, or its class."""
    if isinstance(value, Node) and is_class(value):
        value = Instance(value, exact=False)
    if isinstance(value, Instance):
        if value.cls is owner.cls or (not owner.exact and owner.cls in lineage(tracer, value.cls)):
            return True
        return not value.exact and (value.cls in lineage(tracer, owner.cls) or value.cls in family(tracer, owner))
    if isinstance(value, Box | Package | Outside) or constant(value) is not NOT_CONSTANT:
        return False
    if isinstance(value, Node) and value.kind == "Call":
        makers = tracer.partial_origins(value["func"])
        return not all(isinstance(maker, Outside) and _makes_its_own(maker.name) for maker in makers)
    return not isinstance(value, Node) or value.is_a("Attribute", "Subscript")


def _makes_its_own(function: str) -> bool:
    return function.rpartition(".")[2][:1].isupper() or function.startswith(("re.", "logging.", "open", "str"))
