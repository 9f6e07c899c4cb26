import re

from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.syntax import Node

from .support.call import CALL, Call

rule = Rule(
    "RM611",
    "file-id-in-text",
    "A file's id is pasted into text",
    """
    The model sees only the id's letters, and may make up the contents. A file goes in an `input_file` or
    `input_image` part. An id that is also handed to a part or a tool draws nothing.
    """,
    Example(
        """
        report = "file-6F2ksmvXxt4VdoqmHRw6kL"
        client.responses.create(model="gpt-5.5", input=f"Summarise {report}.", store=False)
        """,
        mended="""
        report = "file-6F2ksmvXxt4VdoqmHRw6kL"
        parts = [{"type": "input_text", "text": "Summarise this."}, {"type": "input_file", "file_id": report}]
        client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": parts}], store=False)
        """,
    ),
    Severity.WARNING,
)

_FILE_ID = re.compile(r"\bfile-(?=[A-Za-z]*\d)[A-Za-z0-9]{16,}")
_ADVICE = 'Send it as a part: `{"type": "input_file", "file_id": ...}`.'


@rule.on(CALL)
def texts(call: Call) -> Steps:
    found = [*call.given("input", "instructions"), *(one for item in call.items for one in item.under("content"))]
    found += [one for part in call.parts for one in part.under("text")]
    is_attached = any("file_id" in part.known.keys for part in call.parts) or bool(call.tools)
    for text in (sent.value for sent in found if isinstance(sent.value, Node) and not is_attached):
        if any(_is_file_id(call, piece) for piece in _pieces(call, text)):
            yield Hold(text, rule.summary, _ADVICE)


def _pieces(call: Call, text: Node) -> list[Node]:
    """The values that a string is put together from."""
    pieces = [text]
    for piece in pieces:
        if piece.kind == "FormattedString":
            inner = [hole["expression"] for hole in piece.children]
        elif piece.is_a("BinaryOperation", "ConcatenatedString"):
            inner = piece.children
        elif piece.kind == "Call" and piece["func"].text in ("format", "str"):
            inner = [argument["value"] for argument in piece.all("args")]
        else:
            continue
        values = (value for node in inner for value in call.tracer.origins(node) if isinstance(value, Node))
        pieces += [value for value in values if value not in pieces]
    return pieces


def _is_file_id(call: Call, piece: Node) -> bool:
    if piece.kind != "Attribute" or piece.text != "id":
        return bool(_FILE_ID.search(piece.string or ""))
    makers = (
        value for value in call.tracer.origins(piece["value"]) if isinstance(value, Node) and value.kind == "Call"
    )
    return any(maker["func"].ends_with("files", method) for maker in makers for method in ("create", "retrieve"))
