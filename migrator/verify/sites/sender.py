"""Sends one side's calls through the real SDK, with the arguments that their sites give them."""

import ast
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from inspect import isasyncgenfunction, isawaitable, iscoroutinefunction
from itertools import groupby
from typing import Any

from ..evidence import NotSampled
from ..scenarios import Occasion
from ..server import Reply, Request
from ..session import InStream, Outcome, Session, Streamed
from .calls import ApiCall
from .evaluate import Evaluator
from .placeholders import Client, Unknown, filled, mentioning_json, model_like
from .program import Program
from .variables import Bindings, Loop, NoElement

_PROMPTS = ("messages", "input", "instructions")
_NOT_IN_A_REPLY = (*_PROMPTS, "temperature", "top_p", "max_tokens", "max_completion_tokens", "max_output_tokens")
_OLD_SDK_NAMES = {"engine": "model", "deployment_id": "model", "request_timeout": "timeout", "headers": "extra_headers"}
_OLD_SDK_CLIENT_OPTIONS = ("api_key", "api_base", "api_type", "api_version", "organization")


@dataclass
class _Adapter:
    """The call of a generated function, short of its first argument."""

    function: Callable[..., Any]
    arguments: list[Any]
    keywords: dict[str, Any]

    def __call__(self, *first: Any) -> Any:
        return self.function(*first, *self.arguments, **self.keywords)


