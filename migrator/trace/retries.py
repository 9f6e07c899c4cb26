"""Whether a decorator from a library is given code that can see the function's arguments or its result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrator.syntax.contexts import field_read, is_tested
from migrator.syntax.module import variable_of
from migrator.syntax.tree import FUNCTIONS, Node
from migrator.trace.values import SAME, Box, Edge, Outside, Value, constant, is_inert

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

# The options that are handed the state of an attempt. All others get at most its number or its error.
_CALLBACKS = {
    "tenacity.retry": {"stop", "wait", "retry", "before", "after", "before_sleep", "retry_error_cls"},
    "backoff.on_exception": {"on_success", "on_backoff", "on_giveup"},
}
# These are handed the result or the arguments themselves, or give another result.
_NEVER_BLIND = {
    "tenacity.retry": {"retry_error_callback"},
    "retrying.retry": {"retry_on_result"},
    "streamlit.cache_data": {"hash_funcs"},
    "streamlit.cache_resource": {"hash_funcs", "validate", "on_release"},
}
_BLIND_STRATEGIES = (
    "stop_", "wait_", "before_", "after_", "retry_if_exception", "retry_if_not_exception", "retry_unless_exception",
    "retry_always", "retry_never",
)  # fmt: skip
_COMBINERS = ("retry_any", "retry_all", "stop_any", "stop_all", "wait_chain", "wait_combine")
_BLIND_FIELDS = {
    "attempt_number", "fn", "idle_for", "next_action", "outcome_timestamp", "seconds_since_start", "start_time",
    "upcoming_sleep", "elapsed", "exception", "target", "tries", "wait", "failed",
}  # fmt: skip


def is_given_a_watcher(tracer: Tracer, decorator: Node, name: str) -> bool:
    """`name` is the decorator's outside name."""
    callbacks, never_blind = _CALLBACKS.get(name, set()), _NEVER_BLIND.get(name, set())
    if not callbacks and not never_blind:
        return False
    for argument in decorator.all("args"):
        options = _unpacked(tracer, argument["value"], set()) if argument.mark else [(argument.text, argument["value"])]
        for key, value in options:
            if key is None or key in never_blind or (key in callbacks and not _is_blind(tracer, value, set())):
                return True
    return False


def _unpacked(tracer: Tracer, options: Node, seen: set[Value]) -> list[tuple[str | None, Node]]:
    """The keys and values of a dict, with None for a key that we cannot read."""
    found: list[tuple[str | None, Node]] = []
    for box in tracer.partial_origins(options):
        if not isinstance(box, Box):
            found.append((None, options))
        elif box not in seen:
            seen.add(box)
            for edge in tracer.edges_into(box):
                if isinstance(edge, Edge) and edge.put == (SAME,):
                    found += _unpacked(tracer, edge.source, seen)
                elif isinstance(edge, Edge):
                    found.append((edge.put[0] if isinstance(edge.put[0], str) else None, edge.source))
    return found


def _is_blind(tracer: Tracer, callback: Node, seen: set[Node]) -> bool:
    if callback in seen:
        return True
    seen.add(callback)
    return all(_is_blind_value(tracer, value, seen) for value in tracer.partial_origins(callback))


def _is_blind_value(tracer: Tracer, value: Value, seen: set[Node]) -> bool:
    if isinstance(value, Outside):
        return constant(value) is None or _strategy(value).startswith(_BLIND_STRATEGIES)
    if isinstance(value, Box):
        edges = (edge for edge in tracer.edges_into(value) if isinstance(edge, Edge))
        return all(_is_blind(tracer, edge.source, seen) for edge in edges)
    if not isinstance(value, Node):
        return False
    if value.kind in FUNCTIONS:
        return not value.get("decorators") and all(map(_reads_only_counts, value.all("params")))
    if value.kind == "BinaryOperation":
        return all(_is_blind(tracer, side, seen) for side in value.children)
    if value.kind != "Call":
        return is_inert(value)
    makers = {_strategy(maker) for maker in tracer.partial_origins(value["func"])}
    if makers.intersection(_COMBINERS):
        return all(_is_blind(tracer, argument["value"], seen) for argument in value.all("args"))
    return all(maker.startswith(_BLIND_STRATEGIES) for maker in makers)


def _strategy(value: Value) -> str:
    is_tenacitys = isinstance(value, Outside) and value.name.startswith("tenacity.")
    return value.name.rpartition(".")[2] if isinstance(value, Outside) and is_tenacitys else ""


def _reads_only_counts(state: Node) -> bool:
    """Whether a callback takes from its parameter only what says how the attempts went."""
    for read in variable_of(state).reads:
        field = field_read(read)
        if field and field.name == "outcome" and not is_tested(field.node):
            field = field_read(field.node)
        elif field and field.name == "outcome":
            continue
        if not field or field.name not in _BLIND_FIELDS:
            return False
    return True
