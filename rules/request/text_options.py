from itertools import chain

from migrator.rule import Built, Example, Hold, Keep, Keyword, Request, Reshape, Rewrite, Rule, Shape, Steps
from migrator.rule.calls import Entry
from migrator.rule.edit import Edit, Layer, Part, lifted, wrap
from migrator.rule.spec import Floor
from migrator.rule.syntax import Node
from migrator.rule.trace import Box, Tracer, Value, annotations_of, declared, lookup, lookups_of

rule = Rule(
    "RM207",
    "text-options",
    "`response_format` and `verbosity` move into `text`",
    """
    Both end up in one `text` argument. A JSON schema loses its inner dict and keeps its strictness, which is
    written out. A class given to `parse` or `stream` becomes `text_format`.
    """,
    Example(
        """
        reply = client.chat.completions.create(
            model="gpt-5.5",
            messages=[{"role": "user", "content": "Name a colour, as JSON."}],
            response_format={"type": "json_object"},
            verbosity="low",
        )
        print(reply.choices[0].message.content)
        """,
        """
        reply = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Name a colour, as JSON."}],
            text={"format": {"type": "json_object"}, "verbosity": "low"},
            store=False,
        )
        print(reply.output_text)
        """,
    ),
)

_DICT_MAKERS = ("load", "loads", "safe_load", "type_to_response_format_param")


def _is_class(request: Request, entry: Entry) -> bool:
    tracer = request.tracer
    return request.parses and not any(_is_data(tracer, value) for value in tracer.origins(entry.value))


def _is_data(tracer: Tracer, value: Value) -> bool:
    is_loaded = isinstance(value, Node) and value.calls(*_DICT_MAKERS)
    return isinstance(value, Box) or is_loaded or any(lookup.files for lookup in lookups_of(tracer, value))


def _formats(request: Request) -> list[Entry]:
    """The `response_format` entries that end up in `text`."""
    given = request.entries.named("response_format") if request.may_set("response_format") else []
    return [entry for entry in given if not _is_class(request, entry)]


@rule.setting("response_format")
def response_format(keyword: Keyword) -> Steps:
    request, values = keyword.request, keyword.request.tracer.origins(keyword.value)
    classes = [value for value in values if isinstance(value, Node) and value.kind == "ClassDef"]
    types = declared(request.tracer, *(found for value in values for found in annotations_of(request.tracer, value)))
    may_be_either = request.parses and types.mentions_dict
    if not request.may_set("response_format"):
        yield keyword.removal("`response_format` is never set")
    elif _is_class(request, keyword.entry) and not may_be_either:
        found = (lookup(request.tracer, cls, name) for cls in classes for name in ("__len__", "__bool__"))
        for method in chain.from_iterable(found):
            yield Hold(method, "`output_parsed` is None for an object that counts as false.", "Migrate it by hand.")
        edits = [keyword.renamed("text_format")]
        floor = Floor.SKIPS_COMMENTARY if request.method == "stream" else ""
        yield Rewrite(keyword.node, "Chat's `response_format`", edits, "rename it to `text_format`", floor)
    elif classes or may_be_either:
        yield Hold(
            keyword.node, "The format may be a class or a dict.", "Pass --bridge, or make two calls.", can_bridge=True
        )
    else:
        verbosity = [part for entry in request.entries.named("verbosity") for part in _joined(entry)]
        edits = [keyword.renamed("text"), wrap(keyword.value, ['{"format": '], [*verbosity, "}"], layer=Layer.ENCLOSE)]
        yield Rewrite(keyword.node, "Chat's `response_format`", edits, "move it into `text`")
        yield Reshape(keyword.entry, Shape.FORMAT, "to_format")


def _joined(verbosity: Entry) -> list[Part]:
    return [', "verbosity": ', verbosity.value] if verbosity.value.constant is not None else []


@rule.setting("verbosity")
def verbosity(keyword: Keyword) -> Steps:
    formats = _formats(keyword.request)
    if any(entry.holder.parent is not keyword.node.parent for entry in formats):
        reason = "`verbosity` and `response_format` must join in one `text`, but are set in different places."
        yield Hold(keyword.node, reason, "Set them side by side, or pass --bridge.", can_bridge=True)
    elif keyword.is_never_set and not formats:
        yield keyword.removal("`verbosity` is never set")
    else:
        own: list[Edit] = [keyword.renamed("text"), wrap(keyword.value, ['{"verbosity": '], ["}"])]
        edits = [keyword.removed()] if formats else own
        yield Rewrite(keyword.node, "Chat's `verbosity`", edits, "move it into `text`", Floor.VERBOSITY)


@rule.builds(Shape.FORMAT)
def json_schema(built: Built) -> Steps:
    kinds = built.constants("type")
    if built.entries and built.entries.keys == {"type"} and kinds <= {"text", "json_object"}:
        yield Keep()
    elif kinds == {"json_schema"}:
        yield from lifted(built, "json_schema", {"name", "schema"}, {"description", "strict"}, {"strict": "False"})
