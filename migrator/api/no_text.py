"""Whether code can tell a reply with no text, whose `content` was None, from one whose text is empty."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from migrator.api.request import Request
from migrator.api.types import annotations_at
from migrator.index.contexts import (
    builtin_call,
    comparison_of,
    falls_through,
    is_known_set,
    is_negation,
    is_tested,
    none_test,
    terms,
)
from migrator.index.scopes import frame_of
from migrator.index.tree import Node
from migrator.trace.objects import lineage
from migrator.trace.values import How, Use
from migrator.trace.writes import method_call

# Tests that treat empty text as the neighbouring test for None does, by the operator that joins the two.
_BLANK_TESTS = {
    "Or": ("not {}", "not {}.strip()", '{} == ""', '{}.strip() == ""', "len({}) == 0", "len({}.strip()) == 0"),
    "And": ("{}", "{}.strip()", '{} != ""', '{}.strip() != ""', "len({}) > 0", "len({}.strip()) > 0"),
}
_NONE_TESTS = {"Or": ("not {}", "{} is None", "{} == None"), "And": ("{}", "{} is not None", "{} != None")}
_FORKS = ("If", "IfExp", "BooleanOperation", "For", "While", "MatchCase", "ExceptHandler")
_CALL_TESTS = ("{}.tool_calls", "{}.function_call")


class TextUses:
    """Where one read of a reply's text goes while it may still be None."""

    def __init__(self, request: Request, read: Node) -> None:
        self.request, self.read = request, read
        self.reached = request.tracer.walk(read, (), has_default)
        self.places = [use.node for use in self.reached if not use.within]

    def tells_none(self, *, has_tools: bool) -> bool:
        """With tools, no text is an everyday reply, so it counts wherever the text is shown or passed on."""
        if is_known_set(self.read):
            return False
        holders = (use.node for use in self.reached if len(use.within) == 1)
        if any(map(_asks_for_none, self.places)) or any(map(_is_searched_for_none, holders)):
            return True
        # Code that declares a `str`, where it has ruled tool calls out, is left with a refusal, which shows as empty.
        has_tools = has_tools and not (self._rules_out_calls() and self.is_declared_str())
        return any(self._shows_none(use, has_tools=has_tools) for use in self._before_a_crash())

    def tells_empty(self) -> bool:
        """Whether code looks for `""`, and so would notice it turn into None as well as the reverse."""
        read = self.read
        compared = (node for node in read.module.attributes.get("content", []) if node.parent.kind == "Comparison")
        twins = [node for node in compared if node.code == read.code and frame_of(node) is frame_of(read)]
        is_test = self.request.tracer.workspace.layout.is_test
        places = (node for node in self.places if node.module is read.module or not is_test(node.module.path))
        return any(_asks_for_empty(node) or _is_tested_after_none(node) for node in (*places, *twins))

    def is_saved_in_history(self) -> bool:
        return any(_is_dumped(use) for use in self.reached if use.within[-1:] == ("content",))

    def is_declared_str(self) -> bool:
        return any(annotation.code == "str" for node in self.places for annotation in annotations_at(node))

    def sent_as_content(self) -> list[Node]:
        """The expressions that put the text, with no test for None before, into a message that is sent."""
        contents = (node for node in self.places if _is_whole_content(node) and not is_known_set(node))
        return [node for node in dict.fromkeys(contents) if any(map(self._is_sent, self.request.tracer.uses(node)))]

    def _rules_out_calls(self) -> bool:
        request, reply = self.request, self.read.get("value")
        if request.always_sets("tool_choice") and all(value == "none" for value in request.literals("tool_choice")):
            return True
        made = (value for test in _found_false(self.read) for value in (test, *request.tracer.origins(test)))
        codes = {value.code for value in made if isinstance(value, Node)}
        return reply is not None and not codes.isdisjoint(form.format(reply.code) for form in _CALL_TESTS)

    def _before_a_crash(self) -> list[Use]:
        """The last uses, but for those in code that an unguarded method call on None would end anyway."""
        crashing = {frame_of(node) for node in self.places if _crashes_on_none(node, self.read)}
        if frame_of(self.read) in crashing:
            return []
        return [use for use in self.reached if use.how is not How.MOVED and frame_of(use.node) not in crashing]

    def _is_sent(self, use: Use) -> bool:
        argument = use.node.parent
        return argument.is_in("Call", "args") and self.request.requests.at(argument.parent) is not None

    def _field_annotations(self, text: Node) -> Iterator[Node]:
        """Those of the field that a record's constructor puts the text in, beyond which we do not follow it."""
        tracer, argument = self.request.tracer, text.parent
        for made in tracer.origins(argument.parent["func"]) if argument.is_in("Call", "args") else ():
            classes = lineage(tracer, made) if isinstance(made, Node) and made.kind == "ClassDef" else []
            fields = [node for cls in reversed(classes) for node in cls.all("body") if node.get("annotation")]
            if argument.text:
                yield from (field["annotation"] for field in fields if field["target"].text == argument.text)
            else:
                yield from (field["annotation"] for field in fields[argument.siblings.index(argument) :][:1])

    def _shows_none(self, use: Use, *, has_tools: bool) -> bool:
        node = use.node
        if _is_dumped(use):
            return True
        if use.how is How.LOST and not use.within and any(map(_allows_none, annotations_at(node))):
            return True  # its callers were told to expect None
        if not use.within and any(map(_allows_none, self._field_annotations(node))):
            return True
        if not has_tools or self._is_sent(use):
            return False
        if use.within:
            return use.how is not How.OPENED and node.parent.kind != "Attribute"
        is_crash = node.parent.kind in ("Attribute", "BinaryOperation", "Subscript", "AugAssign")
        return not (is_crash or is_tested(node) or is_known_set(node))


