"""Python's scoping rules: which variable a name means, and which of its definitions reach a read."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from migrator.syntax.tree import COMPREHENSIONS, FUNCTIONS, Node

State = frozenset[Node] | None  # the definitions that are live; None where control cannot be


def is_target(node: Node) -> bool:
    """Whether an expression is assigned to or deleted."""
    while node.has_role("elements", "value") and node.parent.is_a("Tuple", "List", "StarredElement"):
        node = node.parent
    if node.role == "name":
        return node.parent.is_a("ExceptHandler", "MatchAs", "MatchStar", "TypeAlias")
    return node.has_role("target", "asname", "rest")


def bound_name(alias: Node) -> str:
    """The name that an ImportAlias binds."""
    return (alias.get("asname") or alias["name"]).dotted.partition(".")[0]


def scope_of(node: Node) -> Node:
    """The function, class, comprehension or module in which a node is evaluated or bound."""
    if node.kind == "Param":
        return node.parent
    skips_comprehensions = node.is_in("NamedExpr", "target")
    outer = None  # the comprehension whose first iterable we are in: that is evaluated outside it
    while (parent := node.parent) is not node:
        if node.is_in("CompFor", "iter") and parent.parent.kind != "CompFor":
            outer = parent.parent
        if parent.kind in COMPREHENSIONS and parent is not outer and not skips_comprehensions:
            return parent
        if node.role == "body" and parent.is_a(*FUNCTIONS, "ClassDef"):
            return parent
        node = parent
    return node


def frame_of(node: Node) -> Node:
    """Like `scope_of`, but a comprehension counts as part of the code around it."""
    scope = scope_of(node)
    while scope.kind in COMPREHENSIONS:
        scope = scope_of(scope)
    return scope


@dataclass(eq=False)
class Variable:
    name: str
    scope: Node
    definitions: list[Node] = field(default_factory=list)  # Name, Param, FunctionDef, ClassDef or ImportAlias
    annotations: list[Node] = field(default_factory=list)
    reads_so_far: list[Node] = field(default_factory=list)  # outside the definitions that are still folded

    @cached_property
    def reads(self) -> list[Node]:
        self.scope.module.resolve_all(self.name, self.scope)
        return sorted(self.reads_so_far, key=lambda node: node.start)

    def reaching(self, read: Node) -> list[Node]:
        if len(self.definitions) < 2 or self.scope.kind in COMPREHENSIONS or (live := self._live.get(read)) is None:
            return self.definitions
        return sorted(live | self._from_inner_scopes, key=lambda node: node.start)

    def reached_by(self, definition: Node) -> list[Node]:
        return self._reached.get(definition, [])

    @cached_property
    def _from_inner_scopes(self) -> set[Node]:
        """These may run at any time."""
        return {node for node in self.definitions if frame_of(node) is not self.scope}

    @cached_property
    def _reached(self) -> dict[Node, list[Node]]:
        reached = defaultdict(list)
        for read in self.reads:
            for definition in self.reaching(read):
                reached[definition].append(read)
        return reached

    @cached_property
    def _live(self) -> dict[Node, frozenset[Node]]:
        walk = _Reaching(self)
        walk.block(self.scope.all("body"), frozenset(node for node in self.definitions if node.kind == "Param"))
        return walk.live


class Namesakes:
    """The variables of one name in a file. One without definitions is a builtin."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.by_mention: dict[Node, Variable] = {}
        self.by_scope: dict[Node, Variable] = {}
        self._redirected: dict[Node, str] = {}
        self._owners: set[Node] = set()
        self._resolved = 0

    def resolve(self, all_mentions: list[Node]) -> None:
        """The list grows as definitions unfold. Those bind nothing outside themselves, so what was resolved stands."""
        if self._resolved == len(all_mentions):
            return
        mentions = sorted(all_mentions[self._resolved :], key=lambda node: node.start)
        self._resolved = len(all_mentions)
        redirected, owners = self._redirected, self._owners
        redirected |= {scope_of(node): node.parent.kind for node in mentions if node.parent.is_a("Global", "Nonlocal")}
        binds = {node for node in mentions if node.kind != "Name" or is_target(node)}
        owners |= {scope_of(node) for node in binds} - redirected.keys()
        for node in mentions:
            if node.parent.is_a("Global", "Nonlocal"):
                continue
            first = scope = scope_of(node)
            while scope.kind != "Module" and (scope not in owners or (scope.kind == "ClassDef" and scope is not first)):
                scope = node.module.root if redirected.get(scope) == "Global" else scope_of(scope)
            variable = self.by_mention[node] = self.in_scope(scope)
            declared = node if node.kind == "Param" else node.parent if node.is_in("Assign", "target") else None
            if declared and (annotation := declared.get("annotation")):
                variable.annotations.append(annotation)
            if node not in binds or node.is_in("AugAssign", "target"):
                variable.reads_so_far.append(node)
            if node in binds and not (node.is_in("Assign", "target") and not node.parent.get("value")):
                variable.definitions.append(node)

    def in_scope(self, scope: Node) -> Variable:
        if scope not in self.by_scope:
            self.by_scope[scope] = Variable(self.name, scope)
        return self.by_scope[scope]


