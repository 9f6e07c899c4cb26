from migrator.rule import Example, Rule, Steps
from migrator.rule.edit import Layer, wrap
from migrator.rule.syntax import Node

from .support.call import CALL, Call
from .support.inputs import Sent

rule = Rule(
    "RM551",
    "malformed-format",
    "The output format is incomplete, or is no dict",
    """
    `text` is a dict whose `format` is a dict with a `type`, and a `json_schema` format needs a `name` and a `schema`.
    A class goes in the `text_format` of `parse` or `stream`, which takes nothing else and rules out `text["format"]`.
    `fix` makes a dict of a format that is given as its type's name.
    """,
    Example(
        """
        text = {"format": "json_object"}
        client.responses.create(model="gpt-5.5", input="Hi, in JSON.", text=text, store=False)
        """,
        """
        text = {"format": {"type": "json_object"}}
        client.responses.create(model="gpt-5.5", input="Hi, in JSON.", text=text, store=False)
        """,
    ),
)

_PLAIN_TYPES = ("text", "json_object")
_USE_PARSE = "pass it to `responses.parse` as `text_format`"


@rule.on(CALL)
def formats(call: Call) -> Steps:
    for text in call.given("text"):
        if text.is_text:
            yield from text.repair(
                "`text` is no string", 'send text as `input`, and a format as `text={"format": {...}}`', at=text.given
            )
        elif _is_class(text):
            yield from text.repair("`text` takes no class", _USE_PARSE, at=text.given)
        for form in text.under("format"):
            yield from _format(form)
    for given in call.given("text_format") if call.request.parses else []:
        if given.seen:
            remedy = 'give it a pydantic model, or pass a schema as `text={"format": {...}}`'
            yield from given.repair("`text_format` takes no dict", remedy, at=given.keyword.holder)
        elif _is_class(given) and call.request.always_sets("text_format") and len(call.given("text_format")) == 1:
            for form in (form for text in call.given("text") for form in text.under("format") if form.seen):
                yield from form.repair("The call has `text_format` too", "keep one of the two")


def _format(form: Sent) -> Steps:
    keys = form.known.keys
    if name := form.string:
        is_plain = name in _PLAIN_TYPES and form.given is form.node
        edits = [wrap(form.given, ['{"type": '], ["}"], layer=Layer.ENCLOSE)] if is_plain else []
        kind = {"json": "json_object"}.get(name, name)
        rest = ', "name": ..., "schema": ...' if kind not in _PLAIN_TYPES else ""
        remedy = f'write `{{"type": "{kind if not rest else "json_schema"}"{rest}}}`'
        yield from form.repair("The format must be a dict", remedy, edits, at=form.given)
    elif _is_class(form):
        yield from form.repair("The format must be a dict", _USE_PARSE, at=form.given)
    elif form.node.calls("model_json_schema") or (form.entries and form.only("type") == "object"):
        remedy = 'write `{"type": "json_schema", "name": ..., "schema": ...}` around it'
        yield from form.repair("A bare schema is no format", remedy, at=form.given)
    elif form.entries and "json_schema" not in keys:
        needed = ("name", "schema") if form.only("type") == "json_schema" else ("type",)
        for key in (key for key in needed if key not in keys):
            yield from form.repair(f"The format has no `{key}`", f"add its `{key}` beside the other keys")


def _is_class(sent: Sent) -> bool:
    return isinstance(sent.value, Node) and sent.value.kind == "ClassDef"
