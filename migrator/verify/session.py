"""The real SDK, in this process, talking to the loopback server."""

import asyncio
import gc
import logging
import os
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, Self
from unittest.mock import patch

import openai

from .compare import Difference, compare_requests, without_version
from .evidence import Call, NotSampled
from .server import Reply, Request, Server

AZURE_VERSION = "2025-04-01-preview"
_REQUESTS_PER_COLLECTION = 2000


@dataclass
class Outcome:
    request: Request | None = None
    result: Any = None
    error: Exception | None = None
    is_from_stream: bool = False  # `result` then lists the texts that a read gives over the whole stream


class InStream(NotSampled):
    def __init__(self) -> None:
        super().__init__("it is in a loop over the stream")


class Streamed:
    """A stream that has been read to its end. The methods of a stream helper still work."""

    def __init__(self, session: "Session", stream: Any, events: list[Any]) -> None:
        self._session, self._stream, self.events = session, stream, events

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._stream, name)
        return (lambda *arguments: self._session.finish(member(*arguments))) if callable(member) else member

    def __iter__(self) -> Iterator[Any]:
        raise InStream

    def through(self, adapter: Callable[..., Any], arguments: list[Any], options: dict[str, Any]) -> "Streamed":
        """The same stream, with the events that a generated function makes of these."""
        events = adapter(_Replay(self._stream, self.events), *arguments, **options)
        return Streamed(self._session, self._stream, self._session.finish(_listed(events)))


class _Replay:
    def __init__(self, stream: Any, events: list[Any]) -> None:
        self._stream, self._events = stream, events

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._events)

    async def __aiter__(self) -> AsyncIterator[Any]:
        for event in self._events:
            yield event


async def _listed(events: Any) -> list[Any]:
    return [event async for event in events] if isinstance(events, AsyncIterable) else list(events)


class Session:
    def __enter__(self) -> Self:
        self._stack = ExitStack()
        # The bridge logs which requests it leaves on Chat, and asyncio which of the SDK's generators it cannot close.
        quiet = logging.NullHandler()
        logging.root.addHandler(quiet)
        self._stack.callback(logging.root.removeHandler, quiet)
        # Generated code makes a client for each error that it rebuilds, which would read all certificates each time.
        self._stack.enter_context(patch.dict(os.environ, SSL_CERT_FILE="", SSL_CERT_DIR=os.path.dirname(__file__)))
        self._reply: Callable[[Request], Reply]
        self._server = self._stack.enter_context(Server(lambda request: self._reply(request)))
        self._runner = self._stack.enter_context(asyncio.Runner())
        self._clients: dict[tuple[bool, bool, str | None], Any] = {}
        return self

    def __exit__(self, *exception: object) -> None:
        for client in self._clients.values():
            self.finish(client.close())
        self._stack.close()

    def client(self, *, is_async: bool = False, is_azure: bool = False, deployment: str | None = None) -> Any:
        if (is_async, is_azure, deployment) not in self._clients:
            # No proxy of the environment's, and no certificates to load for plain HTTP.
            http = openai.DefaultAsyncHttpxClient if is_async else openai.DefaultHttpxClient
            options: dict[str, Any] = {"api_key": "dummy", "http_client": http(trust_env=False, verify=False)}
            client: Any
            if is_azure:
                options |= {"azure_endpoint": self._server.url, "api_version": AZURE_VERSION}
                client = (openai.AsyncAzureOpenAI if is_async else openai.AzureOpenAI)(
                    azure_deployment=deployment, **options
                )
            else:
                client = (openai.AsyncOpenAI if is_async else openai.OpenAI)(base_url=self._server.base_url, **options)
            self._clients[is_async, is_azure, deployment] = client
        return self._clients[is_async, is_azure, deployment]

    def send(self, call: Callable[[], Any], reply: Callable[[Request], Reply]) -> Outcome:
        """What a call sends, and what it gives or raises for a reply."""
        self._reply, before, outcome = reply, len(self._server.requests), Outcome()
        if before % _REQUESTS_PER_COLLECTION == _REQUESTS_PER_COLLECTION - 1:
            gc.collect()  # the command turns the collector off, and each request leaves cycles
        try:
            outcome.result = call()
        except Exception as error:
            outcome.error = error
        outcome.request = next(iter(self._server.requests[before:]), None)
        return outcome

    def finish(self, result: Any) -> Any:
        """Awaits, enters and reads to the end whatever a call gave."""
        return self._runner.run(self._finished(result))

    async def _finished(self, result: Any) -> Any:
        while isawaitable(result):
            result = await result
        if isinstance(result, AbstractAsyncContextManager):
            async with result as entered:
                return Streamed(self, entered, await _listed(entered))
        if isinstance(result, AbstractContextManager):
            with result as entered:
                if hasattr(entered, "http_response"):  # of `with_streaming_response`
                    entered.read()
                    return entered
                return Streamed(self, entered, list(entered))
        return Streamed(self, result, await _listed(result)) if isinstance(result, Iterator | AsyncIterator) else result


def compare_sent(row: Call, old: Request, new: Outcome, drop: frozenset[str]) -> list[Difference]:
    """How a migrated call's request differs. The row keeps the pair, which `--live` sends again."""
    if new.request is None:
        return compare_errors(None, new.error)
    row.requests.append((old, new.request))
    # The session chose the version itself, and a client that moved to Azure's v1 endpoint has none.
    return compare_requests(without_version(old), without_version(new.request), drop)


def compare_errors(old: Exception | None, new: Exception | None) -> list[Difference]:
    """What raised before must raise after, in a class that the same handlers catch."""
    if (old is None and new is None) or (old and isinstance(new, type(old))):
        return []
    return [Difference("raises", described(old), described(new))]


def described(error: Exception | None) -> str | None:
    return f"{type(error).__name__}: {error}".partition("\n")[0] if error else None
