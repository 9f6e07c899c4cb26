"""The real SDK, in this process, talking to the loopback server."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any, Self

import openai

from .compare import Difference
from .server import Reply, Request, Server

AZURE_VERSION = "2025-04-01-preview"


@dataclass
class Exchange:
    request: Request | None = None


class Streamed:
    """A stream that has been read to its end. The methods of a stream helper still work."""

    def __init__(self, session: "Session", stream: Any, events: list[Any]) -> None:
        self._session, self._stream, self.events = session, stream, events

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._stream, name)
        return (lambda *arguments: self._session.finish(member(*arguments))) if callable(member) else member

    def through(self, adapter: Callable[..., Any], arguments: list[Any], options: dict[str, Any]) -> Self:
        """The same stream, with the events that a generated function makes of these."""
        events = adapter(_Replay(self._stream, self.events), *arguments, **options)
        listed = self._session.finish(_listed(events)) if isinstance(events, AsyncIterator) else list(events)
        return type(self)(self._session, self._stream, listed)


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


async def _listed(events: AsyncIterator[Any]) -> list[Any]:
    return [event async for event in events]


class Session:
    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._script: Reply | Callable[[Request], Reply] = Reply()
        self._server = self._stack.enter_context(Server(self._answer))
        self._runner = self._stack.enter_context(asyncio.Runner())
        self._clients: dict[tuple[bool, str | None], Any] = {}
        # The bridge logs which requests it leaves on Chat. The report says so instead.
        quiet = logging.NullHandler()
        logging.root.addHandler(quiet)
        self._stack.callback(logging.root.removeHandler, quiet)
        return self

    def __exit__(self, *exception: object) -> None:
        for client in self._clients.values():
            self.finish(client.close())
        self._stack.close()

    def _answer(self, request: Request) -> Reply:
        return self._script if isinstance(self._script, Reply) else self._script(request)

    def client(self, *, is_async: bool = False, deployment: str | None = None) -> Any:
        if (is_async, deployment) not in self._clients:
            # No proxy of the environment's, and no certificates to load for plain HTTP.
            http = openai.DefaultAsyncHttpxClient if is_async else openai.DefaultHttpxClient
            options: dict[str, Any] = {"api_key": "dummy", "http_client": http(trust_env=False, verify=False)}
            client: Any
            if deployment:
                options |= {"azure_endpoint": self._server.url, "api_version": AZURE_VERSION}
                client = (openai.AsyncAzureOpenAI if is_async else openai.AzureOpenAI)(
                    azure_deployment=deployment, **options
                )
            else:
                client = (openai.AsyncOpenAI if is_async else openai.OpenAI)(base_url=self._server.base_url, **options)
            self._clients[is_async, deployment] = client
        return self._clients[is_async, deployment]

    @contextmanager
    def exchange(self, script: Reply | Callable[[Request], Reply]) -> Iterator[Exchange]:
        """Gives the request that is sent within the block, once the block has ended."""
        self._script, before, exchange = script, len(self._server.requests), Exchange()
        try:
            yield exchange
        finally:
            exchange.request = next(iter(self._server.requests[before:]), None)

    def finish(self, result: Any, streamed: type[Streamed] = Streamed) -> Any:
        """Awaits, enters and reads to the end whatever a call gave."""
        if isawaitable(result) or hasattr(type(result), "__aenter__") or isinstance(result, AsyncIterator):
            return self._runner.run(self._finish_async(result, streamed))
        if not hasattr(type(result), "__enter__"):
            return streamed(self, result, list(result)) if isinstance(result, Iterator) else result
        with result as entered:
            if hasattr(entered, "http_response"):  # of `with_streaming_response`
                entered.read()
                return entered
            return streamed(self, entered, list(entered))

    async def _finish_async(self, result: Any, streamed: type[Streamed]) -> Any:
        result = await result if isawaitable(result) else result
        if not hasattr(type(result), "__aenter__"):
            return streamed(self, result, await _listed(result)) if isinstance(result, AsyncIterator) else result
        async with result as entered:
            return streamed(self, entered, [event async for event in entered])


def compare_errors(old: Exception | None, new: Exception | None) -> list[Difference]:
    """What raised before must raise after, in a class that the same handlers catch."""
    if (old is None and new is None) or (old and isinstance(new, type(old))):
        return []
    return [Difference("raises", described(old), described(new))]


def described(error: Exception | None) -> str | None:
    return f"{type(error).__name__}: {error}".partition("\n")[0] if error else None