class Sender:
    def __init__(self, program: Program, calls: Iterable[ApiCall], session: Session) -> None:
        calls = list(calls)
        self._session = session
        results: dict[ast.AST, Callable[[], Any]] = {call.whole: partial(self._result, call) for call in calls}
        self.evaluator = Evaluator(program, results, dict_style=any(call.kind == "old SDK" for call in calls))
        self._outcomes: dict[tuple[ApiCall, int, str], Outcome] = {}
        self._prepared: dict[tuple[ApiCall, int], tuple[Callable[[], Any], str, str]] = {}
        self._shared: dict[tuple[str, str], Outcome] = {}
        self._has_streams = any(map(_may_stream, calls))
        self._sending: list[ApiCall] = []
        self._replies: dict[ApiCall, Reply] = {}
        self.touched: list[ApiCall] = []  # the calls whose results the last `read` used
        self.callers: dict[ApiCall, int] = {}  # the most that a function has from which a call's arguments come
        self.unknown_clients: set[ApiCall] = set()

    def read(self, node: ast.expr, replies: dict[ApiCall, Reply]) -> Outcome:
        self._replies, self.touched = replies, []
        try:
            if self._has_streams and (found := self._stream_loop(node)):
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
            self.evaluator.is_building = True
            try:
                self._outcomes[key] = self._sent(call, reply)
            except Exception as error:
                self._outcomes[key] = Outcome(error=error)
            self._sending.pop()
            self.evaluator.is_building = bool(self._sending)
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

    def _sent(self, call: ApiCall, reply: Reply | None) -> Outcome:
        parameters = self.evaluator.variables.parameters
        prepared = (call, parameters.variant)
        if prepared not in self._prepared:
            with parameters.counting():
                try:
                    self._prepared[prepared] = self._prepare(call)
                finally:
                    self.callers[call] = max(self.callers.get(call, 1), parameters.most_callers)
        start, form, arguments = self._prepared[prepared]
        key = (form, repr(reply) if reply else arguments)
        if key not in self._shared:
            self._shared[key] = self._session.send(
                lambda: self._session.finish(start()), lambda it: reply or _eventful(it)
            )
        return self._shared[key]

    def _prepare(self, call: ApiCall) -> tuple[Callable[[], Any], str, str]:
        """What makes the call, its form, and its arguments. Calls of one form read a given reply alike.

        Everything is evaluated first, as the arguments may need other calls to be sent.
        """
        keywords = self._keywords(call)
        wrappers = [self._adapter(wrapper) for wrapper in call.wrappers]
        managers = [self._adapter(manager) for manager in self._managers(call)]
        awaits_first = [isinstance(wrapper.args[0], ast.Await) for wrapper in call.wrappers]
        if isinstance(call.receiver, ast.Call) and call.kind == "bridge":
            is_async = self._is_async(call)
            client = self._client(call, call.receiver.args[0], is_async)
            resource = self._adapter(call.receiver)(client)
            settings: object = (call, keywords)
        else:
            is_async = bool(wrappers) and self._is_async(call)
            client = self._client(call, call.receiver, is_async)
            resource = client.responses if call.kind == "responses" else client.chat.completions
            settings = (call.kind, {name: value for name, value in keywords.items() if name not in _NOT_IN_A_REPLY})
        method = getattr(getattr(resource, call.accessor) if call.accessor else resource, call.method.removeprefix("a"))

        async def start() -> Any:
            with ExitStack() as stack:
                for manager in managers:
                    stack.enter_context(manager())
                result = method(**keywords)
                for wrapper, is_awaited in zip(wrappers, awaits_first, strict=True):
                    result = wrapper(await result if is_async and is_awaited else result)
                return await result if isawaitable(result) else result

        return start, repr((call.accessor, call.method, client, settings, wrappers, managers)), repr(keywords)

    def _is_async(self, call: ApiCall) -> bool:
        program = self.evaluator.program
        outer = (program.parents[node] for node in (call.node, *call.wrappers))
        given = (self.evaluator.value(node, {}) for it in call.wrappers for node in (it.func, *it.args[1:]))
        is_awaited = any(isinstance(node, ast.Await | ast.AsyncFor) for node in outer)
        is_entered = isinstance(program.parents[program.parents[call.whole]], ast.AsyncWith)
        return is_awaited or is_entered or any(iscoroutinefunction(it) or isasyncgenfunction(it) for it in given)

    def _managers(self, call: ApiCall) -> list[ast.Call]:
        """The generated context managers around the call."""
        program = self.evaluator.program
        blocks = (it for it, child in program.ancestors(call.node) if isinstance(it, ast.With) and child in it.body)
        managers = (item.context_expr for block in blocks for item in block.items)
        return [it for it in managers if program.file_of(it).is_generated_call(it) and not it.args]

    def _adapter(self, call: ast.Call) -> "_Adapter":
        function, *arguments = (self.evaluator.value(node, {}) for node in (call.func, *call.args[1:]))
        if not callable(function):
            raise NotSampled("it goes through a function that `fix` did not generate")
        return _Adapter(function, arguments, self.evaluator.keywords(call, {}))

    def _client(self, call: ApiCall, receiver: ast.expr, is_async: bool) -> Any:
        try:
            client = self.evaluator.value(receiver, {})
        except Exception:
            client = None
        if not isinstance(client, Client):
            self.unknown_clients.add(call)
            client = Client("client")
        return self._session.client(is_async=is_async, is_azure=client.is_azure, deployment=client.deployment)

    def _switches(self, call: ApiCall) -> Bindings:
        """A call under `if stream:` is made only with that on, whatever the caller at hand passes."""
        program = self.evaluator.program
        bound: dict[ast.AST, bool] = {}
        for test, wanted in self.evaluator.variables.conditions(call.node, None):
            if isinstance(test, ast.Name) and self.evaluator.value(test, {}) is (not wanted):
                bound |= dict.fromkeys(program.reads(program.scopes(test)[0], test.id), wanted)
        return bound

    def _keywords(self, call: ApiCall) -> dict[str, Any]:
        keywords = self.evaluator.keywords(call.node, self._switches(call))
        if call.kind == "old SDK":
            kept = {name: value for name, value in keywords.items() if name not in _OLD_SDK_CLIENT_OPTIONS}
            keywords = {_OLD_SDK_NAMES.get(name, name): value for name, value in kept.items()}
        if keywords.get("model", "m") in (None, ""):  # a default that is replaced at run time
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
        keywords = {name: filled(value, name, flat=is_flat) for name, value in keywords.items()}
        if "json_object" in str([keywords.get("response_format"), keywords.get("text")]):
            keywords |= {name: mentioning_json(keywords[name]) for name in _PROMPTS if name in keywords}
        return keywords


def _may_stream(call: ApiCall) -> bool:
    return call.method == "stream" or any(keyword.arg in ("stream", None) for keyword in call.node.keywords)


def _eventful(request: Request) -> Reply:
    occasion = Occasion(request)
    return reply if (reply := occasion.one_call()).calls else occasion.ordinary()
