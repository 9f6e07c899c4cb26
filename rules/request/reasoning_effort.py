from migrator.rule import Example, Keyword, Rewrite, Rule, Steps
from migrator.rule.edit import wrap

rule = Rule(
    "RM206",
    "reasoning-effort",
    "`reasoning_effort` moves into `reasoning`",
    "The values are the same. `fix` never adds an effort, since the default differs from model to model.",
    Example(
        """
        reply = client.chat.completions.create(
            model="gpt-5.5",
            messages=[{"role": "user", "content": "Is 391 prime?"}],
            reasoning_effort="high",
        )
        print(reply.choices[0].message.content)
        """,
        """
        reply = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Is 391 prime?"}],
            reasoning={"effort": "high"},
            store=False,
        )
        print(reply.output_text)
        """,
    ),
)


@rule.setting("reasoning_effort")
def effort(keyword: Keyword) -> Steps:
    if keyword.is_never_set:
        yield keyword.removal("`reasoning_effort` is never set")
    else:
        edits = [keyword.renamed("reasoning"), wrap(keyword.value, ['{"effort": '], ["}"])]
        yield Rewrite(keyword.node, "Chat's `reasoning_effort`", edits, "move it into `reasoning`")
