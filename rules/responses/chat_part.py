from migrator.rule import Example, Hold, Rule, Shape, Steps
from migrator.rule.edit import Edit, add_pair, replace, restring, splice_in
from migrator.rule.spec import PART_TYPES
from migrator.rule.syntax import Node
from migrator.rule.trace import Value

from .support.call import CALL, Call
from .support.inputs import Sent

rule = Rule(
    "RM504",
    "chat-part",
    "A content part sent to Responses has Chat's shape",
    """
    The server refuses the part types `text`, `image_url` and `file`. They are `input_text`, `input_image` and
    `input_file`, with no inner dict: an image's URL is a bare string. Audio is a data URL in `audio_url`.
    """,
    Example(
        """
        parts = [
            {"type": "text", "text": "Which bird is this?"},
            {"type": "input_image", "image_url": {"url": "https://example.com/bird.jpg"}},
        ]
        client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": parts}], store=False)
        """,
        """
        parts = [
            {"type": "input_text", "text": "Which bird is this?"},
            {"type": "input_image", "image_url": "https://example.com/bird.jpg", "detail": "auto"},
        ]
        client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": parts}], store=False)
        """,
    ),
)


@rule.on(CALL)
def parts(call: Call) -> Steps:
    for part in call.parts:
        kind = part.only("type")
        if kind in PART_TYPES and part.owner:
            yield from _chat_part(part, kind, part.owner)
        elif kind == "input_image" and _is_nested(part, "image_url"):
            yield from part.repair("`image_url` must be a string", "give the URL itself", _flat(part, "image_url"))
        elif kind == "input_file" and _is_nested(part, "file"):
            yield from part.repair("`input_file` has no inner `file`", "move its items up a level", _flat(part, "file"))
        elif (
            kind == "input_audio"
            and part.entries
            and part.known.keys.isdisjoint({"audio_url", "file_id"})
            and call.has_openais_api
        ):
            remedy = "pass `data:audio/wav;base64,` or `data:audio/mpeg;base64,` and then the data as `audio_url`"
            yield from part.repair("An `input_audio` part needs `audio_url` or `file_id`", remedy)


def _chat_part(part: Sent, kind: str, owner: Sent) -> Steps:
    if kind == "text" and owner.only("role") == "assistant":
        return  # `assistant-input-text` reports it
    edits, obstacle = _converted(part, kind)
    adapter = "to_input" if edits and owner.known.keys == {"role", "content"} else ""
    if kind == "text" and "assistant" in owner.constants("role"):
        obstacle = Hold(owner.node, "The message may be the assistant's, whose text takes another type")
    message, remedy = f"Responses has no `{kind}` part", f"make it `{PART_TYPES[kind]}`"
    yield from part.repair(message, remedy, edits, obstacle, adapter=adapter)


def _is_nested(part: Sent, key: str) -> bool:
    inner = part.under(key)
    return bool(inner) and all(one.seen for one in inner)


def _converted(part: Sent, kind: str) -> tuple[list[Edit], Hold | None]:
    items = part.items or {}
    url = items["image_url"].value if kind == "image_url" and kind in items else None
    if url and all(_is_text(value) for value in part.tracer.origins(url)):
        detail = [] if "detail" in items else [add_pair(part.node, "detail", '"auto"')]
        return [restring(items["type"].value, PART_TYPES[kind]), *detail] if items["type"].value.string else [], None
    return part.migrated(Shape.PART)


def _is_text(value: Value) -> bool:
    return isinstance(value, Node) and value.is_a("SimpleString", "FormattedString", "ConcatenatedString")


def _flat(part: Sent, key: str) -> list[Edit]:
    outer, inner = (part.items or {}).get(key), part.under(key)[0]
    items = inner.items if outer and outer.value is inner.node and inner.node.kind == part.node.kind else None
    if not outer or not items or not items.keys().isdisjoint(part.known.keys):
        return []
    if key == "file":
        return [splice_in(outer.holder, inner.node)]
    if items.keys() - {"detail"} != {"url"}:
        return []
    detail = items["detail"].value if "detail" in items else '"auto"'
    added = [] if "detail" in part.known.keys else [add_pair(part.node, "detail", detail)]
    return [replace(inner.node, items["url"].value), *added]
