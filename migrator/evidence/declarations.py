"""Where the project declares a value that a library fills in: a model's field, or a command-line option."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.syntax.module import variable_of
from migrator.syntax.tree import Node
from migrator.trace.annotations import meanings
from migrator.trace.classes import lineage, outside_bases, own_members
from migrator.trace.solver import remembered
from migrator.trace.tracer import Tracer
from migrator.trace.values import Element, Instance, Outside, Unknown, Value, node_of

_PARSERS = ("parse_args", "parse_known_args")


def annotations_of(tracer: Tracer, value: Value, depth: int = 0) -> list[Node]:
    """Those of the parameter or field that a value we cannot see into comes from."""
    node = node_of(value)
    if node and isinstance(value, Unknown) and node.is_a("Param", "Name"):
        return variable_of(node).annotations
    return [found for field in fields_read(tracer, value, depth) for found in variable_of(field).annotations]


def fields_read(tracer: Tracer, value: Value, depth: int = 0) -> list[Node]:
    """The declarations of `x.name` or `x["name"]`, where only an annotation tells the class of `x`."""
    if not isinstance(value, Node) or not value.is_a("Attribute", "Subscript"):
        return []
    name = value.text if value.kind == "Attribute" else value["slice"].string
    classes = classes_of(tracer, value["value"], depth) if name else []
    return [field for cls in classes for field in fields_named(tracer, cls, name or "")]


def fields_named(tracer: Tracer, cls: Node, name: str) -> list[Node]:
    """The nearest annotated declaration of a field, if any."""
    members = (ancestor.module.member(ancestor, name) for ancestor in lineage(tracer, cls))
    return [member.annotations[0].parent["target"] for member in members if member and member.annotations][:1]


@remembered
def classes_of(tracer: Tracer, node: Node, depth: int = 0) -> list[Node]:
    """The project's classes that an expression is declared to be, or to hold."""
    written = list(variable_of(node).annotations) if node.kind == "Name" else []
    classes = []
    values = tracer.origins(node) if depth < 4 else []
    for value in values:
        value = value.of if isinstance(value, Element) else value
        if isinstance(value, Instance):
            classes.append(value.cls)
        elif model := dumped(value):
            classes += classes_of(tracer, model, depth + 1)
        elif isinstance(value, Node) and value.kind == "Call" and value["func"].kind == "Attribute":
            written.append(value["func"]["value"])  # as in `Request.model_validate(data)`
        else:
            written += annotations_of(tracer, value, depth + 1)
    names = ((name.string or name.dotted, name) for expression in written for name in expression.walk())
    meant = (meaning for text, at in names if text for meaning in meanings(tracer, text, at))
    return classes + [meaning for meaning in meant if isinstance(meaning, Node) and meaning.kind == "ClassDef"]


def dumped(value: Value) -> Node | None:
    """The object, if a value is the dict of its fields."""
    if not isinstance(value, Node) or not value.is_a("Call", "Attribute"):
        return None
    function = value.get("func") or value
    if function.kind == "Attribute" and function.text in ("model_dump", "dict", "_asdict", "__dict__"):
        return function["value"]
    return next(iter(value.positional), None) if function.text in ("asdict", "vars") else None


def defaults_of(tracer: Tracer, call: Node) -> list[Node] | None:
    """Those of pydantic's `Field(...)`, typer's `Option(...)` and their kin; None for any other call."""
    names = tracer.outside_names(call["func"])
    if not any(name.rpartition(".")[2] in ("Field", "field", "ib", "Option", "Argument", "Query") for name in names):
        return None
    factory = call.keyword("default_factory")
    made = factory["body"] if factory and factory.kind == "Lambda" else None
    return [node for node in (call.keyword("default"), made, *call.positional[:1]) if node]


def variables_of(tracer: Tracer, field: Node) -> Iterator[str]:
    """The environment variables that fill a field of pydantic's settings."""
    cls = field.parent.parent
    bases = outside_bases(tracer, cls) if cls.kind == "ClassDef" else []
    if not any(isinstance(base, Outside) and base.name.endswith(".BaseSettings") for base in bases):
        return
    configs = (
        node for one in lineage(tracer, cls) for name in ("model_config", "Config") for node in own_members(one, name)
    )
    written = [*(node for config in configs for node in config.statement.walk()), *cls.all("keywords")]
    prefixes = [prefix.string or "" for node in written for prefix in _given(node, "env_prefix")]
    yield ("".join(prefixes[:1]) + field.text).upper()
    for alias in (found for node in field.parent.walk() for found in _given(node, "alias", "validation_alias", "env")):
        yield from (node.string.upper() for node in alias.walk() if node.string)


def _given(node: Node, *names: str) -> list[Node]:
    """The value, if the node is a keyword, an item or an assignment with one of these names."""
    key = {"Arg": node, "Assign": node.get("target"), "DictElement": node.get("key")}.get(node.kind)
    return node.all("value") if key and (key.string or key.text) in names else []


def parser_options(tracer: Tracer, read: Node) -> Iterator[Node]:
    """The calls of argparse's `add_argument` and `set_defaults` that stand behind `args.name`."""
    modules = {read.module: None} if not read["value"].dotted.startswith("self") else {}
    for value in tracer.origins(read["value"]):
        call = value.of if isinstance(value, Element) else value
        if isinstance(call, Node) and call.calls(*_PARSERS):
            parsers = (node_of(parser) for base in call["func"].all("value") for parser in tracer.origins(base))
            modules |= {node.module: None for node in (call, *parsers) if node}
    for module in modules:
        for method in (*module.attributes["add_argument"], *module.attributes["set_defaults"]):
            if method.is_in("Call", "func") and (_sets(method.parent, read.text) or method.parent.keyword(read.text)):
                yield method.parent


def decorator_options(parameter: Node) -> list[Node]:
    """The calls of click's `option` and `argument` that fill a parameter."""
    calls = (node for node in parameter.parent.all("decorators") if node.kind == "Call")
    return [call for call in calls if call["func"].text in ("option", "argument") and _sets(call, parameter.text)]


def _sets(option: Node, name: str) -> bool:
    given = [dest] if (dest := option.keyword("dest")) else option.positional
    return name in ((flag.string or "").lstrip("-").replace("-", "_") for flag in given)
