"""Gives the counts of a fake usage their new names."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec import Struct

from migrator.edit.build import replace
from migrator.edit.model import Edit, Imported
from migrator.spec.mapping import USAGE_NAMES
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.objects import declared
from migrator.trace.tracer import Tracer
from migrator.trace.values import Instance, Use, constant, node_of

from .fields import Needs
from .flow import StuckError, calls_of, places, values
from .objects import Material, Path, holders, material_of
from .writing import renamed

_IMMOVABLE = "We cannot move this fake usage."


class Counts(Struct, frozen=True):
    tracer: Tracer
    needs: Needs
    is_accounted_for: Callable[[Use], bool]  # false where a test takes a field from the usage

    def of(self, given: Node) -> list[Edit]:
        """The edits for a whole usage. One that cannot move may stay if nothing reads it."""
        try:
            return list(self._of(given))
        except StuckError:
            if "usage" in self.needs.fields:
                raise
            return []

    def along(self, end: Node, path: Path) -> Iterator[Edit]:
        """The edits for a chain of attributes below `usage`, which ends in `end`."""
        if self.needs.dumps_usage:
            raise StuckError(end, _IMMOVABLE)
        for step in reversed(path):
            yield from _renamed(end, str(step))
            end = end["value"]

    def _of(self, given: Node) -> Iterator[Edit]:
        for value in (value for value in values(self.tracer, given) if constant(value) is not None):
            made = node_of(value) or given
            is_class = isinstance(value, Instance) and not self.needs.dumps_usage
            yield from self._of_class(made) if is_class else self._of_object(made)

    def _of_object(self, made: Node) -> Iterator[Edit]:
        material = Material.REAL if made.kind == "Dict" else material_of(self.tracer, made)
        if not material or (self.needs.dumps_usage and material is not Material.REAL):
            raise StuckError(made, _IMMOVABLE)
        if material is Material.REAL and made.kind == "Call":
            yield replace(made["func"], Imported("openai.types.responses", "ResponseUsage"), ".model_construct")
        for name, holder in holders(self.tracer, made).items():
            yield from _renamed(holder.get("key") or holder, name)
        for use in places(self.tracer, made) if made.kind == "Call" else ():
            if not self.is_accounted_for(use):
                yield from _renamed(use.node.parent, use.node.parent.text)

    def _of_class(self, cls: Node) -> Iterator[Edit]:
        names = [node for node in cls.walk() if node.is_a("Name", "Attribute") and is_target(node)]
        if not declared(cls, "__init__"):
            names += [argument for call in calls_of(self.tracer, cls) for argument in call.all("args")]
        for node in names:
            yield from _renamed(node, node.text)


def _renamed(count: Node, old: str) -> list[Edit]:
    return [renamed(count, USAGE_NAMES[old])] if USAGE_NAMES.get(old, old) != old else []
