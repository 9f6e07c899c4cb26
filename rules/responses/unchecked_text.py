from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, is_in_try, is_tested, passed_to
from migrator.rule.trace import method_call

from .support.call import CALL, Call
from .support.routes import longer_text

rule = Rule(
    "RM602",
    "unchecked-text",
    "The text is used as if the reply had to have one",
    """
    `output_text` is empty or cut short, with no error, when the model runs out of tokens, refuses or calls a tool.
    This fires only where the request makes that likely and nothing looks:

    - at `status`, with `background=True`, with a cap of 1,024 or less on a reasoning model, or with any cap on text
      that is parsed;
    - at `status`, with text that is saved to a file or a database;
    - for a refusal, with structured output that is used unguarded;
    - at the `output` items, with function tools on offer.
    """,
    Example(
        """
        response = client.responses.create(model="gpt-5.5", input="Prove it.", max_output_tokens=100, store=False)
        print(response.output_text)
        """,
        mended="""
        response = client.responses.create(model="gpt-5.5", input="Prove it.", max_output_tokens=100, store=False)
        print("Cut off." if response.status == "incomplete" else response.output_text)
        """,
    ),
    Severity.WARNING,
)

_SMALL_CAP = 1024
_SAVERS = ("write_text", "write_bytes", "writerow", "dump", "execute", "executemany", "insert_one", "put_object")


@rule.on(CALL)
def text(call: Call) -> Steps:
    reads = [field.node for _, field in call.reads(ResultPart.RESPONSE, "output_text", "output_parsed")]
    is_tried = any(is_tested(use.node) for use in call.uses(ResultPart.TEXT, ResultPart.PARSED))
    if reads and not is_tried and not call.escapes(ResultPart.RESPONSE) and (risk := _risk(call)):
        yield Hold(reads[0], *risk)


def _risk(call: Call) -> tuple[str, str] | None:
    request = call.request
    sees_items = call.looks_at_items
    if call.offers_functions and not sees_items and not call.forces_a_tool:
        return "The model may call a tool instead of answering", "Look for `function_call` items in `output` first."
    is_taken_apart = bool(call.parses(ResultPart.TEXT)) or any(
        use.field and not is_in_try(use.node) for use in call.uses(ResultPart.PARSED)
    )
    caps = [cap for cap in request.literals("max_output_tokens") if cap is not None]
    is_tight = call.reasons and any(isinstance(cap, int) and cap <= _SMALL_CAP for cap in caps)
    if not call.looks_at_status and not call.uses(ResultPart.EVENT):
        if True in request.literals("background"):
            return "A background response has no text until it is done", "Wait until `status` is `completed`."
        if is_tight or (caps and is_taken_apart):
            return "The reply may be cut off by `max_output_tokens`", 'Test for `status == "incomplete"` first.'
        if any(_is_saved(call, field.node) for _, field in call.reads(ResultPart.RESPONSE, "output_text")):
            return "An empty or cut-off text would be saved as if whole", 'Test for `status == "completed"` first.'
    is_structured = call.keywords("text_format") or any(form.only("type") == "json_schema" for form in call.formats)
    if is_structured and is_taken_apart and not sees_items:
        return (
            "The model may refuse, which leaves no structured output",
            "Test for an empty result or a `refusal` part.",
        )
    return None


def _is_saved(call: Call, text: Node) -> bool:
    """Whether the text goes to a file or a database, perhaps trimmed or joined to more."""
    texts = [text]
    for node in (use.node for one in texts for use in call.tracer.uses(one)):
        if passed_to(node, *_SAVERS) or any(one.calls("open") for one in _files(call, node)):
            return True
        called = method_call(node)
        longer = called[1] if called and called[0] in ("strip", "rstrip", "encode") else longer_text(node)
        if longer and longer not in texts:
            texts.append(longer)
    return False


def _files(call: Call, text: Node) -> list[Node]:
    """What made the object that the text is written or printed to."""
    writer, printer = passed_to(text, "write"), passed_to(text, "print")
    file = writer["func"].get("value") if writer else printer and printer.keyword("file")
    return call.tracer.origin_nodes(file, "Call") if file else []
