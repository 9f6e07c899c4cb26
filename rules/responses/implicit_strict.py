from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.syntax import NOT_CONSTANT

from .support.call import CALL, Call
from .support.guards import strings_in
from .support.inputs import Sent

rule = Rule(
    "RM612",
    "implicit-strict",
    "A tool with optional properties leaves `strict` out",
    """
    Without `strict`, Responses makes the schema strict where it can. The model must then give every optional
    argument, and makes up values for them. On Chat Completions, leaving it out meant off.
    """,
    Example(
        """
        properties = {"city": {"type": "string"}, "unit": {"type": "string"}}
        schema = {"type": "object", "properties": properties, "required": ["city"]}
        tools = [{"type": "function", "name": "weather", "parameters": schema}]
        client.responses.create(model="gpt-5.5", input="Is it warm in Oslo?", tools=tools, store=False)
        """,
        mended="""
        properties = {"city": {"type": "string"}, "unit": {"type": "string"}}
        schema = {"type": "object", "properties": properties, "required": ["city"]}
        tools = [{"type": "function", "name": "weather", "parameters": schema, "strict": False}]
        client.responses.create(model="gpt-5.5", input="Is it warm in Oslo?", tools=tools, store=False)
        """,
    ),
    Severity.WARNING,
)


@rule.on(CALL)
def tools(call: Call) -> Steps:
    for tool in (tool for tool in call.tools if tool.only("type") == "function"):
        for definition in tool.under("function") or [tool]:
            if definition.known.gaps or "strict" in definition.known.keys | tool.known.keys:
                continue
            optional = [name for schema in definition.under("parameters") for name in _optional(schema)]
            if optional and tool.is_sure:
                advice = 'Write `"strict": False`, or require every property and write `"strict": True`.'
                yield Hold(tool.node, f"Without `strict`, the optional `{optional[0]}` becomes required", advice)


def _optional(schema: Sent) -> list[str]:
    required = [name for entry in schema.known.named("required") for name in strings_in(schema.tracer, entry.value)]
    if schema.known.gaps or NOT_CONSTANT in required:
        return []
    return [entry.key for one in schema.under("properties") for entry in one.known.found if entry.key not in required]
