from migrator.rule import Example, Hold, Rule, Steps

from .support.call import CALL, Call
from .support.history import never_stores

rule = Rule(
    "RM522",
    "unstored-chain",
    "`previous_response_id` names a response that was not stored",
    """
    After `store=False` the server has nothing to continue from. Whether to store is your choice, so `fix` leaves it.
    """,
    Example(
        """
        first = client.responses.create(model="gpt-5.5", input="Outline a talk.", store=False)
        client.responses.create(model="gpt-5.5", input="Halve it.", previous_response_id=first.id, store=False)
        """,
        mended="""
        first = client.responses.create(model="gpt-5.5", input="Outline a talk.", store=True)
        client.responses.create(model="gpt-5.5", input="Halve it.", previous_response_id=first.id, store=False)
        """,
    ),
)


@rule.on(CALL)
def chain(call: Call) -> Steps:
    unstored = [one for one in call.earlier if never_stores(one)]
    if unstored and (unstored == call.earlier or call in unstored):
        for entry in call.keywords("previous_response_id"):
            advice = "Pass `store=True` in the earlier call, or send its `output` as input."
            yield Hold(entry.holder, "The earlier response was made with `store=False`", advice)
