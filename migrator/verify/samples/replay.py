"""Replays samples as they are, and through the conversion that `fix` generates."""

from typing import Any

from migrator.model.settings import TINY_CAPS
from migrator.report.terminal import count
from migrator.runtime.bridge import via_responses
from migrator.runtime.bridge_parts import (
    WithCitations,
    WithCustomTools,
    WithFormats,
    WithFunctions,
    WithLogprobs,
    WithStreams,
    WithTools,
)

from ..compare import Difference, differences
from ..evidence import Call, Evidence, Progress, Verdict
from ..scenarios import Occasion, replies_for
from ..server import Reply
from ..server.messages import Json
from ..server.shapes import is_chat_keyword
from ..session import Outcome, Session, Streamed, compare_errors, compare_sent, described
from .file import Sample

_METHOD = (
    "Sent each sample to a loopback server as it is, and through the adapters that `fix` generates, and compared the"
    " requests and the results."
)
_BRIDGE_PARTS = (WithStreams, WithTools, WithFormats, WithFunctions, WithCustomTools, WithLogprobs, WithCitations)
_PART_OF_A_RESULT = {"content", "refusal", "annotations", "tool_calls", "function_call"}


def verify_samples(
    samples: list[Sample], drop: frozenset[str], scenarios: tuple[str, ...], progress: Progress
) -> Evidence:
    # Only a call site shows whether a handler needs Chat's class for this error.
    scenarios = tuple(name for name in scenarios if name != "unknown model")
    evidence = Evidence("samples", _METHOD, [Call(sample.line) for sample in samples])
    with Session() as session:
        for done, (sample, row) in enumerate(zip(samples, evidence.calls, strict=True)):
            progress("Replaying samples", done, len(samples))
            _replay(session, sample, row, drop, scenarios)
    if invalid := evidence.count(Verdict.NOT_SAMPLED):
        evidence.obstacle = f"The file has {count(invalid, 'line')} that Chat Completions refuses. The notes say why."
    elif evidence.count(Verdict.ON_CHAT) == len(samples):
        evidence.obstacle = "No sample can be sent to the Responses API."
    return evidence


def _replay(session: Session, sample: Sample, row: Call, drop: frozenset[str], scenarios: tuple[str, ...]) -> None:
    chat = session.client().chat.completions
    bridge: Any = via_responses(session.client(), *_BRIDGE_PARTS, drop=drop - {TINY_CAPS})
    keywords = {key: value for key, value in sample.request.items() if is_chat_keyword(key)}
    if extra := {key: value for key, value in sample.request.items() if key not in keywords}:
        keywords["extra_body"] = extra

    def send(resource: Any, reply: Reply | None = None) -> Outcome:
        return session.send(
            lambda: _summary(session.finish(resource.create(**keywords))),
            lambda request: reply or Occasion(request).ordinary(),
        )

    old = send(chat)
    if old.request is None or old.request.refused:
        reason = old.request.refused if old.request else described(old.error)
        row.skip(f"Chat Completions refuses this request: {reason}")
        return
    new = send(bridge)
    if new.request and new.request.api == "chat":
        row.skipped = Verdict.ON_CHAT
        try:
            bridge.to_request("create", {key: value for key, value in keywords.items() if value is not None})
        except (AttributeError, LookupError, TypeError, ValueError) as obstacle:
            row.remark(f"{obstacle}.")
        return
    for difference in compare_sent(row, old.request, new, drop):
        row.differs(Occasion(old.request).ordinary_name, difference)
    if new.request is None or new.request.refused:
        return
    recorded = {"recorded reply": sample.reply} if sample.reply else {}
    for name, reply in (replies_for(old.request, scenarios) | recorded).items():
        row.ran(name)
        for difference in _differences(send(chat, reply), send(bridge, reply)):
            row.differs(name, difference)


def _differences(old: Outcome, new: Outcome) -> list[Difference]:
    if old.error or new.error:
        return compare_errors(old.error, new.error)
    return list(differences(old.result, new.result, "result"))


def _summary(result: Any) -> Json:
    """What a program can read from a Chat result, whole or streamed."""
    if isinstance(result, Streamed):
        choices = [chunk.choices[0] for chunk in result.events if chunk.choices]
        fragments = [choice.delta.model_dump(include=_PART_OF_A_RESULT, exclude_none=True) for choice in choices]
        usages = [chunk.usage for chunk in result.events if chunk.usage]
        return {
            "deltas": [fragment for fragment in fragments if any(fragment.values())],
            "finish_reason": choices[-1].finish_reason if choices else None,
            "usage": usages[-1].to_dict() if usages else None,
        }
    choice = result.choices[0]
    return {
        **{key: value for key, value in choice.message.model_dump(include=_PART_OF_A_RESULT).items() if value},
        "content": choice.message.content,
        "finish_reason": choice.finish_reason,
        "logprobs": (choice.logprobs and [token.to_dict() for token in choice.logprobs.content or ()]) or None,
        "usage": result.usage.to_dict(),
    }
