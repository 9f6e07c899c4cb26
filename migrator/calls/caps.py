"""Token caps that Responses refuses."""

from migrator.evidence.files import Shown
from migrator.evidence.values import shown_numbers
from migrator.spec.mapping import MIN_OUTPUT_TOKENS
from migrator.syntax.tree import Node
from migrator.trace.tracer import Tracer


def tiny_caps(tracer: Tracer, cap: Node) -> list[Shown]:
    """Settings files say "no cap" with 0 or -1, which neither API takes, so the code must deal with those."""
    found = (shown for shown in shown_numbers(tracer, cap) if shown.value < MIN_OUTPUT_TOKENS)
    return [shown for shown in found if shown.path is None or shown.value >= 1]
