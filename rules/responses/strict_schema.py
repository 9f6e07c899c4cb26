from collections.abc import Iterator

from migrator.rule import Example, Rule, Steps
from migrator.rule.edit import add_pair
from migrator.rule.syntax import NOT_CONSTANT, Node, is_generated
from migrator.rule.trace import How, Outside, lineage, outside_bases

from .support.call import CALL, Call
from .support.guards import strings_in
from .support.inputs import Sent

rule = Rule(
    "RM550",
    "strict-schema",
    "A strict schema has optional or open properties",
    """
    With `"strict": True` the server wants an object at the top, and in each object `"additionalProperties": False`
    and every property in `required`. A value that may be missing gets `"null"` as a second type. `fix` closes an
    object that says nothing of other properties.

    pydantic's own schema is open unless the model forbids extra fields, and leaves out of `required` each field with
    a default. `responses.parse` and `openai.pydantic_function_tool` make a strict schema from the model.
    """,
    Example(
        """
        schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
        form = {"type": "json_schema", "name": "place", "strict": True, "schema": schema}
        client.responses.create(model="gpt-5.5", input="Name a city.", text={"format": form}, store=False)
        """,
        """
        schema = {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
            "additionalProperties": False,
        }
        form = {"type": "json_schema", "name": "place", "strict": True, "schema": schema}
        client.responses.create(model="gpt-5.5", input="Name a city.", text={"format": form}, store=False)
        """,
    ),
)

_HAND_THE_MODEL_OVER = (
    "give the model to `responses.parse` as `text_format`, or as `openai.pydantic_function_tool(...)`"
)


@rule.on(CALL)
def schemas(call: Call) -> Steps:
    for owner in (*call.tools, *call.formats):
        if owner.only("strict") is not True or owner.known.gaps or not call.has_openais_api:
            continue
        for schema in (*owner.under("parameters"), *owner.under("schema")):
            if isinstance(kind := schema.only("type"), str) and kind != "object":
                yield from schema.repair("A strict schema must be an object", "wrap it in an object with one property")
            for inner in _schemas_in(schema):
                yield from _object(inner) if inner.seen else _from_pydantic(inner)


def _schemas_in(root: Sent) -> Iterator[Sent]:
    """A schema and those inside it, as far as nothing that we cannot read may change them."""
    found = [root]
    for schema in found:
        if schema.known.gaps:
            continue
        yield schema
        tables = (table for key in ("properties", "$defs", "definitions") for table in schema.under(key))
        inner = [one for table in tables for key in sorted(table.known.keys) for one in table.under(key)]
        inner += [*schema.under("items"), *schema.under("anyOf", each=True)]
        found += [one for one in inner if all(one.value != other.value for other in found)]


def _object(schema: Sent) -> Steps:
    if schema.only("type") != "object" and "properties" not in schema.known.keys:
        return
    others = schema.known.named("additionalProperties")
    if not others:
        is_described = schema.items is not None and "properties" in schema.items
        edits = [add_pair(schema.node, "additionalProperties", "False")] if is_described else []
        remedy = 'list its `properties`, and add `"additionalProperties": False`'
        yield from schema.repair("A strict schema has an open object", remedy, edits)
    elif schema.only("additionalProperties") is True:
        remedy = 'make it `False`, or write `"strict": False`'
        yield from schema.repair("A strict schema has an open object", remedy, at=others[0].holder)
    required = [name for entry in schema.known.named("required") for name in strings_in(schema.tracer, entry.value)]
    optional = [one for table in schema.under("properties") for one in table.known.found if one.key not in required]
    if optional and NOT_CONSTANT not in required:
        remedy = 'list it in `required`, with `"null"` as a second type if it may be missing'
        message = f"A strict schema has the optional property `{optional[0].key}`"
        yield from schema.repair(message, remedy, at=optional[0].holder)


def _from_pydantic(schema: Sent) -> Steps:
    node, tracer = schema.node, schema.tracer
    if not node.calls("model_json_schema", "schema") or node["func"].kind != "Attribute" or node.all("args"):
        return
    handled = (use for use in tracer.uses(node) if use.how is not How.MOVED and not use.within)
    if any(not is_generated(use.node) for use in handled):  # code may make it strict on the way
        return
    for model in tracer.origin_nodes(node["func"]["value"], "ClassDef"):
        if outside_bases(tracer, model) not in ([Outside("pydantic.BaseModel")], [Outside("pydantic.main.BaseModel")]):
            continue
        if flaw := _flaw(lineage(tracer, model)):
            yield from schema.repair(f"The schema of `{model.text}` is not strict: {flaw}", _HAND_THE_MODEL_OVER)


def _flaw(classes: list[Node]) -> str:
    members = [member for cls in classes for member in (*cls.all("body"), *cls.all("keywords"))]
    if any(member.mentions("json_schema_extra", "schema_extra") or "json_schema" in member.text for member in members):
        return ""
    settings = [one for one in members if one.text in ("Config", "extra") or one.mentions("model_config")]
    if not settings:
        return "it allows extra fields"
    fields = (member for member in members if member.kind == "Assign" and member.get("annotation"))
    optional = [field["target"].text for field in fields if field not in settings and _has_a_default(field)]
    return f"`{optional[0]}` has a default" if optional else ""


def _has_a_default(field: Node) -> bool:
    value = field.get("value")
    if value is None or field["target"].text.startswith("_") or field["annotation"].mentions("ClassVar"):
        return False
    if value.calls("Field"):
        given = [*value.positional[:1], value.keyword("default"), value.keyword("default_factory")]
        return any(one and one.kind != "Ellipsis" for one in given)
    return value.kind not in ("Call", "Ellipsis")
