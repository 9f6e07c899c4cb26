from migrator.edit.build import call
from migrator.rule import Example, Read, Rewrite, Rule, Shape, Steps

from .._spelling import legacy

rule = Rule(
    "RM304",
    "finish-reason",
    "A Response has no `finish_reason`",
    """
    `status == "completed"` is not the same test as `finish_reason == "stop"`: it is also true when the model
    calls a tool. The generated `get_finish_reason` works out Chat's value from the status, its details and the
    output items.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.choices[0].finish_reason == "length")
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(get_finish_reason(completion) == "length")
        """,
    ),
)


@rule.reads(Shape.CHOICE, "finish_reason")
def finish_reason(read: Read) -> Steps:
    edit = read.becomes(*call("get_finish_reason", read.base, *legacy(read.traits)))
    yield Rewrite(read.node, "Chat's `finish_reason`", [edit], "work it out from the status and the output")
