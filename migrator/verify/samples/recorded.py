"""Chooses among the user's own replies."""

from collections.abc import Sequence

from ..compare import compare_requests
from ..evidence import Line
from ..intent import intent_of
from ..server import Reply, Request
from .file import Sample


def recorded_reply(samples: Sequence[Sample], request: Request, site: Line | None) -> Reply | None:
    """That of the most similar request, if it was made at the same line or shares a message with this one."""
    asked = intent_of(request)
    offered = {tool.get("name") for tool in asked.get("tools", ())}
    ends_with_result = any("result_of" in turn for turn in asked["conversation"][-1:])
    ranked = []
    for sample in samples:
        other = Request(sample.api, sample.request)
        turns = intent_of(other)["conversation"]
        shared = sum(turn in asked["conversation"] for turn in turns)
        if sample.reply is None or not (shared or sample.source == str(site)):
            continue
        # A call of a tool answers only the very request that got it, or a tool loop would never end.
        repeats_call = sample.reply.calls and ends_with_result and len(turns) != len(asked["conversation"])
        if not repeats_call and all(call.name in offered for call in sample.reply.calls):
            ranked.append(((-shared, len(compare_requests(other, request))), sample.reply))
    return min(ranked, key=lambda each: each[0])[1] if ranked else None
