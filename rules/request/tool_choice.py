from migrator.rule import Built, Example, Keep, Keyword, Reshape, Rewrite, Rule, Shape, Steps
from migrator.rule.calls import is_absent
from migrator.rule.edit import add_first_pair, lifted
from migrator.rule.trace import constant

rule = Rule(
    "RM213",
    "tool-choice",
    "A named tool choice is nested",
    """
    `"auto"`, `"none"` and `"required"` stay. A named tool loses its inner dict, and the old `function_call`
    becomes `tool_choice`. `allowed_tools`, and a choice that we cannot trace, go through the generated
    `to_tool_choice`.
    """,
    Example(
        """
        reply = client.chat.completions.create(
            model="gpt-5.5",
            messages=[{"role": "user", "content": "Time?"}],
            tools=[{"type": "function", "function": {"name": "clock"}}],
            tool_choice={"type": "function", "function": {"name": "clock"}},
        )
        print(reply.choices[0].message.content)
        """,
        """
        reply = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Time?"}],
            tools=[{"type": "function", "name": "clock", "parameters": None, "strict": False}],
            tool_choice={"type": "function", "name": "clock"},
            store=False,
        )
        print(get_content(reply))
        """,
    ),
)


@rule.setting("tool_choice", "function_call")
def choice(keyword: Keyword) -> Steps:
    if keyword.is_never_set:
        yield keyword.removal(f"`{keyword.key}` asks for nothing here")
        return
    if keyword.key == "function_call":
        yield Rewrite(keyword.node, "Chat's `function_call`", [keyword.renamed("tool_choice")], "make it `tool_choice`")
    yield Reshape(keyword.entry, Shape.TOOL_CHOICE, "to_tool_choice")


@rule.builds(Shape.TOOL_CHOICE)
def named(built: Built) -> Steps:
    kinds = built.constants("type")
    if is_absent(built.value) or constant(built.value) in ("auto", "none", "required"):
        yield Keep()
    elif kinds in ({"function"}, {"custom"}):
        yield from lifted(built, kinds.pop(), {"name"}, set(), {})
    elif built.items and built.items.keys() == {"name"}:
        edits = [add_first_pair(built.node, "type", '"function"')]
        yield Rewrite(built.node, "Chat's named `function_call`", edits, "give it a type")
