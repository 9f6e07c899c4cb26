from collections.abc import Iterator

from migrator.rule import Example, Rule, Steps
from migrator.rule.calls import Entry
from migrator.rule.edit import rename
from migrator.rule.syntax import Node
from migrator.rule.trace import HOLE, Tracer, Value

from .support.call import CALL, Call
from .support.inputs import Sent

rule = Rule(
    "RM555",
    "file-data",
    "A file is given in the wrong field or form",
    """
    A file's bytes go in `file_data` as a data URL, such as `data:application/pdf;base64,...`, beside a `filename`.
    `file_url` is for an address that the server downloads, and `file_id` for an upload. An image's address and its
    data URL both go in `image_url`. Audio is no `input_file`. `fix` moves a value to the field that takes it.
    """,
    Example(
        """
        report = {"type": "input_file", "file_data": "https://example.com/report.pdf"}
        client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": [report]}], store=False)
        """,
        """
        report = {"type": "input_file", "file_url": "https://example.com/report.pdf"}
        client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": [report]}], store=False)
        """,
    ),
)

_DATA, _ADDRESS, _UPLOAD, _BASE64 = "a data URL", "an address", "an upload's id", "bare bytes or base64"
# For each type of part, the field that takes each form.
_FIELDS = {
    "input_file": {_DATA: "file_data", _ADDRESS: "file_url", _UPLOAD: "file_id"},
    "input_image": {_DATA: "image_url", _ADDRESS: "image_url", _UPLOAD: "file_id"},
    "input_audio": {_DATA: "audio_url", _UPLOAD: "file_id"},
}
_BEGINNINGS = {"data:": _DATA, "http://": _ADDRESS, "https://": _ADDRESS, "file-": _UPLOAD}
_AUDIO_SUFFIXES = (".mp3", ".wav")


@rule.on(CALL)
def parts(call: Call) -> Steps:
    for part in call.parts if call.has_openais_api else []:
        fields = _FIELDS.get(part.only("type"), {})
        for entry in part.known.named(*fields.values()):
            forms = {
                _form(call.tracer, value)
                for one in part.known.named(entry.key)
                for value in call.tracer.origins(one.value)
            }
            form = forms.pop() if len(forms) == 1 else ""
            if form and fields.get(form) != entry.key:
                yield from _misplaced(part, entry, form, fields)
            elif part.only("type") == "input_file" and _is_audio(call.tracer, entry.value):
                remedy = "send it as an `input_audio` part, with a data URL in `audio_url`"
                yield from part.repair("An `input_file` cannot be audio", remedy, at=entry.holder)


def _misplaced(part: Sent, entry: Entry, form: str, fields: dict[str, str]) -> Steps:
    right, keys = fields.get(form, fields[_DATA]), part.known.keys
    remedy = f"pass it as `{right}`" if form in fields else f"pass `data:TYPE;base64,` and then the base64 as `{right}`"
    is_named_rightly = ("filename" in keys) == (right == "file_data")
    if not is_named_rightly:
        remedy += ", with no `filename`" if "filename" in keys else ", with a `filename`"
    is_certain = form in fields and part.items is not None and right not in keys and is_named_rightly
    edits = [rename(entry.name, right)] if is_certain else []
    yield from part.repair(f"`{entry.key}` is given {form}", remedy, edits, at=entry.holder)


def _form(tracer: Tracer, value: Value) -> str:
    """Empty if we cannot tell."""
    starts = list(_starts(tracer, value, 0))
    forms = {next((form for start, form in _BEGINNINGS.items() if text.startswith(start)), text) for text in starts}
    return next(iter(forms)) if len(forms) == 1 and forms <= {*_BEGINNINGS.values(), _BASE64} else ""


def _starts(tracer: Tracer, value: Value, depth: int) -> Iterator[str]:
    """How a string may begin, or that it is bare base64."""
    if not isinstance(value, Node) or depth > 5:
        yield HOLE
    elif value.string is not None or (value.kind == "FormattedString" and value.pieces[0]):
        yield value.string or (value.pieces[0] if value.kind == "FormattedString" else HOLE)
    elif value.calls("b64encode", "standard_b64encode", "read_bytes"):
        yield _BASE64
    elif first := _first_piece(value):
        for inner in tracer.origins(first):
            yield from _starts(tracer, inner, depth + 1)
    else:
        yield HOLE


def _first_piece(text: Node) -> Node | None:
    if text.kind == "FormattedString":
        return text.children[0]["expression"] if text.children else None
    if text.is_a("BinaryOperation", "ConcatenatedString"):
        return text.children[0]
    return text["func"].get("value") if text.calls("decode", "format", "strip") else None


def _is_audio(tracer: Tracer, node: Node) -> bool:
    values = tracer.origins(node)
    is_data = all(text.startswith("data:audio/") for value in values for text in _starts(tracer, value, 0))
    return is_data or all(isinstance(one, Node) and (one.string or "").endswith(_AUDIO_SUFFIXES) for one in values)
