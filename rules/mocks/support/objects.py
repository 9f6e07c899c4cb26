"""The objects that tests build: what they are made of, and how their fields are spelled."""

from __future__ import annotations

from enum import Enum, auto

from migrator.rule import HoldError
from migrator.rule.edit import owns_lines, pairs_of
from migrator.rule.syntax import Node
from migrator.rule.trace import Outside, Tracer, Value

from .flow import values
from .patches import patch_at

Path = tuple[str | int, ...]
_MOCKS = ("Mock", "MagicMock", "AsyncMock", "NonCallableMock", "NonCallableMagicMock", "create_autospec")
_VALIDATORS = ("model_validate", "model_construct", "construct", "parse_obj")
UNREADABLE = "The test builds this fake in a way that we cannot read."


class Material(Enum):
    """What a fake is made of."""

    MOCK = auto()
    NAMESPACE = auto()
    REAL = auto()  # one of the SDK's own types
    HOME_MADE = auto()


def material_of(tracer: Tracer, call: Value) -> Material | None:
    if not isinstance(call, Node) or call.kind != "Call":
        return None
    function = call["func"]
    names = tracer.outside_names(function["value"] if function.text in _VALIDATORS and function.children else function)
    last = {function.text, *(name.rpartition(".")[2] for name in names)}
    if not last.isdisjoint(_MOCKS):
        return Material.MOCK
    if last & {"SimpleNamespace", "Namespace"}:
        return Material.NAMESPACE
    if any(name.startswith("openai.types.") for name in names):
        return Material.REAL
    return Material.HOME_MADE if _class_body(call) else None


def is_mock(tracer: Tracer, node: Node) -> bool:
    """Whether an expression is surely a mock, or something that a mock made up."""

    def is_one(value: Value) -> bool:
        if not isinstance(value, Node):
            return isinstance(value, Outside) and value.name.endswith("mock.call")
        if patch_at(value) or material_of(tracer, value) is Material.MOCK:
            return True
        inner = value.get("func") if value.kind == "Call" else value.get("value") if value.kind == "Attribute" else None
        return inner is not None and is_mock(tracer, inner)

    found = values(tracer, node)
    return bool(found) and all(map(is_one, found))


def _class_body(call: Node) -> Node | None:
    """The dict of `type("Name", (), {...})`, called or not."""
    maker = call["func"] if call["func"].kind == "Call" else call
    return maker.positional[2] if maker["func"].dotted == "type" and len(maker.positional) == 3 else None


def key_of(pair: Node) -> str:
    """The name of a keyword argument or of a dict's item; empty if it is not written out."""
    return pair.text if pair.kind == "Arg" else (pair.get("key") or pair).string or ""


def holders(tracer: Tracer, made: Node) -> dict[str, Node]:
    """The keywords or dict items that a constructor or a patch is given, by name."""
    found = {}
    parts = pairs_of(made)
    if made.kind == "Call" and (body := _class_body(made)):
        parts = body.children if body.kind == "Dict" else [body]
    for part in parts:
        if name := key_of(part):
            found[name] = part
        elif patch_at(made) and not parts[-1].mark:
            continue  # its positional arguments are no options
        elif part.kind == "Arg" and part["value"].kind == "Dict":
            found |= holders(tracer, part["value"])
        elif part.mark or material_of(tracer, made) is not Material.MOCK:
            raise HoldError(part, UNREADABLE)
    return found


def specs_of(mock: Node) -> list[Node]:
    return [spec for name in ("spec", "spec_set") if (spec := mock.keyword(name))]


def chain_from(base: Node) -> tuple[Node, Path]:
    """The whole of `base.a[0].b`, and its steps."""
    steps: list[str | int] = []
    while base.role == "value" and base.parent.is_a("Attribute", "Subscript"):
        step = base.parent.text or base.parent["slice"].constant
        if not isinstance(step, str | int):
            break
        steps.append(step)
        base = base.parent
    return base, tuple(steps)


def assignment(target: Node) -> Node:
    """The statement, if it is a plain `target = value` that has its lines to itself."""
    if not (target.is_in("Assign", "target") and len(target.siblings) == 1 and owns_lines(target.parent)):
        raise HoldError(target, UNREADABLE)
    return target.parent


def only_sets_up(tracer: Tracer, first: Node, last: Node) -> bool:
    """Whether the statements between two of one block just build fakes, so that none of them can run the call."""

    def builds(statement: Node) -> bool:
        if statement.kind != "Assign":
            return False
        calls = (node for node in statement.walk() if node.kind == "Call")
        return statement["target"].kind != "Name" or all(material_of(tracer, call) for call in calls)

    return all(builds(node) for node in first.siblings if first.start < node.start < last.start)
