"""Where in a data file a value that we cannot see into may come from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from migrator.evidence.files import Lookup
from migrator.evidence.formats import real_name
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.classes import descendants
from migrator.trace.solver import remembered
from migrator.trace.tracer import Tracer
from migrator.trace.values import Box, Edge, Element, Unknown, Value, node_of

_DEEPEST = 8
_FILE_NAME = re.compile(r"[^/\\]*\.(?:jsonl?|ya?ml|toml|ini|cfg|conf)$")
_LOADERS = ("load", "loads", "safe_load", "full_load", "ConfigParser", "RawConfigParser", "Dynaconf")
_GETTERS = ("get", "getint", "getfloat", "pop")
_SETTINGS_NAME = re.compile(r"conf|cfg|settings|secrets", re.IGNORECASE)


@remembered
def lookups_of(tracer: Tracer, value: Value) -> list[Lookup]:
    return Lookups(tracer).of(value)


class Lookups:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer
        self._known: dict[Value, list[Lookup]] = {}

    def of(self, value: Value, depth: int = 0) -> list[Lookup]:
        if value not in self._known and depth < _DEEPEST:
            self._known[value] = []
            self._known[value] = list(dict.fromkeys(self._of(value, depth + 1)))
        return self._known.get(value, [])

    def _under(self, base: Node, depth: int, *keys: str | None) -> list[Lookup]:
        values = self.tracer.origins(base)
        found = [lookup for value in values for lookup in self.of(value, depth)]
        is_unseen = any(not isinstance(value, Box) for value in values)
        if not found and is_unseen and _SETTINGS_NAME.search(base.text):  # as Hydra and Streamlit hand them over
            found = [Lookup()]
        return [lookup.then(*keys) for lookup in found]

    def _of(self, value: Value, depth: int) -> Iterator[Lookup]:
        if isinstance(value, Element):
            yield from (lookup.then(None) for lookup in self.of(value.of, depth))
        elif isinstance(value, Unknown):
            yield from self._unpacked(value.node, depth)
        elif isinstance(value, Node) and value.kind == "Attribute":
            yield from self._under(value["value"], depth, value.text)
        elif isinstance(value, Node) and value.kind == "Subscript":
            yield from self._under(value["value"], depth, value["slice"].string)
        elif isinstance(value, Node) and value.kind == "Call":
            yield from self._called(value, depth)

    def _called(self, call: Node, depth: int) -> Iterator[Lookup]:
        function = call["func"]
        if function.text in _LOADERS:
            if (files := self._files_named(call)) or function.text != "loads":
                yield Lookup((), files)
        elif function.text in _GETTERS and function.kind == "Attribute":
            keys = [key.string for key in call.positional[:2]]
            yield from self._under(function["value"], depth, *keys[:1])
            if len(keys) == 2 and keys[1]:  # a section and a key, for configparser
                yield from self._under(function["value"], depth, *keys)
        else:
            yield from self._filled_by(call, depth)

    def _filled_by(self, call: Node, depth: int) -> Iterator[Lookup]:
        """The data behind `Config(**data)`, `Config.model_validate(data)` and the like."""
        for argument in call.all("args"):
            if argument.mark == "**" or (call["func"].text.startswith(("model_validate", "parse_", "from_"))):
                yield from self._under(argument["value"], depth)
                if not argument.mark and (files := self._files_named(argument["value"])):
                    yield Lookup((), files)

    def _unpacked(self, node: Node, depth: int) -> Iterator[Lookup]:
        """A field, a parameter or a variable that is filled from data."""
        cls = node.parent.parent
        if node.kind == "Name" and cls.kind == "ClassDef":
            makers = [use.node for heir in descendants(self.tracer, cls) for use in self.tracer.uses(heir)]
            makers += [name for name in cls.module.names["cls"] if cls.contains(name)]
            for call in (maker.parent for maker in makers if maker.is_in("Call", "func")):
                yield from (lookup.then(node.text) for lookup in self._filled_by(call, depth))
        elif node.is_a("Param", "Subscript") or is_target(node):
            for edge in self.tracer.feeds(node):
                if isinstance(edge, Edge) and edge.take:
                    yield from self._under(edge.source, depth, edge.take[0] if isinstance(edge.take[0], str) else None)

    def _files_named(self, loader: Node) -> frozenset[str]:
        """The names of data files among the strings that a call's arguments are made of."""
        waiting, names = [loader], set()
        if loader.kind == "Call" and loader["func"].text.endswith("ConfigParser"):
            reads = (use.node.parent for use in self.tracer.uses(loader) if use.node.parent.text.startswith("read"))
            waiting += [read.parent for read in reads]
        for expression in waiting:
            for node in expression.walk():
                if found := _FILE_NAME.search(node.string or ""):
                    names.add(real_name(Path(found[0])))
                elif node.is_a("Name", "Attribute") and node.role != "func" and len(waiting) < 30:
                    made = (node_of(value) for value in self.tracer.origins(node))
                    waiting += [one for one in made if one and not one.is_statement and one not in waiting]
        return frozenset(names)
