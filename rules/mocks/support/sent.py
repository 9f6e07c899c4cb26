"""Moves what tests say about the values that a call sends: its messages, tools and format."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from migrator.rule import Built, ClaimedReads, HoldError, Inspect, Keep, Rewrite, Shape, ask_first
from migrator.rule.calls import dict_entries, is_harmless
from migrator.rule.edit import Edit, pass_through, rename, replace, restring
from migrator.rule.spec import PART_TYPES
from migrator.rule.syntax import (
    Comparison,
    Field,
    Module,
    Node,
    builtin_call,
    comparison_of,
    field_read,
    frame_of,
    passed_to,
)
from migrator.rule.trace import ITEM, Box, How, Use, changes_list

from .flow import final_uses, places
from .objects import key_of
from .reading import written

# The shape of each keyword's value, whether it is a list of those, and its adapter.
_SHAPES = {
    "messages": (Shape.MESSAGE, True, "to_input"),
    "tools": (Shape.TOOL, True, "to_tools"),
    "functions": (Shape.FUNCTION, True, "functions_to_tools"),
    "tool_choice": (Shape.TOOL_CHOICE, False, "to_tool_choice"),
    "function_call": (Shape.TOOL_CHOICE, False, "to_tool_choice"),
    "response_format": (Shape.FORMAT, False, "to_format"),
}
_NESTED = ("function", "custom", "json_schema", "file")
_RESULT_KEYS = {"role": "type", "tool_call_id": "call_id", "content": "output"}
_ASSERTIONS = {
    "assertEqual": "Equal", "assertListEqual": "Equal", "assertDictEqual": "Equal", "assertNotEqual": "NotEqual",
    "assertIn": "In", "assertNotIn": "NotIn",
}  # fmt: skip


def assertion_on(node: Node) -> Comparison | None:
    """Like `comparison_of`, but unittest's methods count too."""
    call = passed_to(node, *_ASSERTIONS)
    if call and len(sides := call.positional[:2]) == 2 and node in sides:
        return Comparison(call, _ASSERTIONS[call["func"].text], sides[1] if node is sides[0] else sides[0])
    return comparison_of(node)


def expected_beside(node: Node) -> Node | None:
    """What a test expects an expression to equal, or not to."""
    compared = assertion_on(node)
    return compared.other if compared and compared.operator in ("Equal", "NotEqual") else None


def _is_part(pair: Node) -> bool:
    return key_of(pair) == "type" and pair["value"].string in ("text", "image_url", "file")


def _is_tool_turn(pair: Node) -> bool:
    is_calls = pair.kind == "DictElement" and key_of(pair) == "tool_calls"
    return is_calls or (key_of(pair) == "role" and pair["value"].string in ("tool", "function"))


def _says_tool_result(statement: Node) -> bool:
    roles = (node for node in statement.walk() if node.kind == "Subscript" and node["slice"].string == "role")
    expected = filter(None, map(expected_beside, roles))
    is_denied = statement.mentions("assertNotEqual") or any(node.text == "NotEqual" for node in statement.walk())
    return "tool_call_id" in statement.strings or (any(role.string == "tool" for role in expected) and not is_denied)


