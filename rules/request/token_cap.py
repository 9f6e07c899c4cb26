from migrator.adapters.runtime.mapping import MIN_OUTPUT_TOKENS, RENAMED
from migrator.rule import Example, Hold, Rewrite, Rule, Setting, Steps

rule = Rule(
    "RM205",
    "token-cap",
    "The token cap is `max_output_tokens` in Responses",
    """
    Both `max_tokens` and `max_completion_tokens` are renamed. Responses refuses a cap under 16, so one that may
    be lower holds the call.
    """,
    Example(
        """
        client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}], max_tokens=200)
        """,
        """
        client.responses.create(
            model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], max_output_tokens=200, store=False
        )
        """,
    ),
)

_CAPS = ("max_tokens", "max_completion_tokens")


@rule.setting(*_CAPS)
def cap(setting: Setting) -> Steps:
    for value in setting.literals:
        if isinstance(value, int) and value < MIN_OUTPUT_TOKENS:
            reason = f"The cap may be {value}, and Responses refuses any under {MIN_OUTPUT_TOKENS}."
            yield Hold(setting.node, reason, f"Raise it to {MIN_OUTPUT_TOKENS}.", can_bridge=setting.varies)
    entry, name = setting.entry, RENAMED[setting.key]
    rivals = [other for other in setting.request.entries.named(*_CAPS) if other.key != entry.key]
    if rivals and setting.literals == [None]:
        yield Rewrite(setting.node, f"`{entry.key}` is never set", [setting.removed()], "remove it")
    elif any(entry.may_meet(other) for other in rivals) and setting.request.may_set(rivals[0].key):
        yield Hold(setting.node, "Both token caps may be set, and Responses has one.", "Set only one.", True)
    else:
        yield Rewrite(setting.node, f"Chat's `{entry.key}`", [setting.renamed(name)], f"rename it to `{name}`")
