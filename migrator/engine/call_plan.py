"""The plan for one call or one repair, and what planning has learnt so far."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from msgspec import Struct, field
from packaging.version import Version

from migrator.edit.model import Adapter, Edit, parts_of
from migrator.model.results import Blocker
from migrator.rule import Hold, Request, Rewrite, Rule, Trait
from migrator.rule.facts import Fact
from migrator.spec.adapters import SDK_FLOORS
from migrator.spec.floors import Floor
from migrator.syntax.tree import Node


class Need(NamedTuple):
    """A fact that some migrating call must provide or, if `is_denial`, that none may."""

    fact: Fact
    subject: Hashable  # what is given up on otherwise: a value to convert after all, or the call itself
    hold: Hold
    is_denial: bool = False


class Lessons:
    """These only grow from round to round, which is why planning ends."""

    def __init__(self) -> None:
        self.learnt = 0
        self._given_up: dict[Hashable, Hold] = {}
        self._traits: dict[Hashable, Trait] = {}
        self._readers: dict[Hashable, set[Hashable]] = defaultdict(set)
        self.outdated: set[Hashable] = set()  # those whose plans rest on less than is known now

    def given_up(self, subject: Hashable, asker: Hashable) -> Hold | None:
        self._readers[subject].add(asker)
        return self._given_up.get(subject)

    def give_up(self, subject: Hashable, hold: Hold) -> None:
        known = self._given_up.get(subject)
        if known is None or (known.can_bridge and not hold.can_bridge):
            self._given_up[subject] = hold
            self._learn(subject)

    def pool_traits(self, read: Node, asker: Request) -> Trait:
        """Code that reads several calls' results must suit the most demanding of them."""
        key = "traits", read
        known = self._traits.get(key, Trait(0))
        shared = self._traits[key] = known | (asker.traits & ~Trait.DICT_LIKE)
        if shared != known:
            self._learn(key)
        self._readers[key].add(asker)
        return asker.traits | shared

    def _learn(self, key: Hashable) -> None:
        self.learnt += 1
        self.outdated |= self._readers.pop(key, set())


class Plan(Struct, eq=False, kw_only=True):
    """Edits that are made together, if nothing holds them."""

    rewrites: list[tuple[Rule, Rewrite]] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    provides: set[Fact] = field(default_factory=set)
    needs: list[Need] = field(default_factory=list)

    @property
    def edits(self) -> list[Edit]:
        return [edit for _, rewrite in self.rewrites for edit in rewrite.edits]


class CallPlan(Plan, eq=False):
    request: Request
    bridged_over: list[Hold] = field(default_factory=list)  # what would hold the call but for the bridge
    rekeyed: dict[str, str | None] = field(default_factory=dict)  # keywords renamed, or left out, only at the call
    pin: Blocker | None = None  # the line of a requirements file that holds the call

    @property
    def is_bridged(self) -> bool:
        return bool(self.bridged_over)

    @property
    def floor(self) -> str:
        floors = [Floor.RESPONSES, *(rewrite.floor for _, rewrite in self.rewrites if rewrite.floor)]
        return max([*floors, *(SDK_FLOORS[name] for name in adapters_in(self.edits))], key=Version)


def adapters_in(edits: list[Edit]) -> list[str]:
    return sorted({part.name for edit in edits for part in parts_of(edit) if isinstance(part, Adapter)})


def excerpt(node: Node) -> str:
    code = " ".join(node.code.split())
    return code if len(code) <= 50 else f"{code[:47]}..."
