from migrator.calls.caps import tiny_caps
from migrator.rule import Example, Hold, Keyword, Rewrite, Rule, Steps
from migrator.spec.mapping import MIN_OUTPUT_TOKENS, RENAMED
from migrator.syntax.guards import is_known_set

rule = Rule(
    "RM205",
    "token-cap",
    "The token cap is `max_output_tokens` in Responses",
    """
    Both `max_tokens` and `max_completion_tokens` are renamed. Responses refuses a cap under 16, so one that may
    be lower holds the call, whether the code, a default or one of the project's settings files shows it.
    """,
    Example(
        """
        reply = client.chat.completions.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}], max_tokens=200
        )
        print(reply.choices[0].message.content)
        """,
        """
        reply = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Hi"}],
            max_output_tokens=200,
            store=False,
        )
        print(reply.output_text)
        """,
    ),
)

_CAPS = ("max_tokens", "max_completion_tokens")


@rule.setting(*_CAPS)
def cap(keyword: Keyword) -> Steps:
    for tiny in tiny_caps(keyword.request.tracer, keyword.value):
        reason = f"The cap may be {tiny.value:g}{tiny.source}, and Responses refuses any under {MIN_OUTPUT_TOKENS}."
        if tiny.value >= 1 or not is_known_set(keyword.value):
            yield Hold(keyword.node, reason, f"Raise it to {MIN_OUTPUT_TOKENS}.", can_bridge=keyword.varies)
    entry, name = keyword.entry, RENAMED[keyword.key]
    rivals = [other for other in keyword.request.entries.named(*_CAPS) if other.key != entry.key]
    if rivals and keyword.is_never_set:
        yield keyword.removal(f"`{entry.key}` is never set")
    elif any(entry.may_meet(other) for other in rivals) and keyword.request.may_set(rivals[0].key):
        yield Hold(keyword.node, "Both token caps may be set, and Responses has one.", "Set only one.", can_bridge=True)
    else:
        yield Rewrite(keyword.node, f"Chat's `{entry.key}`", [keyword.renamed(name)], f"rename it to `{name}`")
