"""Follows a result through the project, and on through each field that is read from it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic

from msgspec import Struct

from migrator.spec.methods import DICT_DUMPS
from migrator.spec.results import ITEMS, Fields, S
from migrator.syntax.contexts import field_read
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer
from migrator.trace.values import ITEM, Use


class Source(Struct, Generic[S], frozen=True):
    """An expression that gives a value of some shape or, with `each`, an iterable of them."""

    node: Node
    shape: S
    each: bool = False
    dump: Node | None = None  # the call that made plain data of it, if one did
    base: Node | None = None  # the expression that it is taken from


class ResultWalk(Generic[S]):
    def __init__(self, tracer: Tracer, fields: Fields[S], claim: Callable[[Node, S], bool] | None = None) -> None:
        """A value is not followed beyond an expression that `claim` takes for itself."""
        self.tracer, self.fields, self.claim = tracer, fields, claim
        self.sources: dict[Source[S], None] = {}

    def uses(self, source: Source[S]) -> list[Use]:
        """The unclaimed uses of the value itself. There are none the second time, so that every cycle ends."""
        if source in self.sources:
            return []
        self.sources[source] = None
        within = (ITEM,) if source.each else ()
        if claim := self.claim:
            return self.tracer.walk(source.node, within, lambda node: claim(node, source.shape))
        return self.tracer.uses(source.node, within)

    def follow(self, source: Source[S]) -> Iterator[tuple[Use, Source[S]]]:
        """The unclaimed uses of the value and of all that is taken from it."""
        uses = self.uses(source)
        for use in uses:
            yield use, source
            if not use.within:
                for inner in self.taken_from(use.node, source):
                    yield from self.follow(inner)
        if uses and (item := self.fields.get(source.shape, {}).get(ITEMS)):
            yield from self.follow(Source(source.node, item, each=True, dump=source.dump, base=source.node))

    def taken_from(self, node: Node, source: Source[S]) -> Iterator[Source[S]]:
        """What the code around an expression gets from it: a field, the result of a method, or a dump."""
        field, fields = field_read(node), self.fields.get(source.shape)
        if field is None or fields is None or field.spelling == "hasattr":
            return
        if shape := fields.get(field.name):
            yield Source(field.node, shape, dump=source.dump, base=node)
        elif field.spelling == "attribute" and field.node.is_in("Call", "func"):
            call = field.node.parent
            if shape := fields.get(f"{field.name}()"):
                yield Source(call, shape, base=node)
            elif field.name in DICT_DUMPS:
                yield Source(call, source.shape, dump=call, base=node)
