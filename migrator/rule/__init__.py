"""What a rule is written with: `Rule` and its hooks, what each hook is shown, and the steps that it yields."""

from migrator.calls.request import Request, Trait
from migrator.model.results import Severity
from migrator.rule.hooks import Example, Rule
from migrator.rule.steps import (
    Converts,
    Follow,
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
    Steps,
)
from migrator.rule.subjects import Built, ClaimedReads, Converted, Keyword, Read
from migrator.spec.results import Shape

__all__ = [
    "Built",
    "ClaimedReads",
    "Converted",
    "Converts",
    "Example",
    "Follow",
    "Hold",
    "HoldError",
    "Inspect",
    "Keep",
    "Keyword",
    "Opaque",
    "Prepare",
    "Provides",
    "Read",
    "Repair",
    "Request",
    "Requires",
    "Reshape",
    "Rewrite",
    "Rule",
    "Severity",
    "Shape",
    "Steps",
    "Trait",
]
