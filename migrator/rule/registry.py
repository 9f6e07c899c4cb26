"""The one place where the engine loads the rules."""

from __future__ import annotations

import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any, Literal

from msgspec.structs import replace

from migrator.rule.hooks import Rule, Topic
from migrator.rule.steps import Hold

_PACKAGE = "migrator_rules"


@cache
def all_rules() -> list[Rule]:
    found = pkgutil.walk_packages(importlib.import_module(_PACKAGE).__path__, f"{_PACKAGE}.")
    modules = (importlib.import_module(info.name) for info in found)
    return sorted({module.rule for module in modules if hasattr(module, "rule")}, key=lambda rule: rule.code)


def rule_named(name: str) -> Rule:
    return next(rule for rule in all_rules() if name in (rule.name, rule.code))


@cache
def _hooks() -> dict[Hashable, list[tuple[Rule, Callable[[Any], Any]]]]:
    hooks = defaultdict(list)
    for rule in all_rules():
        for event, hook in rule.hooks:
            hooks[event].append((rule, hook))
    return hooks


def ask_about(source: Literal["calls", "chat calls", "file"], *given: object) -> Iterator[tuple[Any, Rule, Any]]:
    """Each subject that a topic makes from this source, with each step that a rule yields about it."""
    for topic in (event for event in _hooks() if isinstance(event, Topic) and event.source == source):
        for subject in topic.subjects(*given):
            yield from ((subject, rule, step) for rule, step in answers(topic, subject))


def _signed(rule: Rule, step: object) -> tuple[Rule, Any]:
    return rule, replace(step, rule=rule.name) if isinstance(step, Hold) else step


def answers(event: Hashable, subject: object) -> Iterator[tuple[Rule, Any]]:
    """Each hook's steps, in the order of the rules' codes. A hook runs only as far as its steps are taken."""
    return (_signed(rule, step) for rule, hook in _hooks().get(event, ()) for step in hook(subject))


def ask_all(event: Hashable, subject: object) -> list[tuple[Rule, Any]]:
    return list(answers(event, subject))


def ask_first(event: Hashable, subject: object) -> list[tuple[Rule, Any]]:
    """The steps of the first rule that claims the subject."""
    for rule, hook in _hooks().get(event, ()):
        if steps := [_signed(rule, step) for step in hook(subject)]:
            return steps
    return []
