"""What a fake Response, tool call or event must hold, given the leaves of the Chat fake that it replaces."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec import Struct

from migrator.rule import HoldError, Shape
from migrator.rule.edit import Imported, Part
from migrator.rule.syntax import NOT_CONSTANT, Node
from migrator.rule.trace import Tracer, constant

from .flattening import Leaf, tight
from .flow import values
from .objects import Material, Path
from .reading import Needs

NAMESPACE = Imported("types", "SimpleNamespace")
CHOICE: Path = ("choices", 0)
MESSAGE: Path = (*CHOICE, "message")
DELTA: Path = (*CHOICE, "delta")
_CUT_OFF = {"length": "max_output_tokens", "content_filter": "content_filter"}

Field = tuple[str, tuple[Part, ...]]


class Fake(Struct, frozen=True):
    tracer: Tracer
    node: Node
    material: Material
    leaves: dict[Path, Leaf]
    needs: Needs

    def given(self, *path: str | int) -> Leaf | None:
        """The leaf at a path, unless it is missing or plainly None."""
        leaf = self.leaves.get(path)
        is_blank = not leaf or leaf.constant is None or (leaf.literal and leaf.literal.is_empty("List"))
        return None if is_blank else leaf

    def possible(self, leaf: Leaf) -> list[object]:
        found = [constant(value) for source in leaf.sources for value in values(self.tracer, source)]
        return [*found, None] if leaf.may_be_missing else found

    def or_else(self, leaf: Leaf, default: str) -> tuple[Part, ...]:
        return (*tight(leaf), f" or {default}") if None in self.possible(leaf) else leaf.parts

    def record(self, *fields: Field) -> tuple[Part, ...]:
        """A nested object. The SDK builds its own from dicts."""
        if self.material is Material.REAL:
            return ("{", *joined([(f'"{name}": ', *value) for name, value in fields]), "}")
        return (NAMESPACE, "(", *joined([(f"{name}=", *value) for name, value in fields]), ")")


class Kind(Struct, frozen=True):
    """One kind of object in a Chat result. `prefix` is its place among the paths that `fields` reads."""

    prefix: Path
    branches: tuple[Path, ...]
    fields: Callable[[Fake], Iterator[Field]]


def joined(items: list[tuple[Part, ...]], separator: str = ", ") -> list[Part]:
    return [part for item in items for part in (separator, *item)][1:]


def _word(name: str, text: str) -> Field:
    return name, (f'"{text}"',)


def _response(fake: Fake) -> Iterator[Field]:
    needs, leaves, is_real = fake.needs, fake.leaves, fake.material is Material.REAL
    if ("choices",) in leaves:
        raise HoldError(fake.node, "This fake has no choice, which a Response cannot mimic.")
    text, refusal = fake.given(*MESSAGE, "content"), fake.given(*MESSAGE, "refusal")
    calls = fake.given(*MESSAGE, "tool_calls")
    for name in needs.fields & {"annotations", "logprobs", "function_call"}:
        if fake.given(*MESSAGE, name) or fake.given(*CHOICE, name):
            raise HoldError(fake.node, f"We cannot move a fake's `{name}`.")
    has_content = (*MESSAGE, "content") in leaves
    lacks_text = None in fake.possible(text) if text else has_content
    if lacks_text and not (calls or refusal or needs.copes_with_no_text or needs.is_text_exact):
        raise HoldError(fake.node, 'This fake\'s text may be None, where the code would now get "".')
    if text and not is_real and (calls or refusal or needs.output):
        _require_repeatable(text)
    if not is_real and has_content:
        yield "output_text", fake.or_else(text, '""') if text else ('""',)
    elif not is_real and calls:
        yield _word("output_text", "")
    if not is_real and (parsed := leaves.get((*MESSAGE, "parsed"))):
        yield "output_parsed", parsed.parts
    if is_real or calls or refusal or needs.output:
        yield "output", _output(fake, text, refusal, calls)
    if is_real or needs.status:
        yield from _status(fake, fake.given(*CHOICE, "finish_reason"), calls)


def _require_repeatable(leaf: Leaf) -> None:
    for call in (node for source in leaf.sources for node in source.walk() if node.kind == "Call"):
        if call["func"].text in ("next", "pop", "popleft", "get_nowait"):
            raise HoldError(call, "The new fake needs this value twice, and it is another each time.")


def _output(fake: Fake, text: Leaf | None, refusal: Leaf | None, calls: Leaf | None) -> tuple[Part, ...]:
    parts, items = [], []
    is_whole = fake.material is Material.REAL or fake.needs.reads_whole_message
    parsed = fake.given(*MESSAGE, "parsed") if fake.material is Material.REAL else None
    if text or parsed:
        said = [_word("type", "output_text"), ("text", fake.or_else(text, '""') if text else ('""',))]
        if is_whole:
            said.append(("annotations", ("[]",)))
        if parsed:
            said.append(("parsed", parsed.parts))
        parts.append(fake.record(*said))
    if refusal:
        parts.append(fake.record(_word("type", "refusal"), ("refusal", fake.or_else(refusal, '""'))))
    elif fake.needs.is_text_exact:
        parts += _no_answer(fake, text, calls)
    if parts:
        content = "content", ("[", *joined(parts), "]")
        role = [_word("role", "assistant")] if is_whole else []
        items.append(fake.record(_word("type", "message"), *role, content))
    if calls and not items:
        return fake.or_else(calls, "[]")
    if calls:
        listed = fake.or_else(calls, "[]")
        items.append(("*", *tight(calls)) if listed == calls.parts else ("*(", *listed, ")"))
    return ("[", *joined(items), "]")


def _no_answer(fake: Fake, text: Leaf | None, calls: Leaf | None) -> list[tuple[Part, ...]]:
    """An empty refusal is how a Response says what a `content` of None did."""
    part = fake.record(_word("type", "refusal"), _word("refusal", ""))
    if text is None:
        return [part] if (*MESSAGE, "content") in fake.leaves and not calls else []
    return [("*([", *part, "] if ", *tight(text), " is None else [])")] if None in fake.possible(text) else []


def _status(fake: Fake, finish: Leaf | None, calls: Leaf | None) -> Iterator[Field]:
    reasons = set(fake.possible(finish)) if finish else set()
    has_calls = calls is not None and None not in fake.possible(calls)
    disagrees = (reasons == {"stop"} and has_calls) or (reasons == {"tool_calls"} and not calls)
    if finish and disagrees and "finish_reason" in fake.needs.fields:
        raise HoldError(finish.sources[0], "This fake's `finish_reason` does not follow from its tool calls.")
    if not finish or reasons.isdisjoint([*_CUT_OFF, NOT_CONSTANT]):
        yield _word("status", "completed")
    elif isinstance(finish.constant, str):
        yield _word("status", "incomplete")
        yield "incomplete_details", fake.record(_word("reason", _CUT_OFF[finish.constant]))
    else:
        _require_repeatable(finish)
        yield "status", ('"incomplete" if ', *tight(finish), ' in ("length", "content_filter") else "completed"')
        reason = ('"content_filter" if ', *tight(finish), ' == "content_filter" else "max_output_tokens"')
        yield "incomplete_details", fake.record(("reason", reason))


def _tool_call(fake: Fake) -> Iterator[Field]:
    if any(path[0] == "custom" for path in fake.leaves):
        raise HoldError(fake.node, "We cannot move a fake call to a custom tool.")
    yield _word("type", "function_call")
    if call_id := fake.leaves.get(("id",)):
        yield "call_id", call_id.parts
    for name in ("name", "arguments", "parsed_arguments"):
        if leaf := fake.leaves.get(("function", name)):
            yield name, leaf.parts


def _event(fake: Fake) -> Iterator[Field]:
    text, finish = fake.given(*DELTA, "content"), fake.given(*CHOICE, "finish_reason")
    ends = finish is not None and "finish_reason" in fake.needs.fields
    others = [fake.given(*DELTA, name) for name in ("tool_calls", "function_call", "refusal")]
    if any(others) or (ends and text) or "usage" in fake.needs.fields:
        raise HoldError(fake.node, "We can move a fake stream only if its chunks hold text, or just the finish reason.")
    if ends and finish:
        if not isinstance(finish.constant, str):
            raise HoldError(fake.node, "We cannot tell whether this fake chunk ends the stream.")
        yield _word("type", "response.incomplete" if finish.constant in _CUT_OFF else "response.completed")
        yield "response", fake.record(*_status(fake, finish, None), ("output", ("[]",)))
    elif not text or text.constant == "":
        yield _word("type", "response.in_progress")
    else:
        kind: tuple[Part, ...] = ('"response.output_text.delta"',)
        _require_repeatable(text)
        is_filled = all(isinstance(value, str) and value for value in fake.possible(text))
        yield "type", kind if is_filled else (*kind, " if ", *tight(text), ' else "response.in_progress"')
        yield "delta", text.parts


_RESULT_BRANCHES = (("choices",), CHOICE, MESSAGE)
COMPLETION = Kind((), _RESULT_BRANCHES, _response)
ONE_CHOICE = Kind(CHOICE, _RESULT_BRANCHES, _response)
REPLY = Kind(MESSAGE, _RESULT_BRANCHES, _response)
TOOL_CALL = Kind((), (("function",),), _tool_call)
CHUNK = Kind((), (("choices",), CHOICE, DELTA), _event)
KINDS = {Shape.COMPLETION: COMPLETION, Shape.CHOICE: ONE_CHOICE, Shape.REPLY: REPLY, Shape.TOOL_CALL: TOOL_CALL}
