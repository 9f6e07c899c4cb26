import re
from typing import Any

from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import DICT_DUMPS, ResultPart
from migrator.rule.syntax import NOT_CONSTANT, Node, builtin_call, comparison_of, frame_of, is_target
from migrator.rule.trace import How

from .support.call import CALL, Call
from .support.guards import may_be, strings_in
from .support.outputs import ResultUse

rule = Rule(
    "RM606",
    "stream-failure",
    "A loop over events ignores failure",
    """
    Responses reports a failure as one more event, `response.failed`, which the SDK does not raise. A loop that
    picks out other events ends as if all went well. `get_final_response()` of the `.stream()` helper does raise.
    """,
    Example(
        """
        for event in client.responses.create(model="gpt-5.5", input="Hi", stream=True, store=False):
            if event.type == "response.output_text.delta":
                print(event.delta, end="")
        """,
        mended="""
        for event in client.responses.create(model="gpt-5.5", input="Hi", stream=True, store=False):
            if event.type == "response.output_text.delta":
                print(event.delta, end="")
            elif event.type in ("response.failed", "response.incomplete", "error"):
                raise RuntimeError(event)
        """,
    ),
    Severity.WARNING,
)

_RAISING = ("get_final_response", "get_final_completion")
_FAILURE = re.compile(r"fail", re.IGNORECASE)
_COMPLETION = re.compile(r"response\.?completed", re.IGNORECASE)


@rule.on(CALL)
def loops(call: Call) -> Steps:
    is_checked = call.outputs.results[call.request].is_checked or call.reads(ResultPart.STREAM, *_RAISING)
    if call.tracer.in_tests(call.node):  # whose assertions notice
        return
    if is_checked or call.escapes(ResultPart.STREAM) or call.reads(ResultPart.RESPONSE, "status", "error"):
        return
    events = call.uses(ResultPart.EVENT)
    # A failure that is printed or handed on with the other events is not ignored.
    whole = (use.node for use in events if not use.field or use.field.name in DICT_DUMPS)
    leaving = filter(_leaves, whole) if call.escapes(ResultPart.EVENT) else ()
    if any(may_be(call.tracer, node, "response.failed") for node in leaving):
        return
    names = [name for use in events for name in _tested(call, use)]
    if names and not any(name is NOT_CONSTANT or _FAILURE.search(str(name)) for name in names):
        for loop in (use.node.parent for use in call.uses(ResultPart.STREAM) if use.node.role == "iter"):
            if not (any(_COMPLETION.search(str(name)) for name in names) and _checks_afterwards(loop)):
                advice = "Raise on `response.failed` and `error`, and decide what `response.incomplete` means."
                yield Hold(loop["iter"] if loop.kind == "CompFor" else loop, rule.summary, advice)


def _leaves(event: Node) -> bool:
    is_passed = event.parent.is_a("Arg", "Yield", "Return", "Attribute") and not is_target(event)
    return is_passed and not builtin_call(event, "isinstance")


def _tested(call: Call, event: ResultUse) -> list[Any]:
    """The types and classes that the code around an event tests it for."""
    if checked := builtin_call(event.node, "isinstance"):
        return [node.text for node in checked.positional[-1].walk()]
    found = event.field
    names: list[Any] = []
    if found and found.name == "type":
        for later in call.tracer.uses(found.node):
            if compared := comparison_of(later.node):
                names += strings_in(call.tracer, compared.other)
            elif later.node.is_in("Match", "subject"):
                names += [
                    part.string or part.text
                    for case in later.node.parent.all("cases")
                    for part in case["pattern"].walk()
                ]
            elif later.how is not How.MOVED:
                names.append(NOT_CONSTANT)
    return names


def _checks_afterwards(loop: Node) -> bool:
    later = (node for node in frame_of(loop).walk() if node.start >= loop.end or node.is_in("For", "orelse"))
    return any(node.is_a("Raise", "Assert", "If") for node in later)
