from migrator.rule import Example, Keyword, Request, Rewrite, Rule, Steps
from migrator.rule.edit import Edit, Removal, add_pair, builtin, replace, wrap

rule = Rule(
    "RM208",
    "store",
    "Responses stores replies by default",
    """
    Chat Completions stores a reply only if the call or the project's logging setting asks for it, while Responses
    keeps one for at least 30 days unless told not to. So `fix` writes `store=False` where the call did not set `store`,
    and sees to it that a value which may be None or absent at run time does not turn storage on. If you rely on the
    logging setting to see your calls in the dashboard, write `store=True`.
    """,
    Example(
        """
        def ask(question, store=None):
            client.chat.completions.create(
                model="gpt-5.5", messages=[{"role": "user", "content": question}], store=store
            )
        """,
        """
        def ask(question, store=None):
            require_success(
                client.responses.create(
                    model="gpt-5.5", input=[{"role": "user", "content": question}], store=bool(store)
                )
            )
        """,
    ),
)


@rule.rewrites_call
def off_unless_set(request: Request) -> Steps:
    entries = request.entries.named("store")
    if not entries:
        yield Rewrite(request.node, "", [add_pair(request.site.partial or request.node, "store", "False")])
    elif not request.always_sets("store"):
        splats = [argument["value"] for argument in request.node.all("args") if argument.mark == "**"]
        # One dict, since a key that two `**` give is an error.
        merged = [part for splat in splats for part in (", **", splat)]
        edits: list[Edit] = [
            wrap(splats[0], ['{"store": False, **'], [*merged[2:], "}"]),
            *(Removal(s.parent) for s in splats[1:]),
        ]
        yield Rewrite(request.node, "", edits)


@rule.setting("store")
def never_none(keyword: Keyword) -> Steps:
    if keyword.value.constant is None:
        edits = [replace(keyword.value, "False")]
        yield Rewrite(keyword.node, "`store=None` would turn storage on", edits, "pass False")
    elif not all(isinstance(value, bool) for value in keyword.literals):
        edits = [wrap(keyword.value, [builtin("bool"), "("], [")"])]
        yield Rewrite(keyword.node, "`store` may be None, which would turn storage on", edits, "make it a bool")
