"""Code that is handed a whole object and reads its fields without naming them: templates, serializers and `vars`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of, is_target
from migrator.syntax.tree import Node
from migrator.trace import classes, reflection
from migrator.trace.functions import decorator_names, is_method
from migrator.trace.reflection import Lookup
from migrator.trace.solver import query
from migrator.trace.values import How, Instance, Use

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

_RENDERERS = (
    "render", "render_async", "render_template", "render_template_string", "render_to_string", "stream_template",
    "TemplateResponse",
)  # fmt: skip
_PICKS_A_FIELD = r"\{\w*(?:\[\w+\])*\.\w"


def field_lookups(tracer: Tracer, owner: Instance, name: str, source: Node) -> list[Lookup]:
    """The places that may read a field because they get the object that has it."""
    return reflection.reaching(tracer, _lookups(tracer, owner), name, source)


@query
def _lookups(tracer: Tracer, owner: Instance) -> Iterator[Lookup]:
    is_published = tracer.workspace.layout.is_published(owner.cls.module.path)
    for start in _selves(tracer, owner) if is_published else (*_selves(tracer, owner), *_made(tracer, owner)):
        for use in tracer.uses(start):
            node = use.node
            if node.kind == "Attribute" and is_target(node) and not is_published:
                holders = (one for one in tracer.partial_origins(node["value"]) if isinstance(one, Instance))
                found = (lookup for holder in holders for lookup in _lookups(tracer, holder))
                yield from (lookup for lookup in found if _reads_deeply(tracer, lookup.node))
            elif _is_anothers_self(tracer, node, owner):
                names = (read.parent for read in variable_of(node).reads if read.parent.kind == "Attribute")
                yield from (Lookup(read, read.text) for read in names)
            elif use.how is How.USED and not tracer.in_tests(node):
                yield from _read_at(tracer, use)


def _is_anothers_self(tracer: Tracer, node: Node, owner: Instance) -> bool:
    """Whether a method of an unrelated class is called with the object, as in `Other.method(thing)`."""
    function = node.parent
    if node.kind != "Param" or not is_method(function) or node is not function["params"]:
        return False
    return "staticmethod" not in decorator_names(function) and frame_of(function) not in classes.family(tracer, owner)


def _selves(tracer: Tracer, owner: Instance) -> Iterator[Node]:
    """The places where a method uses its object whole."""
    is_published = tracer.workspace.layout.is_published(owner.cls.module.path)
    for cls in classes.lineage(tracer, owner.cls) if is_published else classes.family(tracer, owner):
        for method in (node for node in cls.all("body") if node.kind == "FunctionDef"):
            first = method.get("params")
            if first and not any(name in ("staticmethod", "classmethod") for name in decorator_names(method)):
                reads = variable_of(first).reads
                yield from (one for one in reads if one.parent.kind != "Attribute" or one.parent.text == "__dict__")


def _made(tracer: Tracer, owner: Instance) -> Iterator[Node]:
    own = (node for cls in classes.family(tracer, owner) for node in classes.constructors(cls))
    for maker in (*classes.classes_of(tracer, owner), *own):
        yield from tracer.calls_to(maker)


def _read_at(tracer: Tracer, use: Use) -> Iterator[Lookup]:
    node = use.node
    if node.is_in("Match", "subject"):
        parts = (part for case in node.parent.all("cases") for part in case["pattern"].walk())
        yield from (Lookup(part, part.text) for part in parts if part.kind == "MatchKeywordElement")
    elif node.parent.is_in("Call", "args") and _reads_deeply(tracer, node.parent.parent):
        yield Lookup(node.parent.parent, "*")
    elif not use.within and not (node.parent.kind == "Arg" and node.parent.parent.calls("getattr")):
        yield from reflection.taken_at(tracer, node)


def _reads_deeply(tracer: Tracer, reader: Node) -> bool:
    """Whether it may also read the fields of what the object holds."""
    if reader.calls("dump", "dumps"):
        encoder = reader.keyword("default")
        return encoder is None or encoder.dotted not in ("str", "repr")
    if reader.calls("format", "format_map") and reader["func"].kind == "Attribute":
        templates = (one for one in tracer.partial_origins(reader["func"]["value"]) if isinstance(one, Node))
        return any(re.search(_PICKS_A_FIELD, template.string or "") for template in templates)
    is_pickled = reader.calls("encode") and reader["func"].dotted == "jsonpickle.encode"
    return is_pickled or reader.calls(*_RENDERERS) or reader.kind == "MatchKeywordElement"
