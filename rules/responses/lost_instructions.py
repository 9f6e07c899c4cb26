from migrator.rule import Example, Hold, Rule, Severity, Steps

from .support.call import CALL, Call

rule = Rule(
    "RM610",
    "lost-instructions",
    "`instructions` is not carried over by `previous_response_id`",
    """
    The earlier call's `instructions` applied to that call alone. Without them the model goes on with no system
    prompt, and nothing tells you.
    """,
    Example(
        """
        first = client.responses.create(model="gpt-5.5", instructions="Answer in French.", input="Hi")
        client.responses.create(model="gpt-5.5", input="And then?", previous_response_id=first.id)
        """,
        mended="""
        rules = "Answer in French."
        first = client.responses.create(model="gpt-5.5", instructions=rules, input="Hi")
        client.responses.create(model="gpt-5.5", instructions=rules, input="And then?", previous_response_id=first.id)
        """,
    ),
    Severity.WARNING,
)


@rule.on(CALL)
def chain(call: Call) -> Steps:
    if not any(earlier.request.may_set("instructions") for earlier in call.earlier) or not call.lacks("instructions"):
        return
    is_left_out = not call.request.entries.named("instructions")
    if is_left_out and not any(item.only("role") in ("system", "developer") for item in call.items):
        for entry in call.keywords("previous_response_id"):
            yield Hold(entry.holder, "The earlier call's `instructions` no longer apply", "Pass `instructions` again.")