class Sent:
    def __init__(self, claimed: ClaimedReads, functions: list[Node]) -> None:
        self.request, self.tracer = claimed.request, claimed.request.tracer
        self.claimed, self.new = claimed, written(claimed.edits)
        self.functions = functions
        self.edits: list[Edit] = []

    def _mentions(self, is_sought: Callable[[Node], bool], test: Node) -> bool:
        modules: set[Module] = {test.module, *(edit.anchor.module for edit in self.claimed.edits)}
        for entry in self.request.entries.named("messages"):
            modules |= {value.node.module for value in self.tracer.origins(entry.value) if isinstance(value, Box)}
        return any(is_sought(node) for module in modules for node in module.nodes if node.is_a("DictElement", "Arg"))

    def _has_other_items(self, test: Node) -> bool:
        """Whether the list of messages may now hold other items, in other places."""
        is_replayed = ".output" in self.new or {"to_input", "to_chat_message"} <= self.new
        return is_replayed or (
            bool(self.new & {"to_input"} or self.request.traits) and self._mentions(_is_tool_turn, test)
        )

    @cached_property
    def _was_live(self) -> bool:
        """Whether the mock recorded the very list that the code goes on to change, and now records a copy."""
        call = self.request.node
        lists = {entry.value.dotted for entry in self.request.entries.named("messages") if entry.value.dotted}
        later = (node for node in frame_of(call).walk() if node.start > call.end and node.dotted in lists)
        return "to_input" in self.new and any(map(changes_list, later))

    def _changes(self, key: str) -> bool:
        if key == "messages" or key not in _SHAPES:
            return key == "messages"
        values = [value for entry in self.request.entries.named(key) for value in self.tracer.origins(entry.value)]
        return _SHAPES[key][2] in self.new or any(isinstance(value, Box) for value in values)

    def expected(self, value: Node, key: str) -> None:
        if self._changes(key) and value.text != "ANY":
            shape, each, adapter = _SHAPES[key]
            if key == "messages" and self._was_live:
                raise HoldError(value, "The test expects the history as it is after the call, not as it was sent.")
            self._expect(value, shape, adapter, each=each)

    def _expect(self, value: Node, shape: Shape, adapter: str, *, each: bool) -> None:
        is_history = shape is Shape.MESSAGE and self._has_other_items(value)
        if shape is Shape.MESSAGE and not is_history and not self._mentions(_is_part, value):
            return
        edits = self._reshaped(Inspect(value, shape, each), value)
        if edits is not None and not (is_history and ".output" in self.new):
            self.edits += edits
        elif adapter in self.new and not value.mentions("ANY") and (each or shape is not Shape.MESSAGE):
            self.edits.append(pass_through(adapter, value))
        else:
            raise HoldError(value, f"We cannot restate the {shape.value} that the test expects.")

    def _reshaped(self, step: Inspect, whole: Node) -> list[Edit] | None:
        """The edits that the rules would make to a literal. None if it is no literal, or is also used elsewhere."""
        edits: list[Edit] = []
        may_stay = step.shape is Shape.PART or step.node.string or step.node.text == "ANY"
        for value in self.tracer.origins(step.node):
            if step.each and isinstance(value, Box) and value.node.is_a("List", "Tuple"):
                steps: list[object] = [Inspect(element, step.shape) for element in value.node.children]
            elif isinstance(value, Box) and not step.each:
                entries = dict_entries(self.tracer, [value], step.node)
                entries.gaps.clear()  # it is handed to an assertion, which changes nothing
                built = Built(self.request.requests, self.request, value, step.node, entries)
                asked = ask_first(("build", step.shape), built) or ask_first(("build last", step.shape), built)
                steps = [found for _, found in asked] or [None]
            elif not isinstance(value, Box) and may_stay:
                continue
            else:
                return None
            for found in steps:
                if isinstance(found, Inspect) and (inner := self._reshaped(found, whole)) is not None:
                    edits += inner
                elif isinstance(found, Rewrite) and self._is_private(found.node, whole):
                    edits += found.edits
                elif not isinstance(found, Keep):
                    return None
        return edits

    def _is_private(self, literal: Node, whole: Node) -> bool:
        uses = self.tracer.uses(literal) if not whole.contains(literal) else []
        return all(use.how is How.MOVED or use.node is whole for use in uses) and self.tracer.in_tests(literal)

    def inspected(self, value: Node, key: str) -> None:
        if self._changes(key):
            shape, each, adapter = _SHAPES[key]
            self._walk(value, shape, adapter, each=each)

    def _walk(self, start: Node, shape: Shape, adapter: str, *, each: bool) -> None:
        is_history = shape is Shape.MESSAGE and self._has_other_items(start)
        is_live = shape is Shape.MESSAGE and self._was_live and not self._is_taken_at_once(start)
        is_plain = shape in (Shape.MESSAGE, Shape.PART) and not self._mentions(_is_part, start)
        if is_plain and not (is_history or is_live):
            return
        moved: set[Node] = set()
        for use in final_uses(self.tracer, start, (ITEM,) if each else ()):
            node = use.node
            if not self.tracer.in_tests(node):
                continue
            if is_history and not is_live and len(use.within) == 1 and self._is_last_result(node):
                self._tool_result(node.parent)
                moved |= {found.node for found in places(self.tracer, node.parent)}
                continue
            if node in moved:
                continue
            if (is_history or is_live) and len(use.within) == 1 and not self._is_stable(node, is_history):
                reason = "The test looks into a history that the migrated call sends in another form."
                raise HoldError(node, reason)
            if len(use.within) <= 1 and (expected := expected_beside(node)):
                self._expect(expected, shape, adapter, each=bool(use.within))
            elif not use.within and (found := field_read(node)) and found.spelling in ("key", "get"):
                self._field(found, node, shape)
            elif not (is_harmless(use) or is_plain or self._is_about_text(use, shape)):
                raise HoldError(node, f"The test uses a {shape.value} whose form changes.")

    def _is_last_result(self, history: Node) -> bool:
        """Whether the test takes the last message, and knows it for a tool's result. That is then the last item too."""
        if not history.is_in("Subscript", "value") or history.parent["slice"].constant != -1:
            return False
        statements = (use.node.statement for use in places(self.tracer, history.parent))
        return any(map(_says_tool_result, statements))

    def _tool_result(self, message: Node) -> None:
        for use in final_uses(self.tracer, message):
            found, expected = field_read(use.node), expected_beside(use.node)
            if expected and (edits := self._reshaped(Inspect(expected, Shape.MESSAGE), expected)):
                self.edits += edits
                continue
            if not found or not found.key or found.name not in _RESULT_KEYS:
                raise HoldError(use.node, "The test uses a tool's result, whose form changes.")
            self.edits.append(rename(found.key, _RESULT_KEYS[found.name]))
            if found.name == "role":
                if not (role := expected_beside(found.node)) or role.string != "tool":
                    raise HoldError(found.node, "The test uses the role of a tool's result, which has none.")
                self.edits.append(restring(role, "function_call_output"))

    def _is_taken_at_once(self, value: Node) -> bool:
        """Whether a fake function copies the messages, or is done with them when it returns."""
        fakes = [function for function in self.functions if function.contains(value)]
        is_done = bool(fakes) and all(fakes[0].contains(use.node) for use in final_uses(self.tracer, value))
        return is_done or any(function.mentions("deepcopy") for function in self.functions)

    def _is_stable(self, history: Node, is_history: bool) -> bool:
        """Whether the code takes one of the opening messages, which stay where they are."""
        index = history.parent["slice"].constant if history.is_in("Subscript", "value") else None
        return isinstance(index, int) and index >= 0 and (index == 0 or not is_history)

    def _is_about_text(self, use: Use, shape: Shape) -> bool:
        """A message's content may be a string, although other messages have parts."""
        node, compared = use.node, comparison_of(use.node)
        is_searched = compared is not None and compared.other.kind.endswith("String")
        is_text = is_searched or node.parent.text in ("startswith", "endswith", "lower", "strip")
        return bool(builtin_call(node, "print")) or (shape is Shape.PART and bool(use.within) and is_text)

    def _field(self, found: Field, base: Node, shape: Shape) -> None:
        node, name = found.node, found.name
        inner = field_read(node)
        if shape is Shape.MESSAGE and name in ("role", "content"):
            if name == "content":
                self._walk(node, Shape.PART, "", each=True)
        elif shape is Shape.PART and name == "type":
            expected = expected_beside(node)
            if not expected or expected.string not in PART_TYPES:
                raise HoldError(node, "The test uses a part's type, which changes.")
            self.edits.append(restring(expected, PART_TYPES[expected.string]))
        elif name == "image_url" and inner and inner.key and inner.name in ("url", "detail"):
            self.edits += [replace(node, base), *([rename(inner.key, "image_url")] if inner.name == "url" else [])]
        elif name in _NESTED and self._is_only_opened(node):
            self.edits.append(replace(node, base))
        elif name in (*_NESTED, "image_url", "allowed_tools") or shape is Shape.MESSAGE:
            raise HoldError(node, f"The test uses `{name}`, whose form changes.")

    def _is_only_opened(self, node: Node) -> bool:
        uses = final_uses(self.tracer, node)
        return all(not use.within and (found := field_read(use.node)) and found.spelling != "attribute" for use in uses)
