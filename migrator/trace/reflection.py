"""Code that is reached by a name which is worked out at run time: loaded modules, `getattr`, `globals()` and such."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from migrator.syntax.contexts import builtin_call, comparison_of, is_tested, passed_to
from migrator.syntax.module import Module
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import FUNCTIONS, Node
from migrator.trace import classes, importers
from migrator.trace.solver import query
from migrator.trace.values import Box, Cause, How, Instance, Package, Unknown, Value, constant, node_of
from migrator.trace.writes import method_call

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_LOADERS = ("import_module", "__import__", "module_from_spec", "load_module", "load_source", "run_path", "run_module")
_LISTERS = ("vars", "getmembers", "getmembers_static")
_COMPUTED_GETATTR = r"""\bgetattr\((?![\w.]+,\s*["']\w+["'])|\bgetmembers"""
_MOST_PATTERNS = 50


class Lookup(NamedTuple):
    """A place that takes a member from a module or an object."""

    node: Node
    pattern: str  # of the member's name, with `*` for what we cannot tell
    is_followed: bool = False  # whether `node` is just that member, so that a trace can go on from it
    is_called: bool = False  # whether `node` calls the member, as in `eval(f"{name}()")`


def global_lookups(tracer: Tracer, module: Module, name: str, source: Node) -> list[Lookup]:
    """The places that may get at a module's global although no import leads there."""
    return reaching(tracer, _module_lookups(tracer, module), name, source)


def member_lookups(tracer: Tracer, owner: Instance, name: str, source: Node) -> list[Lookup]:
    """The same for a field or a method. One that is spelled out is found by its name anyway."""
    if tracer.workspace.layout.is_published(owner.cls.module.path) and not name.startswith("_"):
        return []
    return reaching(tracer, _object_lookups(tracer, owner), name, source)


def reaching(tracer: Tracer, lookups: list[Lookup], name: str, source: Node) -> list[Lookup]:
    return [
        lookup
        for lookup in lookups
        if fnmatchcase(name, lookup.pattern)
        and (lookup.is_followed or not _is_only_called(tracer, lookup) or _may_run(tracer, source, lookup))
    ]


def _is_only_called(tracer: Tracer, lookup: Lookup) -> bool:
    """Then the lookup is after functions, as in `globals()[tool_name](**arguments)`, and leaves data alone."""
    if lookup.is_called:
        return True
    for use in tracer.uses(lookup.node):
        node = use.node
        is_called = node.is_in("Call", "func") or is_tested(node) or builtin_call(node, "callable")
        if use.how is not How.MOVED and (use.within or use.how is not How.USED or not is_called):
            return False
    return True


def _may_run(tracer: Tracer, source: Node, lookup: Lookup) -> bool:
    """Whether a variable may hold a function, other than one that the lookup itself has given it."""
    for value in tracer.partial_origins(source):
        made = node_of(value)
        if isinstance(value, Box) or constant(value) is None or (made and lookup.node.contains(made)):
            continue
        if not isinstance(value, Node) or value.is_a(*FUNCTIONS, "ClassDef", "Attribute"):
            return True
    return False


@query
def _module_lookups(tracer: Tracer, module: Module) -> Iterator[Lookup]:
    for name in ("globals", "locals", "vars"):
        for call in _calls_to(module, name):
            if not call.all("args") and (name == "globals" or not call.enclosing(*FUNCTIONS)):
                yield from _from_namespace(tracer, call)
    for name in ("eval", "exec"):
        for call in _calls_to(module, name):
            if len(call.all("args")) == 1 and call.positional and call["func"].kind == "Name":
                codes = (code for code in _patterns(tracer, call.positional[0]) if "(" in code or call.role == "func")
                yield from (Lookup(call, code.partition("(")[0], is_called=True) for code in codes)
    for handle in _handles_in_importers(tracer, module):
        yield from taken_at(tracer, handle)
    for handle in _loaded_handles(tracer, module):
        yield from _taken_from(tracer, handle)


def _calls_to(module: Module, name: str) -> list[Node]:
    callees = (*module.names[name], *module.attributes[name])
    return [callee.parent for callee in callees if callee.is_in("Call", "func")]


def _handles_in_importers(tracer: Tracer, module: Module) -> Iterator[Node]:
    """The places that an imported module reaches where it is used as a value."""
    layout = tracer.workspace.layout
    for mention in importers.mentions_as_a_value(tracer, module):
        if any(isinstance(v, Package) and layout.file(v.path) == module.path for v in tracer.partial_origins(mention)):
            yield from (use.node for use in tracer.uses(mention) if use.how is How.USED and not use.within)


def _loaded_handles(tracer: Tracer, module: Module) -> Iterator[Node]:
    """The expressions that may load a module by a computed name or path, or take it from its package by one."""
    workspace, path = tracer.workspace, module.path
    if workspace.layout.is_published(path):
        return  # what others can use of it has unknown users already
    parts = path.with_suffix("").parts[: -1 if path.stem == "__init__" else None]
    names = [".".join(parts[start:]) for start in range(1, len(parts))]
    signs = [*((word, rf"\b{word}\(") for word in _LOADERS), ("sys.modules", "")]
    for other in tracer.modules(workspace.showing(signs, path)):
        for handle, pattern in _loads_in(tracer, other):
            is_meant = other is module if pattern == "__name__" else any(fnmatchcase(name, pattern) for name in names)
            if is_meant:
                yield handle
    home = workspace.layout.file(path.parents[1] if path.stem == "__init__" else path.parent)
    if not home or home.stem != "__init__":
        return
    for package in tracer.modules([home]):
        for handle in _handles_in_importers(tracer, package):
            yield from (one.node for one in taken_at(tracer, handle) if fnmatchcase(parts[-1], one.pattern))


@query
def _loads_in(tracer: Tracer, module: Module) -> Iterator[tuple[Node, str]]:
    """Each expression that gives a module, with a pattern of that module's dotted name."""
    for table in module.attributes["modules"]:
        if table.dotted == "sys.modules" and (found := _keyed(table)):
            node, key = found
            yield from ((node, name) for name in (["__name__"] if key.dotted == "__name__" else _patterns(tracer, key)))
    for call in (call for name in _LOADERS for call in _calls_to(module, name)):
        if any(isinstance(one, Node) and one.kind == "FunctionDef" for one in tracer.partial_origins(call["func"])):
            continue  # the project's own function of that name
        given = call.positional[-1:] if call["func"].text == "load_source" else call.positional[:1]
        for pattern in _patterns(tracer, given[0]) if given else ["*"]:
            is_path = pattern.endswith(".py") or "/" in pattern
            yield call, pattern.removesuffix(".py").rpartition("/")[2] if is_path else pattern.lstrip(".")


def _taken_from(tracer: Tracer, handle: Node) -> Iterator[Lookup]:
    """All that code takes from a module that it has loaded."""
    if handle.calls("run_path", "run_module"):
        yield from _from_namespace(tracer, handle)
        return
    for use in tracer.uses(handle):
        node = use.node
        if use.how is How.LOST and use.cause is not Cause.UNUSED:
            yield Lookup(handle, "*")
        elif use.how is How.USED and not use.within:
            yield from taken_at(tracer, node)
            if node.parent.kind == "Attribute" and not is_target(node.parent):
                yield Lookup(node.parent, node.parent.text, is_followed=True)


def taken_at(tracer: Tracer, owner: Node) -> Iterator[Lookup]:
    """What the code around a module or an object takes from it, other than by a plain attribute."""
    parent, call = owner.parent, owner.parent.parent
    if parent.kind == "Attribute" and parent.text == "__dict__":
        yield from _from_namespace(tracer, parent)
    elif builtin_call(owner, "vars"):
        yield from _from_namespace(tracer, call)
    elif builtin_call(owner, "getattr") and len(call.positional) > 1:
        yield from (Lookup(call, pattern) for pattern in _patterns(tracer, call.positional[1]))
    elif passed_to(owner, *_LISTERS):
        yield Lookup(call, "*")


def _from_namespace(tracer: Tracer, namespace: Node) -> Iterator[Lookup]:
    """What code takes from a dict of members."""
    for use in tracer.uses(namespace):
        node, called = use.node, method_call(use.node)
        is_blind = is_target(node.parent) or comparison_of(node) or (called and called[0] in ("keys", "update"))
        if use.how is How.MOVED or use.within or is_blind or node.parent.kind == "Expr":
            continue
        if found := _keyed(node):
            yield from (Lookup(found[0], pattern) for pattern in _patterns(tracer, found[1]))
        else:
            yield Lookup(namespace, "*")


def _keyed(table: Node) -> tuple[Node, Node] | None:
    """The read and its key, in `table[key]` or `table.get(key)`."""
    if table.is_in("Subscript", "value") and not is_target(table.parent):
        return table.parent, table.parent["slice"]
    called = method_call(table)
    return (called[1], called[1].positional[0]) if called and called[0] == "get" and called[1].positional else None


@query
def _object_lookups(tracer: Tracer, owner: Instance) -> Iterator[Lookup]:
    workspace, home = tracer.workspace, owner.cls.module.path
    if workspace.layout.is_published(home):
        modules = list(dict.fromkeys(cls.module for cls in classes.lineage(tracer, owner.cls)))
    else:
        modules = tracer.modules(workspace.matching("get", _COMPUTED_GETATTR, home))
    for call in (call for module in modules for name in ("getattr", "getmembers") for call in _calls_to(module, name)):
        receiver, *key = call.positional or [call]
        if receiver is call or (key and key[0].string):
            continue
        known = (value for value in tracer.partial_origins(receiver) if classes.is_class_or_instance(value))
        if any(classes.may_be(tracer, value, owner) for value in known):
            yield from taken_at(tracer, receiver)


def is_found_by_its_base(tracer: Tracer, cls: Node) -> bool:
    """Whether code may get at a class through `__subclasses__()`, or be handed it by `__init_subclass__`."""
    workspace, ancestors = tracer.workspace, classes.lineage(tracer, cls)[1:]
    if any(classes.own_members(ancestor, "__init_subclass__") for ancestor in ancestors):
        return True
    paths = workspace.holding("__subclasses__", cls.module.path) if ancestors else []
    askers = (node for module in tracer.modules(paths) for node in module.attributes["__subclasses__"])
    bases = (value for asker in askers for value in tracer.partial_origins(asker["value"]))
    return any(base in ancestors for base in bases)


@query
def _patterns(tracer: Tracer, text: Node, depth: int = 0) -> list[str]:
    """What a name or a path may be, with `*` for each part that is known only at run time."""
    if text.dotted in ("__name__", "__package__"):
        path = text.module.path
        return [path.stem if text.text == "__name__" and path.stem != "__init__" else path.parent.name]
    found: list[str] = []
    for value in tracer.partial_origins(text):
        if isinstance(value, Node) and depth < 6:
            found += _spelled(tracer, value, depth + 1)
        elif constant(value) is not None and not _is_a_users_choice(tracer, value):
            found.append("*")
    return list(dict.fromkeys(found)) if len(found) < _MOST_PATTERNS else ["*"]


def _is_a_users_choice(tracer: Tracer, name: Value) -> bool:
    """Whether a name comes from the users of a published package, who could as well import what it names."""
    if not isinstance(name, Unknown) or name.cause is not Cause.UNUSED:
        return False
    return tracer.workspace.layout.is_published(name.node.module.path)


def _spelled(tracer: Tracer, value: Node, depth: int) -> list[str]:
    if value.string is not None:
        return [value.string]
    if value.kind == "FormattedString":
        found = value.pieces[:1]
        for hole, piece in zip(value.children, value.pieces[1:], strict=True):
            inner = _patterns(tracer, hole["expression"], depth) if len(hole.children) == 1 else ["*"]
            found = [start + middle + piece for start in found[:_MOST_PATTERNS] for middle in inner]
        return found
    if value.kind == "BinaryOperation" and value.text == "Add":
        lefts, rights = (_patterns(tracer, side, depth) for side in value.children)
        return [left + right for left in lefts for right in rights]
    if value.kind == "BinaryOperation" and value.text == "Divide":
        return [f"*/{name}" for name in _patterns(tracer, value["right"], depth)]
    is_path = value.calls("spec_from_file_location", "find_spec", "Path", "str")
    if value.positional and (is_path or value["func"].ends_with("path", "join")):
        return _patterns(tracer, value.keyword("location") or value.positional[-1], depth)
    return ["*"]
