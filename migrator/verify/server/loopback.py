"""The HTTP side of the server."""

import hashlib
import json
import random
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from .chat import ChatAnswer
from .errors import error_object, http_status, invalid
from .messages import Api, Json, Reply, Request
from .refusals import Memory, check_chat, check_responses
from .responses import ResponsesAnswer
from .shapes import Refusal

Script = Sequence[Reply] | Callable[[Request], Reply]

_GREETING = (Reply(text="Hello."),)
_CREDENTIALS = {"authorization", "api-key", "cookie", "proxy-authorization"}


@dataclass(frozen=True)
class _Answer:
    status: int
    content: str
    content_type: str = "application/json"


class Server:
    """Answers valid requests from a script: replies in order, the last one repeating, or a function of the request."""

    def __init__(self, script: Script = _GREETING) -> None:
        self._lock = threading.Lock()
        self.play(script)

    def play(self, script: Script) -> None:
        """Start afresh with another script, forgetting the requests so far."""
        with self._lock:
            self._script = script
            self._memory = Memory()
            self.requests: list[Request] = []
            self.unserved: list[str] = []  # requests for other routes, as "POST /v1/embeddings"

    @property
    def port(self) -> int:
        return self._listener.server_address[1]

    @property
    def url(self) -> str:
        """The address without a path, as `azure_endpoint` wants it."""
        return f"http://127.0.0.1:{self.port}"

    @property
    def base_url(self) -> str:
        return f"{self.url}/v1"

    def __enter__(self) -> Self:
        self._listener = _Listener(self)
        self._is_open = True
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_open = False
        # A connection wakes the thread at once, where `shutdown()` would wait for its next poll.
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._thread.join()
        self._listener.server_close()

    def _listen(self) -> None:
        while self._is_open:
            self._listener.handle_request()

    def answer(self, method: str, target: str, headers: dict[str, str], content: bytes) -> _Answer:
        url = urlsplit(target)
        url = url._replace(path=url.path.rstrip("/"))
        try:
            if url.path.endswith("/embeddings"):
                return _embeddings(_json_object(content))
            with self._lock:
                if method != "POST" or not url.path.endswith(("/chat/completions", "/responses")):
                    self.unserved.append(f"{method} {target.partition('?')[0]}")
                    raise Refusal(f"This server does not serve {method} {url.path}.", status=404)
                api: Api = "responses" if url.path.endswith("/responses") else "chat"
                request = Request(api, {}, unquote(url.path), dict(parse_qsl(url.query)), account=_account(headers))
                request.headers = {name: value for name, value in headers.items() if name not in _CREDENTIALS}
                self.requests.append(request)
                try:
                    request.body = _json_object(content)
                    return self._reply(request)
                except Refusal as refusal:
                    request.refused = refusal.message
                    raise
        except Refusal as refusal:
            return _Answer(refusal.status, json.dumps({"error": invalid(refusal.message, refusal.code, refusal.param)}))

    def _reply(self, request: Request) -> _Answer:
        if request.api == "chat":
            check_chat(request)
        else:
            check_responses(request, self._memory)
        script, number = self._script, sum(not seen.refused for seen in self.requests)
        reply = request.reply = script(request) if callable(script) else script[min(number, len(script)) - 1]
        streamed = bool(request.body.get("stream"))
        if (status := http_status(request, reply)) != 200:
            return _Answer(status, json.dumps({"error": error_object(request, reply)}))
        answer = (ChatAnswer if request.api == "chat" else ResponsesAnswer)(request, reply, number)
        if isinstance(answer, ResponsesAnswer):
            self._memory.remember(request, answer.id, answer.output)
        if streamed:
            return _Answer(200, _server_sent_events(request.api, answer.stream()), "text/event-stream")
        return _Answer(200, json.dumps(answer.whole()))


def _account(headers: dict[str, str]) -> str:
    key = headers.get("api-key") or headers.get("authorization", "").removeprefix("Bearer ")
    return hashlib.sha256(key.encode()).hexdigest()[:12]


def _json_object(content: bytes) -> Json:
    try:
        body = json.loads(content)
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise Refusal("The body of the request is not a JSON object.")
    return body


def _embeddings(body: Json) -> _Answer:
    """Many programs search before they ask, and would never get to their call without these."""
    given = body.get("input")
    texts = given if isinstance(given, list) and not all(isinstance(token, int) for token in given) else [given]
    size = body.get("dimensions") or (3072 if "large" in str(body.get("model")) else 1536)
    seeds = (random.Random(str(text)) for text in texts)
    vectors = ([seed.uniform(0, 0.04) for _ in range(size)] for seed in seeds)
    data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(vectors)]
    usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
    return _Answer(200, json.dumps({"object": "list", "model": body.get("model"), "data": data, "usage": usage}))


def _server_sent_events(api: Api, payloads: Iterable[Json]) -> str:
    if api == "chat":
        return "".join(f"data: {json.dumps(payload)}\n\n" for payload in payloads) + "data: [DONE]\n\n"
    return "".join(f"event: {payload['type']}\ndata: {json.dumps(payload)}\n\n" for payload in payloads)


class _Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, owner: Server) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.owner = owner

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a client may leave at any time
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        content = self.rfile.read(int(headers.get("content-length", 0)))
        answer = self.server.owner.answer(self.command, self.path, headers, content)
        payload = answer.content.encode()
        self.send_response(answer.status)
        self.send_header("content-type", answer.content_type)
        self.send_header("content-length", str(len(payload)))
        self.send_header("x-request-id", "req_sample")
        self.send_header("x-should-retry", "false")  # the SDK would back off for seconds, and use up the script
        self.end_headers()
        self.wfile.write(payload)

    # CONNECT arrives when the server is named as a proxy, which is how a command's other traffic is stopped.
    do_GET = do_PUT = do_PATCH = do_DELETE = do_CONNECT = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass
