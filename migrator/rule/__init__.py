"""What a rule is written with: `Rule` and its hooks, what each hook is shown, and the steps that it yields."""

from migrator.calls.request import Request, Trait
from migrator.model.options import Option
from migrator.model.results import Severity
from migrator.rule.facts import Fact, InHistory, Moves, Replayed
from migrator.rule.hooks import Example, Rule, Topic
from migrator.rule.registry import ask_all, ask_first
from migrator.rule.steps import (
    ChatReads,
    Converts,
    Follow,
    HasShape,
    Hold,
    HoldError,
    Inspect,
    Keep,
    Opaque,
    Prepare,
    Provides,
    Repair,
    Requires,
    Reshape,
    Rewrite,
    Step,
    Steps,
    Suffices,
)
from migrator.rule.subjects import Built, ClaimedReads, Converted, Keyword, Read, plain_items
from migrator.spec.results import Shape
