from migrator.rule import Built, Example, Keyword, Opaque, Reshape, Rewrite, Rule, Shape, Steps
from migrator.rule.edit import Imported, lifted, rename, replace
from migrator.rule.spec import Floor
from migrator.rule.syntax import Node

rule = Rule(
    "RM211",
    "tools",
    "A tool definition is nested",
    """
    Responses wants a tool's name and schema at the top level. It also makes a schema strict when `strict` is left
    out, which turns optional arguments into required ones, so `fix` writes `"strict": False` unless it was set.

    Definitions that other code reads, or that we cannot trace, stay as they are, and the generated `to_tools`
    converts them at the call.
    """,
    Example(
        """
        clock = {"type": "function", "function": {"name": "clock", "parameters": {"type": "object"}}}
        reply = client.chat.completions.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Time?"}], tools=[clock]
        )
        print(reply.choices[0].message.content)
        """,
        """
        clock = {"type": "function", "name": "clock", "parameters": {"type": "object"}, "strict": False}
        reply = client.responses.create(
            model="gpt-5.5", input=[{"role": "user", "content": "Time?"}], tools=[clock], store=False
        )
        print(get_content(reply))
        """,
    ),
)

FUNCTION_KEYS = {"name"}, {"description", "parameters", "strict"}
FUNCTION_DEFAULTS = {"parameters": "None", "strict": "False"}  # the SDK's type requires `parameters`
_PYDANTIC_TOOL = "openai.pydantic_function_tool"


@rule.setting("tools")
def tools(keyword: Keyword) -> Steps:
    if keyword.is_never_set:
        yield keyword.removal("`tools` asks for nothing here")
    else:
        options = ("parses=True",) if keyword.request.parses else ()
        yield Reshape(keyword.entry, Shape.TOOL, "to_tools", options, each=True)


@rule.builds(Shape.TOOL)
def tool(built: Built) -> Steps:
    kinds = built.constants("type")
    if kinds == {"function"}:
        yield from lifted(built, "function", *FUNCTION_KEYS, FUNCTION_DEFAULTS)
    elif kinds == {"custom"}:
        yield Rewrite(built.node, "", [], floor=Floor.CUSTOM_TOOLS)
        inner = (built.items or {}).get("custom")
        if "grammar" in built.node.strings or not (inner and built.items_in(inner.value)):
            yield Opaque(built.node, "its format may be nested too")
        else:
            yield from lifted(built, "custom", {"name"}, {"description", "format"}, {})
    elif built.node.kind == "Call" and built.tracer.outside_names(built.node["func"]) == [_PYDANTIC_TOOL]:
        yield from _pydantic_tool(built, built.node["func"])


def _pydantic_tool(built: Built, function: Node) -> Steps:
    name, message = "pydantic_responses_function_tool", "`pydantic_function_tool` gives Chat's nested tool"
    if built.request.allows_sdk(Floor.PYDANTIC_TOOL) or not built.request.settings.adapters:
        edit = rename(function, name) if function.kind == "Attribute" else replace(function, Imported("openai", name))
        yield Rewrite(built.node, message, [edit], f"use `{name}`", Floor.PYDANTIC_TOOL)
    else:
        yield Opaque(built.node, f"the SDK has `{name}` only from {Floor.PYDANTIC_TOOL}")
