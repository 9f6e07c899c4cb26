"""Replays samples as they are, and through the conversion that `fix` generates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from migrator.report.terminal import count
from migrator.runtime.bridge import via_responses
from migrator.runtime.bridge_parts import (
    WithCitations,
    WithCustomTools,
    WithFunctions,
    WithLogprobs,
    WithStreams,
)

from ..compare import Difference, compare_requests, differences
from ..evidence import Call, Evidence, Progress, RequestPair, Verdict
from ..scenarios import Occasion, replies_for
from ..server import Reply, Request
from ..server.messages import Json
from ..server.shapes import is_chat_keyword
from ..session import Exchange, Session, Streamed, compare_errors, described
from .file import Sample

_METHOD = (
    "Sent each sample to a loopback server as it is, and through the adapters that `fix` generates, and compared the"
    " requests and the results."
)
_BRIDGE_PARTS = (WithStreams, WithFunctions, WithCustomTools, WithLogprobs, WithCitations)
_PART_OF_A_RESULT = {"content", "refusal", "annotations", "tool_calls", "function_call"}


@dataclass
class _Outcome:
    request: Request | None
    result: Json | None
    error: Exception | None


def verify_samples(
    samples: list[Sample], drop: frozenset[str], scenarios: tuple[str, ...], progress: Progress
) -> tuple[Evidence, list[RequestPair]]:
    """Also gives the old and the new request of each sample."""
    evidence = Evidence("samples", _METHOD)
    requests = []
    with Session() as session:
        for done, sample in enumerate(samples):
            progress("Replaying samples", done, len(samples))
            replay = _Replay(session, sample, drop)
            evidence.calls.append(replay.row)
            if pair := replay.requests():
                requests.append(RequestPair(replay.row, *pair))
                replay.compare(*pair, scenarios)
    if invalid := evidence.count(Verdict.NOT_SAMPLED):
        evidence.obstacle = f"The file has {count(invalid, 'line')} that Chat Completions refuses. The notes say why."
    elif not requests and not evidence.count(Verdict.DIFFERS):
        evidence.obstacle = "No sample can be sent to the Responses API."
    return evidence, requests


class _Replay:
    def __init__(self, session: Session, sample: Sample, drop: frozenset[str]) -> None:
        self.session, self.sample, self.drop, self.row = session, sample, drop, Call(sample.line)
        self.chat = session.client().chat.completions
        self.bridge: Any = via_responses(session.client(), *_BRIDGE_PARTS, drop=drop)
        self.keywords = {key: value for key, value in sample.request.items() if is_chat_keyword(key)}
        if extra := {key: value for key, value in sample.request.items() if key not in self.keywords}:
            self.keywords["extra_body"] = extra

    def requests(self) -> tuple[Request, Request] | None:
        old = self._send(self.chat, _ordinary)
        if old.request is None or old.request.refused:
            reason = old.request.refused if old.request else described(old.error)
            self.row.skipped = Verdict.NOT_SAMPLED
            self.row.remark(f"Chat Completions refuses this request: {reason}")
            return None
        new = self._send(self.bridge, _ordinary)
        if new.request is None:
            self.row.differs(Occasion(old.request).ordinary_name, Difference("raises", None, described(new.error)))
            return None
        if new.request.api == "chat":
            self.row.skipped = Verdict.ON_CHAT
            try:
                self.bridge.to_request("create", {key: item for key, item in self.keywords.items() if item is not None})
            except (AttributeError, LookupError, TypeError, ValueError) as obstacle:
                self.row.remark(f"{obstacle}.")
            return None
        return old.request, new.request

    def compare(self, old: Request, new: Request, scenarios: tuple[str, ...]) -> None:
        replies = replies_for(old, scenarios) | ({"recorded reply": self.sample.reply} if self.sample.reply else {})
        for difference in compare_requests(old, new, self.drop):
            self.row.differs(next(iter(replies)), difference)
        for name, reply in replies.items() if not new.refused else ():
            found = _differences(self._send(self.chat, reply), self._send(self.bridge, reply))
            self.row.ran(name)
            for difference in found:
                self.row.differs(name, difference)

    def _send(self, resource: Any, script: Reply | Callable[[Request], Reply]) -> _Outcome:
        exchange, result, error = Exchange(), None, None
        try:
            with self.session.exchange(script) as exchange:
                result = _summary(self.session.finish(resource.create(**self.keywords)))
        except Exception as raised:
            error = raised
        return _Outcome(exchange.request, result, error)


def _ordinary(request: Request) -> Reply:
    return Occasion(request).ordinary()


def _differences(old: _Outcome, new: _Outcome) -> list[Difference]:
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
