from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart

from .support.call import CALL, Call

rule = Rule(
    "RM603",
    "unchecked-tool",
    "A tool is forced, and its call is never looked for",
    """
    With `tool_choice="required"` or a named function the reply is a `function_call` item, and usually no text. Code
    that never looks at the output items does not run the tool, and prints nothing.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        response = client.responses.create(
            model="gpt-5.5", input="Time?", tools=tools, tool_choice="required", store=False
        )
        print(response.output_text)
        """,
        mended="""
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        response = client.responses.create(
            model="gpt-5.5", input="Time?", tools=tools, tool_choice="required", store=False
        )
        print([item.name for item in response.output if item.type == "function_call"])
        """,
    ),
    Severity.WARNING,
)


@rule.on(CALL)
def forced(call: Call) -> Steps:
    is_read = bool(call.reads(ResultPart.RESPONSE, "output_text", "output", "id")) and not call.uses(ResultPart.EVENT)
    if call.forces_a_tool and is_read and not call.looks_at_items and not call.escapes(ResultPart.RESPONSE):
        for entry in call.keywords("tool_choice"):
            yield Hold(
                entry.holder, rule.summary, "Take the `function_call` items of `output`, and see that there is one."
            )