def _join(*states: State) -> State:
    reachable = [state for state in states if state is not None]
    return frozenset().union(*reachable) if reachable else None


class _Reaching:
    """Reaching definitions of one variable, by following the statements of its scope."""

    def __init__(self, variable: Variable) -> None:
        self.definitions = {node for node in variable.definitions if frame_of(node) is variable.scope}
        self.reads = {node for node in variable.reads if frame_of(node) is variable.scope}
        self.mentions = sorted(self.definitions | self.reads, key=lambda node: node.start)
        self.starts = [node.start for node in self.mentions]
        self.live: dict[Node, frozenset[Node]] = {}
        self.breaks: State = None
        self.continues: State = None

    def within(self, node: Node) -> list[Node]:
        return self.mentions[bisect_left(self.starts, node.lo) : bisect_left(self.starts, node.hi)]

    def defined_in(self, *nodes: Node) -> frozenset[Node]:
        return frozenset(self.definitions.intersection(found for node in nodes for found in self.within(node)))

    def evaluate(self, node: Node | None, state: State) -> State:
        if node is None or state is None:
            return state
        inside = self.within(node)
        # `:=` may be skipped by a short circuit, so it adds to what is live.
        state |= {found for found in inside if found.is_in("NamedExpr", "target")}
        for read in self.reads.intersection(inside):
            self.live[read] = self.live.get(read, frozenset()) | state
        return frozenset(found for found in self.defined_in(node) if found.parent.kind != "NamedExpr") or state

    def block(self, statements: list[Node], state: State) -> State:
        for statement in statements:
            if state is not None:
                state = self.statement(statement, state)
        return state

    def statement(self, node: Node, state: State) -> State:
        match node.kind:
            case "If":
                state = self.evaluate(node["test"], state)
                return _join(self.block(node.all("body"), state), self.block(node.all("orelse"), state))
            case "For" | "While":
                return self.loop(node, state) if self.within(node) else state
            case "Try":
                return self.attempt(node, state)
            case "With":
                for item in node.all("items"):
                    state = self.evaluate(item, state)
                swallows = any(item.mentions("suppress", "raises", "assertRaises") for item in node.all("items"))
                interrupted = _join(state, self.defined_in(node)) if swallows else None
                return _join(self.block(node.all("body"), state), interrupted)
            case "Match":
                state = _join(self.evaluate(node["subject"], state), *map(self.captures, node.all("cases")))
                ends = [self.block(c.all("body"), self.evaluate(c.get("guard"), state)) for c in node.all("cases")]
                return _join(state, *ends)
            case "Break":
                self.breaks = _join(self.breaks, state)
            case "Continue":
                self.continues = _join(self.continues, state)
            case "Return" | "Raise":
                self.evaluate(node, state)
            case _:
                return self.evaluate(node, state)
        return None

    def captures(self, case: Node) -> State:
        return self.defined_in(case["pattern"])

    def loop(self, node: Node, state: State) -> State:
        outer = self.breaks, self.continues
        self.breaks = self.continues = None
        top = self.evaluate(node.get("iter"), state)
        while True:
            tested = self.evaluate(node.get("test"), top)
            end = self.block(node.all("body"), self.evaluate(node.get("target"), tested))
            again = _join(top, end, self.continues)
            if again == top:
                break
            top = again
        breaks = self.breaks
        self.breaks, self.continues = outer
        endless = node.kind == "While" and node["test"].constant is True
        return _join(breaks, None if endless else self.block(node.all("orelse"), tested))

    def attempt(self, node: Node, state: State) -> State:
        ends = [self.block(node.all("orelse"), self.block(node.all("body"), state))]
        interrupted = _join(state, self.defined_in(*node.all("body")))
        for handler in node.all("handlers"):
            caught = self.evaluate(handler.get("name"), self.evaluate(handler.get("type"), interrupted))
            ends.append(self.block(handler.all("body"), caught))
        last = node.all("finalbody")
        if last:
            self.block(last, _join(state, self.defined_in(node)))
            if left := self.defined_in(*last):  # a jump out of the `try` passes through here
                self.breaks, self.continues = _join(self.breaks, left), _join(self.continues, left)
        return self.block(last, _join(*ends))
