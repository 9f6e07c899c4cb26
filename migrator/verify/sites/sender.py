"""Sends one side's calls through the real SDK, with the arguments that their sites give them."""

import ast
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any

from ..evidence import NotSampled
from ..scenarios import Occasion
from ..server import Reply, Request
from ..session import InStream, Outcome, Session, Streamed
from .calls import ApiCall, last_name
from .evaluate import Evaluator
from .placeholders import Client, Unknown, filled, model_like
from .program import Program
from .variables import Loop, NoElement

_OLD_SDK_NAMES = {"engine": "model", "deployment_id": "model", "request_timeout": "timeout", "headers": "extra_headers"}
_OLD_SDK_CLIENT_OPTIONS = ("api_key", "api_base", "api_type", "api_version", "organization")


class Sender:
    def __init__(self, program: Program, calls: Iterable[ApiCall], session: Session) -> None:
        calls = list(calls)
        self._session = session
        results: dict[ast.AST, Callable[[], Any]] = {call.whole: partial(self._result, call) for call in calls}
        self.evaluator = Evaluator(program, results, dict_style=any(call.kind == "old SDK" for call in calls))
        self._outcomes: dict[tuple[ApiCall, int, str], Outcome] = {}
        self._sending: list[ApiCall] = []
        self._replies: dict[ApiCall, Reply] = {}
        self.touched: list[ApiCall] = []  # the calls whose results the last `read` used
        self.unknown_clients: set[ApiCall] = set()

    def read(self, node: ast.expr, replies: dict[ApiCall, Reply]) -> Outcome:
        self._replies, self.touched = replies, []
        try:
            if found := self._stream_loop(node):
                return Outcome(result=self._over_stream(node, *found), is_from_stream=True)
            return Outcome(result=self.evaluator.value(node, {}))
        except Exception as error:
            return Outcome(error=error)

    def _stream_loop(self, node: ast.expr) -> tuple[Loop, Streamed] | None:
        for parent, _ in self.evaluator.program.ancestors(node):
            loops = getattr(parent, "generators", [parent] if isinstance(parent, ast.For | ast.AsyncFor) else [])
            for loop in loops[:1]:
                if node not in ast.walk(loop.iter):
                    with suppress(Exception):
                        if isinstance(stream := self.evaluator.value(loop.iter, {}), Streamed):
                            return loop, stream
                    self.touched = []
        return None

    def _over_stream(self, node: ast.expr, loop: Loop, stream: Streamed) -> list[str]:
        """Chunks and events do not match one to one, but the texts that pass the loop's tests do."""
        values = []
        for bound in self.evaluator.variables.passes(loop, stream.events, node, {}):
            with suppress(NoElement):
                values.append(self.evaluator.value(node, bound))
        if any(value and (isinstance(value, Unknown) or not isinstance(value, str)) for value in values):
            raise InStream
        return [text for text, _ in groupby(filter(None, values))]

    def send(self, call: ApiCall, reply: Reply | None) -> Outcome:
        """Without a reply the model calls a tool if it can, which gives later calls and reads the most to work on."""
        key = (call, self.evaluator.variables.parameters.variant, repr(reply))
        if key not in self._outcomes:
            self._sending.append(call)
            try:
                self._outcomes[key] = self._session.send(self._prepared(call), lambda it: reply or _eventful(it))
            except Exception as error:
                self._outcomes[key] = Outcome(error=error)
            self._sending.pop()
        return self._outcomes[key]

    def _result(self, call: ApiCall) -> Any:
        if call in self._sending:
            raise NotSampled("its arguments depend on its own result")
        if not self._sending:
            self.touched.append(call)
        outcome = self.send(call, None if self._sending else self._replies.get(call))
        if outcome.error and self._sending:
            raise NotSampled("it builds on an earlier call, which fails")
        if outcome.error:
            raise outcome.error
        return outcome.result

    def _prepared(self, call: ApiCall) -> Callable[[], Any]:
        """Evaluates everything first, as the arguments may need other calls to be sent."""
        keywords = self._keywords(call)
        wrappers = [(self._adapter(wrapper), isinstance(wrapper.args[0], ast.Await)) for wrapper in call.wrappers]
        bridge = call.receiver if isinstance(call.receiver, ast.Call) and call.kind == "bridge" else None
        named = (node for it in (*call.wrappers, bridge) if it for node in (it.func, *it.args[1:]))
        is_async = any("async" in last_name(node).lower() for node in named)
        if bridge:
            is_async = is_async or isinstance(self.evaluator.program.parents[call.node], ast.Await)
            resource = self._adapter(bridge)(self._client(call, bridge.args[0], is_async=is_async))
        else:
            client = self._client(call, call.receiver, is_async=is_async)
            resource = client.responses if call.kind == "responses" else client.chat.completions
        method = getattr(getattr(resource, call.accessor) if call.accessor else resource, call.method.removeprefix("a"))

        async def start() -> Any:
            result = method(**keywords)
            for wrapper, awaits_first in wrappers:
                result = wrapper(await result if is_async and awaits_first else result)
            return result

        return lambda: self._session.finish(start())

    def _adapter(self, call: ast.Call) -> Callable[[Any], Any]:
        """The call of a generated function, short of its first argument."""
        function, *arguments = (self.evaluator.value(node, {}) for node in (call.func, *call.args[1:]))
        keywords = self.evaluator.keywords(call, {})
        if not callable(function):
            raise NotSampled("it goes through a function that `fix` did not generate")
        return lambda first: function(first, *arguments, **keywords)

    def _client(self, call: ApiCall, receiver: ast.expr, *, is_async: bool) -> Any:
        try:
            client = self.evaluator.value(receiver, {})
        except Exception:
            client = None
        if not isinstance(client, Client):
            self.unknown_clients.add(call)
        return self._session.client(is_async=is_async, deployment=getattr(client, "deployment", None))

    def _keywords(self, call: ApiCall) -> dict[str, Any]:
        keywords = self.evaluator.keywords(call.node, {})
        if call.kind == "old SDK":
            kept = {name: value for name, value in keywords.items() if name not in _OLD_SDK_CLIENT_OPTIONS}
            keywords = {_OLD_SDK_NAMES.get(name, name): value for name, value in kept.items()}
        if keywords.get("model", "") is None:  # a default that callers replace
            keywords["model"] = Unknown("model")
        is_flat = call.kind == "responses"
        if any(keyword.arg is None for keyword in call.node.keywords):
            keywords = {
                "model": Unknown("model"),
                ("input" if is_flat else "messages"): Unknown("messages"),
                **keywords,
            }
        for name in {"response_format", "text_format"} & keywords.keys():
            if call.method != "create" and isinstance(keywords[name], Unknown | ast.ClassDef):
                keywords[name] = model_like(None)
        return {name: filled(value, name, flat=is_flat) for name, value in keywords.items()}


def _eventful(request: Request) -> Reply:
    occasion = Occasion(request)
    return reply if (reply := occasion.one_call()).calls else occasion.ordinary()
