"""The two questions that everything else asks: where does this come from, and where does it go?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from migrator.project.workspace import MOST_FILES, Workspace
from migrator.syntax.kinds import Kind
from migrator.syntax.module import Module
from migrator.syntax.tree import NOT_CONSTANT, Node
from migrator.trace import backward, calls, feeds, forward, legs
from migrator.trace.library import Sdk
from migrator.trace.solver import Solver
from migrator.trace.values import ITEM, Box, Edge, Feed, Outside, Slot, Slots, Unknown, Use, Value, constant

# In bytes. A trace that spreads through a large library all but surely ends at its unknown users, so it stops sooner.
_PAGE = 16_000
_LIBRARY_PAGE = 4_000


class Tracer:
    """The modules of this package call one another through here, since each needs most of the others."""

    def __init__(self, workspace: Workspace, sdk: Sdk, telltales: Sequence[str] = (), effort: float = 1) -> None:
        """In a large library, the users of what is public are looked for only in tests and files with these words."""
        self.workspace, self.sdk, self.telltales = workspace, sdk, telltales
        self.solver = Solver(effort)

    def modules(self, paths: Iterable[Path]) -> list[Module]:
        """As in the workspace, but none is parsed if the answer under way would rest on too much with them."""
        return self.workspace.modules(list(map(self._needed, paths)))

    def readable(self, paths: list[Path]) -> list[Module] | None:
        return self.workspace.readable(list(map(self._needed, paths)) if len(paths) <= MOST_FILES else paths)

    def _needed(self, path: Path) -> Path:
        page = _LIBRARY_PAGE if self.workspace.layout.is_large_library(path) else _PAGE
        self.solver.needs_file(path, len(self.workspace.data(path)) // page + 1)
        return path

    def feeds(self, node: Node) -> list[Feed]:
        """One step back: the values that a node makes, and the edges by which others arrive at it."""
        return feeds.feeds(self, node)

    def partial_origins(self, node: Node) -> list[Value]:
        """Like `origins`, for use inside a trace, where an empty answer may only be unfinished."""
        return backward.origins(self, node)

    def origins(self, node: Node) -> list[Value]:
        """Every value that an expression may have."""
        return backward.origins(self, node) or [Unknown(node, "we cannot tell where it comes from")]

    def origin_nodes(self, node: Node, *kinds: Kind) -> list[Node]:
        """Those of an expression's origins that are nodes of these kinds."""
        return [value for value in self.origins(node) if isinstance(value, Node) and value.kind in kinds]

    def contents(self, box: Box, slot: Slot) -> list[Value]:
        """Every value that a container may hold in a slot."""
        return backward.contents(self, box, slot)

    def origins_or_items(self, node: Node) -> list[Value]:
        """The values that an expression may be, with its items in the place of each container but a dict."""
        found: list[Value] = []
        for value in self.origins(node):
            found += self.contents(value, ITEM) if isinstance(value, Box) and value.kind != "dict" else [value]
        return found

    def uses(self, node: Node, within: Slots = ()) -> list[Use]:
        """Every place that an expression's value reaches or, with `within`, that something inside it does."""
        return forward.uses(self, node, within)

    def uses_where(self, test: legs.Test, node: Node, stops: forward.Stops = forward.nowhere) -> Iterator[Use]:
        """Those that pass a test, which is quicker than `uses` where many values go into one container."""
        return legs.uses_where(self, test, node, stops)

    def calls_to(self, definition: Node) -> list[Node]:
        """The calls that are made to an expression's value, such as those that build a class."""
        return [use.node.parent for use in self.uses(definition) if use.node.is_in("Call", "func")]

    def walk(self, node: Node, within: Slots, stops: forward.Stops) -> list[Use]:
        return list(dict.fromkeys(forward.walk(self, node, within, stops)))

    def is_read_only_by(self, definition: Node, reads: list[Node]) -> bool:
        """Whether no other file, and no code that we cannot see, reads what a name is bound to."""
        return forward.goes_only_to(self, definition, reads)

    def edges_into(self, box: Box) -> list[Edge | Unknown]:
        return backward.edges_into(self, box)

    def callers(self, function: Node) -> list[calls.Invocation | Unknown]:
        return calls.callers(self, function)

    def in_tests(self, node: Node) -> bool:
        return self.workspace.layout.is_test(node.module.path)

    def outside_names(self, node: Node) -> list[str]:
        """The names from other distributions that an expression may mean, such as `json.dumps`."""
        return [value.name for value in self.partial_origins(node) if isinstance(value, Outside)]

    def constants(self, node: Node) -> list[Any]:
        """The constants that an expression may be; NOT_CONSTANT stands for any other value."""
        return [constant(value) for value in self.origins(node)]

    def only_constant(self, node: Node) -> Any:
        first, *rest = self.constants(node)
        return first if all(other == first for other in rest) else NOT_CONSTANT
