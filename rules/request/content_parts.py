from migrator.rule import Built, Example, Hold, Opaque, Rewrite, Rule, Shape, Steps
from migrator.rule.calls import Entry, is_absent
from migrator.rule.edit import Adapter, Edit, Layer, Part, add_pair, moved_up, restring, with_default, wrap
from migrator.rule.spec import PART_TYPES
from migrator.rule.syntax import Node
from migrator.rule.trace import changes_list

from .support.content import may_hide_parts

rule = Rule(
    "RM202",
    "content-parts",
    "A content part has Chat's shape",
    """
    `text`, `image_url` and `file` parts become `input_text`, `input_image` and `input_file`, and lose their
    inner dict. An image keeps its `detail`, or gets `"auto"`, which Chat assumed and the SDK's types now require.
    Audio and a part with no `type` have no mechanical counterpart, and hold the call.

    A value that we cannot trace goes through the generated `to_content` if it may be a list of parts: it is
    annotated so, it is the `content` of something that we cannot see, or parts that the project shows may reach it.
    """,
    Example(
        """
        parts = [
            {"type": "text", "text": "Which bird is this?"},
            {"type": "image_url", "image_url": {"url": "https://example.com/bird.jpg"}},
        ]
        reply = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": parts}])
        print(reply.choices[0].message.content)
        """,
        """
        parts = [
            {"type": "input_text", "text": "Which bird is this?"},
            {"type": "input_image", "image_url": "https://example.com/bird.jpg", "detail": "auto"},
        ]
        reply = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": parts}], store=False)
        print(reply.output_text)
        """,
    ),
)

_INNER_KEYS = {"image_url": {"url", "detail"}, "file": {"file_id", "file_data", "filename"}}


@rule.builds(Shape.PART)
def part(built: Built) -> Steps:
    if built.node is built.given and (built.node.string is not None or built.node.kind == "FormattedString"):
        edit = wrap(built.node, ['{"type": "input_text", "text": '], ["}"])
        yield Rewrite(built.node, "Only Chat takes a bare string as a part", [edit], "make it `input_text`")
        return
    if "input_audio" in built.constants("type"):
        reason = "Audio input has no mechanical counterpart in Responses."
        yield Hold(built.node, reason, "Migrate it by hand, or pass --bridge.", can_bridge=True)
        return
    items = built.items or {}
    if items and "type" not in items:
        yield Hold(built.node, "Responses refuses a part that has no `type`.", "Write it as one of Chat's typed parts.")
        return
    kind = items["type"].value.string if "type" in items else None
    if kind not in PART_TYPES or items.keys() - {"prompt_cache_breakpoint"} != {"type", kind}:
        return
    inner = [] if kind == "text" else _flattened(built, items[kind])
    if inner is None:
        yield Opaque(items[kind].holder, f"its `{kind}` is not a plain dict")
    else:
        edits = [restring(items["type"].value, PART_TYPES[kind]), *inner]
        yield Rewrite(built.node, f"Chat's `{kind}` part", edits, f"make it `{PART_TYPES[kind]}`")


def unseen_parts(built: Built, content: Node) -> Steps:
    """Convert a message's content, if it may be a list of parts that we cannot see."""
    why = may_hide_parts(built.requests, content)
    if not why:
        return
    roles: list[Part] = []
    if not built.constants("role") <= {"system", "developer", "user", "tool"}:
        role = (built.items or {}).get("role")
        is_repeatable = role and not any(node.is_a("Call", "Await", "NamedExpr") for node in role.value.walk())
        roles = [", ", role.value] if role and is_repeatable else []
        if not roles:
            yield Opaque(content, why)
            return
    # The conversion takes a copy, which would miss what is added later.
    mentions = content.module.names[content.text] if content.kind == "Name" else []
    if built.items is None or any(changes_list(node) for node in mentions if node.start > content.start):
        yield Opaque(content, why)
    else:
        edit = wrap(content, [Adapter("to_content"), "("], [*roles, ")"], layer=Layer.ENCLOSE)
        yield Rewrite(built.node, "Content that may hold Chat's parts", [edit], f"convert it with `to_content`: {why}")


def _flattened(built: Built, outer: Entry) -> list[Edit] | None:
    items = built.items_in(outer.value)
    if not items or not items.keys() <= _INNER_KEYS[outer.key] or (outer.key == "image_url" and "url" not in items):
        return None
    edits = moved_up(outer, items, url="image_url")
    if outer.key == "file":
        return edits
    if "detail" not in items:
        edits.append(add_pair(built.node, "detail", '"auto"'))
    elif any(map(is_absent, built.tracer.origins(detail := items["detail"].value))):
        edits.append(with_default(detail, '"auto"'))
    return edits