def has_default(node: Node) -> bool:
    return node.is_in("BooleanOperation", "left") and node.parent.text == "Or"


def tests_only_for_none(text: Node) -> bool:
    """Whether the text is compared with None, in a condition that goes the other way if it is empty."""
    test = none_test(text)
    return test is not None and not _is_joined_with(test[0], text, _BLANK_TESTS)


def _found_false(code: Node) -> Iterator[Node]:
    """The expressions that tests on the way to some code have shown to be false."""
    for node in (code, *code.ancestors()):
        test = node.parent.get("test")
        if test and node.role == "orelse":
            yield test
        elif test and node.role == "body" and is_negation(test):
            yield test["expression"]
        earlier = node.siblings[: node.siblings.index(node)] if node.is_statement else []
        yield from (one["test"] for one in earlier if one.kind == "If" and not falls_through(one.all("body")))


def _asks_for_none(text: Node) -> bool:
    listed = _compared_with(text)
    is_listed = None in listed and "" not in listed and not none_test(text)
    asked = builtin_call(text, "isinstance", "type")
    is_sorted_out = text.role == "subject" or (asked is not None and asked.parent.kind != "Expr")
    return is_listed or is_sorted_out or tests_only_for_none(text) or _is_crash_handled(text)


def _is_searched_for_none(holder: Node) -> bool:
    if called := method_call(holder):
        return called[0] in ("count", "index", "remove") and any(one.constant is None for one in called[1].positional)
    if holder.is_in("Match", "subject"):
        return any("None" in case["pattern"].code for case in holder.parent.all("cases"))
    compared = comparison_of(holder)
    return compared is not None and compared.operator in ("In", "NotIn") and compared.other.constant is None


def _asks_for_empty(text: Node) -> bool:
    listed, compared = _compared_with(text), comparison_of(text)
    if compared is None or "" not in listed or None in listed:
        return False
    return not _is_joined_with(compared.node, text, _NONE_TESTS)


def _is_tested_after_none(text: Node) -> bool:
    """Whether text that was found not to be None is then tested for being blank, as a case of its own."""
    blank = {form.format(text.code) for forms in _BLANK_TESTS.values() for form in forms}
    tests = (node for node in (text, *text.ancestors()) if node.role == "test" and text.statement.contains(node))
    if not any(test.code.replace("''", '""') in blank for test in tests):
        return False
    passed = (node.parent["test"] for node in text.ancestors() if node.is_in("If", "body"))
    is_ruled_out = any(test.code == f"{text.code} is None" for test in _found_false(text))
    return is_ruled_out or any(test.code == f"{text.code} is not None" for test in passed)


def _compared_with(text: Node) -> list[object]:
    compared = comparison_of(text)
    if compared is None:
        return []
    others = compared.other.children if compared.operator in ("In", "NotIn") else [compared.other]
    return [other.constant for other in others]


def _is_joined_with(test: Node, text: Node, spellings: Mapping[str, tuple[str, ...]]) -> bool:
    operator = test.parent.text
    if test.parent.kind != "BooleanOperation":
        return False
    while test.parent.kind == "BooleanOperation" and test.parent.text == operator:
        test = test.parent
    wanted = {spelling.format(text.code) for spelling in spellings[operator]}
    return any(term.code.replace("''", '""') in wanted for term in terms(test, operator))


def _crashes_on_none(text: Node, read: Node) -> bool:
    """Whether a method is called on it whichever way the code goes from the read."""
    if method_call(text) is None or is_known_set(text):
        return False
    frame = frame_of(text)
    forks = (node for node in text.ancestors() if node.kind in _FORKS and frame.contains(node))
    start = read.end if frame.contains(read) else frame.start
    exits = (node for node in frame.walk() if node.kind in ("Return", "Continue", "Break") and frame_of(node) is frame)
    is_skippable = any(node.kind == "If" or not node.contains(read) for node in forks)
    return not is_skippable and not any(start <= node.start and node.end <= text.start for node in exits)


def _is_crash_handled(text: Node) -> bool:
    """A handler that names the error of a None is how some code asks for one."""
    if not (method_call(text) or text.parent.kind == "Arg") or is_known_set(text):
        return False
    error = "AttributeError" if method_call(text) else "TypeError"
    attempts = (node.parent for node in text.ancestors() if node.is_in("Try", "body"))
    caught = (kind for attempt in attempts for handler in attempt.all("handlers") for kind in handler.all("type"))
    return any(node.text == error for kind in caught for node in kind.walk())


def _allows_none(annotation: Node) -> bool:
    return "None" in annotation.code or "Optional" in annotation.code


def _is_dumped(use: Use) -> bool:
    argument = use.node.parent
    return argument.is_in("Call", "args") and argument.parent["func"].text in ("dump", "dumps")


def _is_whole_content(text: Node) -> bool:
    """Whether the text is the content of a message that has only a role besides. Tool calls would excuse a None."""
    item = text.parent
    if text.role != "value" or item.kind not in ("DictElement", "Arg"):
        return False
    return len(item.siblings) == 2 and "content" in (item.text, item.children[0].string)
