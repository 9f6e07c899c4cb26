from migrator.rule import ClaimedReads, Example, Rewrite, Rule, Steps, Trait
from migrator.rule.edit import Imported, Layer, Part, Splice, wrap
from migrator.rule.syntax import Node
from migrator.rule.trace import Box

rule = Rule(
    "RM127",
    "old-types",
    "The current SDK is typed, and the 0.x SDK was not",
    """
    A type checker takes a list of plain dicts in a variable for the wrong type, and did not see the old call at
    all. In a project that runs one, such an argument gets a `cast`, which does nothing at run time.
    """,
    Example(
        """
        import openai

        messages = [{"role": "user", "content": "Hi"}]
        openai.ChatCompletion.create(model="gpt-5.5", messages=messages)
        """,
        """
        messages = [{"role": "user", "content": "Hi"}]
        require_success(
            openai.responses.create(
                model="gpt-5.5", input=cast(ResponseInputParam, messages), store=False
            )
        )
        """,
        options="--upgrade-sdk",
        files={"mypy.ini": "[mypy]\n"},
    ),
)

_TYPES = "openai.types.responses"
_TOOLS: list[Part] = ["list[", Imported(_TYPES, "ToolParam"), "]"]
_WANTED: dict[str, list[Part]] = {
    "messages": [Imported(_TYPES, "ResponseInputParam")],
    "functions": _TOOLS,
    "tools": _TOOLS,
}


@rule.tidies
def casts(claimed: ClaimedReads) -> Steps:
    request = claimed.request
    if Trait.DICT_LIKE not in request.traits or not request.is_type_checked:
        return
    converted = {edit.anchor for edit in claimed.edits if isinstance(edit, Splice) and edit.layer is Layer.CONVERT}
    for argument in request.node.all("args"):
        value = argument["value"]
        wanted: list[Part] | None = [Imported("typing", "Any")] if argument.mark == "**" else _WANTED.get(argument.text)
        is_built = any(isinstance(found, Box) for found in request.tracer.origins(value))
        if wanted and is_built and value not in converted and not _is_written_out(value):
            yield Rewrite(argument, "", [wrap(value, [Imported("typing", "cast"), "(", *wanted, ", "], [")"])])


def _is_written_out(value: Node) -> bool:
    return value.kind == "List" and all(element.kind == "Dict" for element in value.children)
