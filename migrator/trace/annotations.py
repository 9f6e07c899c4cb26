"""What an annotation allows, through aliases, imports, unions and quotes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from migrator.syntax.parse import ParseError, parse
from migrator.syntax.scopes import scope_of
from migrator.syntax.tree import Node
from migrator.trace import imports
from migrator.trace.solver import remembered
from migrator.trace.values import Edge, Feed, Outside, Package, Unknown

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

UNREAD: Final = "typing.Any"  # also stands for whatever we cannot read
OWN_CLASS: Final = "a class of the project"
# These say something about their first argument, which is the type.
_QUALIFIERS = {f"typing.{name}" for name in ("Annotated", "ClassVar", "Final", "NotRequired", "ReadOnly", "Required")}
_LISTS = {"list", "tuple", "typing.List", "typing.Tuple", "typing.Deque", "collections.deque"} | {
    f"typing.{name}" for name in ("Collection", "Iterable", "MutableSequence", "Sequence")
}
_DICTS = {"dict", "typing.Dict", "typing.Mapping", "typing.MutableMapping"}


class Declared(NamedTuple):
    """Types go by their outside names, such as `None`, `str` or `typing.List`."""

    alternatives: frozenset[str]  # what the value itself may be; empty without an annotation
    mentioned: frozenset[str]  # these, and every type between their brackets

    @property
    def allows_none(self) -> bool:
        """Whether None is spelled out. `Any` says nothing either way."""
        return "None" in self.alternatives

    @property
    def allows_list(self) -> bool:
        return not self.alternatives.isdisjoint(_LISTS)

    @property
    def mentions_dict(self) -> bool:
        return not self.mentioned.isdisjoint(_DICTS)


def declared(tracer: Tracer, *annotations: Node) -> Declared:
    """What some annotations allow, taken together."""
    found = [one for annotation in annotations for one in _types(tracer, annotation, annotation, frozenset())]
    return Declared(frozenset(name for name, is_own in found if is_own), frozenset(name for name, _ in found))


def _types(tracer: Tracer, node: Node, at: Node, aliases: frozenset[Node]) -> Iterator[tuple[str, bool]]:
    """Each type, and whether it is that of the value itself. Names mean what they do at `at`."""
    if node.constant is None:
        yield "None", True
    elif (text := node.string) is not None:
        try:
            yield from _types(tracer, parse(f"({text}\n)")["body"]["value"], at, aliases)
        except (ParseError, KeyError):
            yield UNREAD, True
    elif node.is_a("Tuple", "List") or (node.kind == "BinaryOperation" and node.text == "BitOr"):
        for child in node.children:
            yield from _types(tracer, child, at, aliases)
    elif node.kind == "Subscript":
        yield from _generic(tracer, node, at, aliases)
    elif node.dotted:
        for meaning in meanings(tracer, node.dotted, at):
            if isinstance(meaning, Outside):
                yield meaning.name.replace("typing_extensions.", "typing.").replace("collections.abc.", "typing."), True
            elif not isinstance(meaning, Node):
                yield UNREAD, True
            elif meaning.kind == "ClassDef":
                yield OWN_CLASS, True
            elif meaning not in aliases:
                yield from _types(tracer, meaning, meaning, aliases | {meaning})
    elif node.kind != "Ellipsis":
        yield UNREAD, True


def _generic(tracer: Tracer, node: Node, at: Node, aliases: frozenset[Node]) -> Iterator[tuple[str, bool]]:
    arguments = node.all("slice")
    for name, is_own in _types(tracer, node["value"], at, aliases):
        is_see_through = name in _QUALIFIERS or name in ("typing.Optional", "typing.Union")
        if name == "typing.Literal":
            yield from (("None" if one.constant is None else type(one.constant).__name__, is_own) for one in arguments)
            continue
        if name == "typing.Optional":
            yield "None", is_own
        elif not is_see_through:
            yield name, is_own
        for argument in arguments[:1] if name in _QUALIFIERS else arguments:
            for inner, is_outermost in _types(tracer, argument, at, aliases):
                yield inner, is_own and is_see_through and is_outermost


@remembered
def meanings(tracer: Tracer, dotted: str, at: Node) -> list[Feed]:
    """What a dotted name means at a place: an outside name, a definition, or the expression that is assigned to it.

    Only imports are followed, so this costs little, and it can be asked of a name that stands in a string.
    """
    first, *rest = dotted.split(".")
    module, scope = at.module, scope_of(at)
    while not (variable := module.member(scope, first)) and scope.kind != "Module":
        scope = scope_of(scope)
    found: list[Feed] = [Edge(node) for node in variable.definitions] if variable else []
    found = _followed(tracer, found or imports.starred(tracer, module, first) or [Outside(first)])
    for name in rest:
        members: list[Feed] = []
        for owner in found:
            if isinstance(owner, Package | Outside):
                members += imports.member(tracer, owner, name, at)
            else:
                members.append(Unknown(at, "it is a member of something other than a module"))
        found = _followed(tracer, members)
    return found


def _followed(tracer: Tracer, feeds: list[Feed]) -> list[Feed]:
    waiting = list(dict.fromkeys(feeds))
    found: list[Feed] = []
    for feed in waiting:
        if not isinstance(feed, Edge):
            found.append(feed)
        elif (node := feed.source).kind == "ImportAlias":
            waiting += [new for new in imports.imported(tracer, node) if new not in waiting]
        elif node.is_in("Assign", "target") or node.is_in("TypeAlias", "name"):
            found += node.parent.all("value")
        else:
            found.append(node if node.is_a("ClassDef", "FunctionDef") else Unknown(node, "it is set at run time"))
    return found
