"""Questions about the SDK's types for Responses, which `sdk_types.py` lists.

A type is a set of alternatives. Each is a class in `TYPES`, `str`, `any`, `=text` for that very string, or one of
these with `[]` after it for a list. None is left out. A class has its elements under `[]`, and what a method gives
under `name()`. `responses.create` and its siblings count as classes whose fields are their keywords.
"""

from collections.abc import Iterable
from functools import cache

from migrator.spec.results import ITEMS
from migrator.spec.sdk_types import TYPES

Types = frozenset[str]


def field_names(types: Iterable[str]) -> set[str]:
    return {name for one in types for name in TYPES.get(one, ()) if name.isidentifier()}


@cache
def all_field_names() -> set[str]:
    return field_names(TYPES)


def keywords_of(method: str) -> set[str]:
    return field_names([f"responses.{method}"])


def field_of(types: Iterable[str], name: str) -> Types:
    """The type of a field, in those alternatives that have it."""
    return frozenset(found for one in types for found in TYPES.get(one, {}).get(name, "").split())


def elements_of(types: Types) -> Types:
    return field_of(types, ITEMS) | {one.removesuffix(ITEMS) for one in types if one.endswith(ITEMS)}


def values_of(types: Types) -> set[str]:
    """The strings that a value may be; none if any string will do."""
    if not types.isdisjoint({"str", "any"}):
        return set()
    return {one[1:] for one in types if one.startswith("=") and not one.endswith(ITEMS)}


@cache
def kind_of(cls: str) -> str:
    """The `type` that tells a class from the others of its union; empty if it has no single one."""
    kinds = values_of(field_of([cls], "type"))
    return kinds.pop() if len(kinds) == 1 else ""


@cache
def kinds_by_class() -> dict[str, str]:
    return {cls: kind_of(cls) for cls in TYPES if kind_of(cls)}


@cache
def all_kinds() -> set[str]:
    return {kind for cls in TYPES for kind in values_of(field_of([cls], "type"))}
