import re
from collections.abc import Iterator

from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.calls import Requests
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, blocks_around, except_clauses, is_generated
from migrator.rule.trace import Tracer

from .support.call import CALL, Call
from .support.guards import strings_in
from .support.order import places_of

rule = Rule(
    "RM615",
    "dead-handler",
    "A handler waits for an error that only Chat Completions raises",
    """
    Responses never raises `LengthFinishReasonError` or `ContentFilterFinishReasonError`. A cut-off `parse` raises
    pydantic's `ValidationError`, or gives `output_parsed=None` with no error at all.

    An input that is too long is worded differently, with the same code `context_length_exceeded`. A stream reports it
    among its events, as a plain `APIError` or as `response.failed`, so a handler for `BadRequestError` misses it, and
    so does any handler around `create` alone.
    """,
    Example(
        """
        from openai import LengthFinishReasonError

        try:
            client.responses.create(model="gpt-5.5", input="Hi", store=False)
        except LengthFinishReasonError:
            print("Too long.")
        """,
        mended="""
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        if response.status == "incomplete":
            print("Too long.")
        """,
    ),
    Severity.WARNING,
)

_CHAT_ERRORS = ("LengthFinishReasonError", "ContentFilterFinishReasonError")
_MOST_CALLEES = 40  # beyond these, one of them is taken to raise
_OVERFLOW = re.compile(r"context.(?:length|window)|maximum context|reduce the length", re.IGNORECASE)
_CHAT_WORDING = re.compile(r"maximum context|context length|reduce the length", re.IGNORECASE)
_IN_A_STREAM = ("APIError", "OpenAIError", "Exception", "BaseException")


@rule.on(CALL)
def handlers(call: Call) -> Steps:
    if not call.request.requests.remember(_has_a_handler, call.node):
        return
    for attempt in _attempts_up_the_stack(call):
        named = (node for handler in attempt.all("handlers") for kind in handler.all("type") for node in kind.walk())
        dead = [(node, name) for node in named if (name := _chat_error(call.tracer, node))]
        if dead and not _may_raise_one(call, attempt.all("body")):
            advice = 'Test for `status == "incomplete"`, and with `parse` catch `pydantic.ValidationError`.'
            yield from (Hold(node, f"Responses never raises `{name}`", advice) for node, name in dead)


@rule.on(CALL)
def overflow(call: Call) -> Steps:
    if not call.tracer.workspace.matching("context", "context.(?:length|window)", call.node.module.path):
        return
    loops = [use.node for use in call.uses(ResultPart.STREAM) if use.node.role == "iter"]
    loops += [field.node for _, field in call.reads(ResultPart.STREAM, "get_final_response", "until_done")]
    is_streamed = call.request.streams and loops and not call.outputs.results[call.request].is_checked
    for clause in (clause for attempt in _attempts_up_the_stack(call) for clause in attempt.all("handlers")):
        signs = _signs(call, clause)
        if not signs or _may_raise_one(call, clause.parent.all("body")):
            continue
        if call.goes_to_openai and all(_CHAT_WORDING.search(sign) for sign in signs):
            advice = 'Test for `error.code == "context_length_exceeded"`.'
            yield Hold(clause.get("type") or clause, "Responses words an overlong input differently", advice)
        elif is_streamed and not _is_met_in_the_stream(call, loops):
            advice = "Catch `APIError` around the loop, and read the `error` of `response.failed`."
            yield Hold(clause.get("type") or clause, "A stream reports an overlong input where this misses it", advice)


def _signs(call: Call, code: Node) -> list[str]:
    """The strings by which code, or a function that it calls, tests for an overlong input."""
    callees = (node["func"] for node in code.walk() if node.kind == "Call")
    helpers = [one for callee in callees for one in call.tracer.origin_nodes(callee, "FunctionDef")]
    tests = (node for piece in (code, *helpers) for node in piece.walk() if node.kind == "Comparison")
    texts = (
        text for test in tests for node in test.walk() for text in strings_in(call.tracer, node) if not node.children
    )
    return [text for text in texts if isinstance(text, str) and _OVERFLOW.search(text)]


def _is_met_in_the_stream(call: Call, loops: list[Node]) -> bool:
    places = [place for loop in loops for place in places_of(call.tracer, loop)]
    around = [clause for place in places for clause in except_clauses(place) if _signs(call, clause)]
    is_caught = any(all(kind.mentions(*_IN_A_STREAM) for kind in clause.all("type")) for clause in around)
    return is_caught or any(_signs(call, loop.parent) for loop in loops)


def _has_a_handler(requests: Requests, near: Node) -> bool:
    """Whether the project's own code catches one of the errors anywhere. Only then are callers worth a search."""
    workspace = requests.tracer.workspace
    for module in workspace.modules(workspace.matching("FinishReasonError", r"\bexcept\b", near.module.path)):
        nodes = module.nodes_near("except")
        caught = (node for node in nodes if node.is_in("ExceptHandler", "type") and not is_generated(node))
        if any(_chat_error(requests.tracer, part) for node in caught for part in node.walk()):
            return True
    return False


def _chat_error(tracer: Tracer, node: Node) -> str:
    names = tracer.outside_names(node) if node.dotted else []
    return next((error for error in _CHAT_ERRORS for name in names if name == f"openai.{error}"), "")


def _attempts_up_the_stack(call: Call) -> Iterator[Node]:
    for place in places_of(call.tracer, call.node):
        yield from blocks_around(place, "Try")


def _may_raise_one(call: Call, block: list[Node]) -> bool:
    """Whether the code, or a function that it calls, uses Chat, an adapter or the error itself."""
    code = list(block)
    for node in (node for piece in code for node in piece.walk()):
        if is_generated(node) or node.text == "completions" or _raises(node) or len(code) > len(block) + _MOST_CALLEES:
            return True
        callees = call.tracer.origins(node["func"]) if node.kind == "Call" else []
        code += [one for one in callees if isinstance(one, Node) and one.kind == "FunctionDef" and one not in code]
    return False


def _raises(node: Node) -> bool:
    return node.kind == "Raise" and any(inner.text in _CHAT_ERRORS for inner in node.walk())
