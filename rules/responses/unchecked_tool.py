from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import passed_to

from .support.call import CALL, Call

rule = Rule(
    "RM603",
    "unchecked-tool",
    "The code never looks for a forced call, or at which tool was called",
    """
    With `tool_choice="required"` or a named function the reply is a `function_call` item, and usually no text. Code
    that never looks at the output items does not run the tool, and prints nothing.

    With several tools on offer, `"required"` does not say which. Code that never reads the call's `name` gives the
    arguments of one tool to another.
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
            advice = "Take the `function_call` items of `output`, and see that there is one."
            yield Hold(entry.holder, "A tool is forced, and its call is never looked for", advice)


@rule.on(CALL)
def unnamed(call: Call) -> Steps:
    reads = call.reads(ResultPart.ITEM, "arguments", "parsed_arguments")
    if not reads or call.reads(ResultPart.ITEM, "name") or call.escapes(ResultPart.RESPONSE, ResultPart.EVENT):
        return
    is_open = all(choice in ("required", "auto") for choice in call.request.literals("tool_choice"))
    lists = [given.value for given in call.given("tools")]
    are_several = len(lists) == 1 and len({tool.value for tool in call.tools if tool.only("type") == "function"}) > 1
    is_told_apart = any(passed_to(use.node, "isinstance") for _, read in reads for use in call.tracer.uses(read.node))
    is_lost = any(
        use.escapes for use, source in call.outputs.results[call.request].places if source.shape is ResultPart.ITEM
    )
    if is_open and are_several and not is_told_apart and not is_lost and not call.tracer.in_tests(call.node):
        yield Hold(reads[0][1].node, "These may be the arguments of another tool", "Test the call's `name` first.")
