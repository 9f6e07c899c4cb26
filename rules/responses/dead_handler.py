from collections.abc import Iterator

from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.calls import Requests
from migrator.rule.syntax import Node, blocks_around, frame_of, is_generated
from migrator.rule.trace import Invocation, Tracer

from .support.call import CALL, Call

rule = Rule(
    "RM615",
    "dead-handler",
    "A handler waits for an error that only Chat Completions raises",
    """
    Responses never raises `LengthFinishReasonError` or `ContentFilterFinishReasonError`. A cut-off `parse` raises
    pydantic's `ValidationError`, or gives `output_parsed=None` with no error at all.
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


def _has_a_handler(requests: Requests, near: Node) -> bool:
    """Whether the project's own code catches one of the errors anywhere. Only then are callers worth a search."""
    workspace = requests.tracer.workspace
    for module in workspace.modules(workspace.matching("FinishReasonError", r"\bexcept\b", near.module.path)):
        caught = (node for node in module.nodes if node.is_in("ExceptHandler", "type") and not is_generated(node))
        if any(_chat_error(requests.tracer, part) for node in caught for part in node.walk()):
            return True
    return False


def _chat_error(tracer: Tracer, node: Node) -> str:
    names = tracer.outside_names(node) if node.dotted else []
    return next((error for error in _CHAT_ERRORS for name in names if name == f"openai.{error}"), "")


def _attempts_up_the_stack(call: Call) -> Iterator[Node]:
    places = [call.node]
    for place in places:
        frame = frame_of(place)
        yield from blocks_around(place, "Try")
        callers = call.tracer.callers(frame) if frame.kind == "FunctionDef" else []
        places += [one.call for one in callers if isinstance(one, Invocation) and one.call not in places]


def _may_raise_one(call: Call, block: list[Node]) -> bool:
    """Whether the code, or a function that it calls, uses Chat, an adapter or the error itself."""
    code = list(block)
    for node in (node for piece in code for node in piece.walk()):
        if is_generated(node) or node.text == "completions" or _raises(node):
            return True
        callees = call.tracer.origins(node["func"]) if node.kind == "Call" else []
        code += [one for one in callees if isinstance(one, Node) and one.kind == "FunctionDef" and one not in code]
    return False


def _raises(node: Node) -> bool:
    return node.kind == "Raise" and any(inner.text in _CHAT_ERRORS for inner in node.walk())
