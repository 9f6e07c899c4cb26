from migrator.rule import ClaimedReads, Example, Hold, Rule, Shape, Steps
from migrator.rule.calls import first_change

rule = Rule(
    "RM313",
    "changed-result",
    "The code changes the reply and reads it again",
    """
    A Response's text cannot be assigned to. Where code takes the message or the usage out once and changes it, it
    gets a rebuilt Chat object to change. Where it goes back to the result for it, each read would rebuild the
    object and lose the change, so the call is held. `--bridge` moves it.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        completion.choices[0].message.content = "[removed]"
        print(completion.choices[0].message.content)
        """,
    ),
)


@rule.tidies
def is_taken_out_once(claimed: ClaimedReads) -> Steps:
    for field, shape in (("message", Shape.REPLY), ("usage", Shape.USAGE)):
        taken = [read.node for read in claimed.reads if read.name == field]
        changes = (first_change(claimed.request.tracer, node, shape) for node in taken if len(taken) > 1)
        for change in filter(None, changes):
            reason = f"This changes the {field}, which is also read from the result elsewhere."
            yield Hold(change, reason, f"Give the {field} a name and use only that, or pass --bridge.", can_bridge=True)
