"""The ways in which tests put one thing in another's place."""

from __future__ import annotations

from msgspec import Struct

from migrator.rule.syntax import Module, Node, frame_of, variable_of
from migrator.rule.trace import Value

_BY_NAME = ("patch",)
_ON_OBJECT = ("object", "setattr", "spy")


class Patch(Struct, frozen=True):
    call: Node
    owner: Node | None  # None if `target` is a whole dotted path
    target: Node
    new: Node | None

    @property
    def path(self) -> str:
        """The target's text, or as much of its end as is written out."""
        if self.target.kind == "FormattedString":
            return self.target.pieces[-1]
        return self.target.string or ""

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


def patch_at(call: Value) -> Patch | None:
    if not isinstance(call, Node) or call.kind != "Call":
        return None
    function, given = call["func"], call.positional
    is_patcher = function.text != "object" or any(node.text == "patch" for node in function.children)
    if function.text not in (*_BY_NAME, *_ON_OBJECT) or not is_patcher or not given:
        return None
    given = [_written_out(node) for node in given[:2]] + given[2:]
    by_name = function.text in _BY_NAME or given[0].kind.endswith("String")
    owner, (target, *rest) = (None, given) if by_name else (given[0], given[1:] or given)
    new = next(iter(call.positional[len(given) - len(rest) :]), None) or call.keyword("new") or call.keyword("value")
    patch = Patch(call, owner, target, new)
    return patch if patch.name.isidentifier() and "/" not in patch.path else None


def _written_out(node: Node) -> Node:
    """The string, where a target is kept in a constant."""
    definitions = variable_of(node).definitions if node.kind == "Name" else []
    value = definitions[0].parent.get("value") if len(definitions) == 1 and definitions[0].role == "target" else None
    return value if value and value.kind.endswith("String") else node


def patches_in(module: Module) -> list[Patch]:
    names = (*_BY_NAME, *_ON_OBJECT)
    callees = [node for name in names for node in (*module.names[name], *module.attributes[name])]
    return [patch for node in callees if node.is_in("Call", "func") and (patch := patch_at(node.parent))]


def injected(function: Node) -> dict[Node, Patch]:
    """The parameters that `@patch` fills: from the lowest decorator up, and then those of the class."""
    owner = frame_of(function)
    decorators = function.all("decorators")
    if owner.kind == "ClassDef" and function.text.startswith("test"):
        decorators = owner.all("decorators") + decorators
    patches = [patch for node in reversed(decorators) if (patch := patch_at(node)) and not patch.new]
    parameters = [node for node in function.all("params") if not node.mark]
    return dict(zip(parameters[1:] if owner.kind == "ClassDef" else parameters, patches, strict=False))


def receivers(patch: Patch) -> list[Node]:
    """Where the mock that a patch makes first shows."""
    call = patch.call
    if call.role != "decorators":
        return [call]
    functions = [call.parent] if call.parent.kind == "FunctionDef" else call.parent.all("body")
    return [node for function in functions for node, found in injected(function).items() if found == patch]
