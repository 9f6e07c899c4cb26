from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart

from .support.call import CALL, Call

rule = Rule(
    "RM605",
    "unguarded-arguments",
    "Tool arguments are parsed though the reply can be cut off",
    """
    With `max_output_tokens`, a call item can end in the middle of its JSON. Nothing raises until the arguments are
    parsed.
    """,
    Example(
        """
        import json

        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        response = client.responses.create(
            model="gpt-5.5", input="Time?", tools=tools, max_output_tokens=50, store=False
        )
        for item in response.output:
            if item.type == "function_call":
                print(json.loads(item.arguments))
        """,
        mended="""
        import json

        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        response = client.responses.create(
            model="gpt-5.5", input="Time?", tools=tools, max_output_tokens=50, store=False
        )
        if response.status == "incomplete":
            raise RuntimeError("Cut off.")
        for item in response.output:
            if item.type == "function_call":
                print(json.loads(item.arguments))
        """,
    ),
    Severity.WARNING,
)


@rule.on(CALL)
def parsed(call: Call) -> Steps:
    if call.request.may_set("max_output_tokens") and not call.looks_at_status:
        for parser in call.parses(ResultPart.ARGUMENTS):
            advice = 'Test for `status == "incomplete"` first, or handle the parser\'s error.'
            yield Hold(parser, "`max_output_tokens` may cut these arguments off", advice)
