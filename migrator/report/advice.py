"""The steps that free a project's held calls, from the way that each call has."""

from collections.abc import Sequence
from typing import NamedTuple

from migrator.model.options import Option
from migrator.model.results import Finding, Way


class Step(NamedTuple):
    option: Option
    held: int  # with this option and all earlier ones


def steps_for(held: Sequence[Finding]) -> list[Step]:
    """The bridge is advised only if it frees more calls, or spares a loss."""
    plain, bridged = _steps([call.plain_way for call in held]), _steps([call.bridged_way for call in held])
    frees_as_many = sum(bool(call.plain_way) for call in held) >= sum(bool(call.bridged_way) for call in held)
    return plain if frees_as_many and _losses(plain) <= _losses(bridged) else bridged


def _steps(ways: list[Way]) -> list[Step]:
    steps, held = [], len(ways)
    for option in Option.ordered({option for way in ways for option in way}):
        held -= sum(way[-1] is option for way in ways if way)
        steps.append(Step(option, held))
    return steps


def _losses(steps: list[Step]) -> int:
    return sum(step.option.is_loss for step in steps)
