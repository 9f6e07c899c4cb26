from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.edit import Layer, lifted, wrap

from .support.call import CALL, Call
from .support.inputs import edits_among
from .support.ownership import other_keyword_user

rule = Rule(
    "RM507",
    "nested-schema",
    "A JSON schema sent to Responses is nested",
    """
    `text["format"]` wants `name` and `schema` beside `type`, not under `json_schema`, and `text` wants the format
    under `format`.
    """,
    Example(
        """
        schema = {"type": "object", "properties": {"city": {"type": "string"}}}
        text = {"format": {"type": "json_schema", "json_schema": {"name": "place", "schema": schema}}}
        client.responses.create(model="gpt-5.5", input="Name a city.", text=text, store=False)
        """,
        """
        schema = {"type": "object", "properties": {"city": {"type": "string"}}}
        text = {"format": {"type": "json_schema", "name": "place", "schema": schema}}
        client.responses.create(model="gpt-5.5", input="Name a city.", text=text, store=False)
        """,
    ),
)


@rule.on(CALL)
def formats(call: Call) -> Steps:
    bare = [text for text in call.given("text") if text.only("type") and "format" not in text.known.keys]
    for text in bare:
        edits = [wrap(text.keyword.value, ['{"format": '], ["}"], layer=Layer.ENCLOSE)]
        is_alone = len(call.tracer.origins(text.keyword.value)) == 1 and "verbosity" not in text.known.keys
        obstacle = other_keyword_user(call.request, text.keyword)
        if text.is_sure:
            message, remedy = "`text` is given a bare format", "put it under `format`"
            yield Repair(text.keyword.holder, message, edits * is_alone, remedy, obstacle=obstacle)
    for form in (*call.formats, *bare):
        if form.only("type") == "json_schema" and "json_schema" in form.known.keys:
            steps = lifted(form, "json_schema", {"name", "schema"}, {"description", "strict"}, {})
            message = "The schema is nested under `json_schema`"
            yield from form.repair(message, "move its items up a level", *edits_among(steps))
