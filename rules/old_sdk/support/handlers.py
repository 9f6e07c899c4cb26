"""The 0.x SDK's errors were siblings. Some of today's contain others, so a `try` may need its handlers put in order."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from migrator.rule import Hold
from migrator.rule.calls import Requests
from migrator.rule.edit import Layer, Part, Span, Splice, indent_step, indentation, line_end, starts_line
from migrator.rule.syntax import FUNCTIONS, Node, Variable, frame_of, variable_of
from migrator.rule.trace import ANY, Box, How, Invocation, Outside, Tracer

from .survey import old_calls

CLASSES = {
    "OpenAIError": ("OpenAIError",),
    "APIError": ("InternalServerError",),
    "ServiceUnavailableError": ("InternalServerError",),
    "InvalidRequestError": ("BadRequestError", "NotFoundError"),
    "AuthenticationError": ("AuthenticationError",),
    "PermissionError": ("PermissionDeniedError",),
    "TryAgain": ("ConflictError",),
    "RateLimitError": ("RateLimitError",),
    "Timeout": ("APITimeoutError",),
    "APIConnectionError": ("APIConnectionError",),
}
_CATCH_ALLS = {"OpenAIError", "Exception", "BaseException"}
_SERVER_ERRORS = {"APIError", "ServiceUnavailableError"}
_BY_HAND = "Give each error its own handler, or migrate this one by hand."


def classes_in(tracer: Tracer, expression: Node | None) -> set[str]:
    """The 0.x errors that an expression or a tuple names, with `Exception` for any catch-all and "" for the rest."""
    values = tracer.origins(expression) if expression else [Outside("Exception")]
    found, seen = set(), set()
    for value in values:
        if isinstance(value, Box):
            if value not in seen:
                seen.add(value)
                values += tracer.contents(value, ANY)
        elif isinstance(value, Outside) and value.name.startswith("openai."):
            found.add(value.name.rpartition(".")[2])
        else:
            found.add("Exception" if isinstance(value, Outside) and value.name in _CATCH_ALLS else "")
    return found


def stream_failures(requests: Requests, near: Node) -> list[Node]:
    """The expressions from which the failure of a stream may be raised."""
    tracer = requests.tracer
    streams = (call.node for call in old_calls(requests, near) if call.streams is not False)
    found = [use.node for stream in streams for use in tracer.uses(stream) if use.how is not How.MOVED]
    for node in found:
        if (function := frame_of(node)).kind in FUNCTIONS:
            calls = [caller.call for caller in tracer.callers(function) if isinstance(caller, Invocation)]
            found += [use.node for call in calls for use in tracer.uses(call) if use.node not in found]
    return found


def may_see_stream_fail(requests: Requests, node: Node) -> bool:
    """Whether the body of a `try` or of a function reads a stream."""
    failures = requests.remember(stream_failures, node)
    return any(statement.contains(failure) for statement in node.all("body") for failure in failures)


class Handlers:
    """Rewrites one `try` so that each failure reaches the code that it reached before."""

    def __init__(self, requests: Requests, attempt: Node, spell: Callable[[str], Part]) -> None:
        self.handlers, self.spell = attempt.all("handlers"), spell
        self.caught = {handler: classes_in(requests.tracer, handler.get("type")) for handler in self.handlers}
        self.text, self.margin = attempt.module.source.text, indentation(attempt)
        self.is_streamed = may_see_stream_fail(requests, attempt)
        self.catch_all = next((handler for handler in self.handlers if self.caught[handler] & _CATCH_ALLS), None)
        ends = [line_end(self.text, node.hi).start() for node in (attempt.all("body")[-1], *self.handlers)]
        # Each begins with the line end before it, and so has the comments above it.
        self.lines = {handler: Span(ends[at], ends[at + 1]) for at, handler in enumerate(self.handlers)}

    def rewritten(self) -> Iterator[Splice | Hold]:
        live = self.handlers[: self.handlers.index(self.catch_all)] if self.catch_all else self.handlers
        blocks: dict[Node, list[Part]] = {handler: [self.lines[handler]] for handler in self.handlers}
        order = list(self.handlers)
        servers = [handler for handler in live if self.caught[handler] & _SERVER_ERRORS]
        if len({frozenset(self.caught[handler] & _SERVER_ERRORS) for handler in servers}) > 1:
            if merged := self._by_status(servers):
                blocks[servers[0]] = merged
                order.remove(servers[1])
            else:
                yield Hold(servers[1], "The current SDK has one class for status 503 and the other 5xx.", _BY_HAND)
        for wide in (handler for handler in live if handler in order):
            inside = self._also_catches(wide)
            for narrow in order[order.index(wide) + 1 :]:
                if narrow in live and self.caught[narrow] & inside:
                    if "" in self.caught[narrow] or self._also_catches(narrow) & self.caught[wide]:
                        yield Hold(wide, "This handler would now catch what a later one is for.", _BY_HAND)
                    order.insert(order.index(wide), order.pop(order.index(narrow)))
            if rest := inside.difference(*(self.caught[handler] for handler in order[: order.index(wide)])):
                blocks[wide] = [*self._passed_on(rest), *blocks[wide]]
        parts = tuple(part for handler in order for part in blocks[handler])
        if parts != tuple(self.lines.values()):
            start, end = self.lines[self.handlers[0]].start, self.lines[self.handlers[-1]].end
            yield Splice(self.handlers[0], start, end, parts, layer=Layer.REARRANGE)

    def _also_catches(self, handler: Node) -> set[str]:
        caught = self.caught[handler]
        if "APIError" in caught and self.is_streamed:
            return CLASSES.keys() - _SERVER_ERRORS - _CATCH_ALLS - caught
        return {"Timeout"} - caught if "APIConnectionError" in caught else set()

    def _passed_on(self, errors: set[str]) -> list[Part]:
        """A handler for what the next one must not catch: it does what was done for these before."""
        covered = {"Timeout"} if "APIConnectionError" in errors else set()
        names = [self.spell(new) for old in CLASSES if old in errors - covered for new in CLASSES[old]]
        deeper = f"\n{self.margin}{indent_step(self.handlers[0].module)}"
        listed = [part for name in names for part in (deeper, name, ",")]
        head: list[Part] = [f"\n{self.margin}except ", *(["(", *listed, f"\n{self.margin})"] if names[1:] else names)]
        if self.catch_all is None:
            return [*head, f":{deeper}raise"]
        caught = self.catch_all.get("type")
        return [
            *head,
            Span(caught.hi if caught else self.catch_all.start + len("except"), self.lines[self.catch_all].end),
        ]

    def _by_status(self, servers: list[Node]) -> list[Part] | None:
        """One handler with the bodies of two, told apart by the status."""
        bodies = [handler.all("body") for handler in servers]
        names = {name.text for handler in servers for name in handler.all("name")}
        is_plain = len(servers) == 2 and all(len(self.caught[handler]) == 1 for handler in servers)
        if not is_plain or self.is_streamed or len(names) > 1:
            return None
        if not all(starts_line(body[0]) for body in bodies):
            return None
        first, module = servers[0], servers[0].module
        name = names.pop() if names else "server_error"
        rivals = (variable_of(node) for node in module.names[name] if frame_of(first).contains(node))
        if not all(map(_names_only_errors, rivals)):
            return None
        step, operator = indent_step(module), "==" if "ServiceUnavailableError" in self.caught[first] else "!="
        inner = self.margin + step
        colons = [self.text.index(":", (handler.get("name") or handler["type"]).hi) for handler in servers]
        moved = [
            Span(colon + 1, self.lines[handler].end, (inner, inner + step))
            for colon, handler in zip(colons, servers, strict=True)
        ]
        head = Span(self.lines[first].start, first["type"].hi)
        return [
            head,
            f" as {name}:\n{inner}if {name}.status_code {operator} 503:",
            moved[0],
            f"\n{inner}else:",
            moved[1],
        ]


def _names_only_errors(variable: Variable) -> bool:
    """Python deletes a handler's name when it ends, so the name must have no other job."""
    return bool(variable.definitions) and all(node.parent.kind == "ExceptHandler" for node in variable.definitions)
