from migrator.rule import Example, Hold, Keyword, Option, Rewrite, Rule, Steps
from migrator.rule.edit import replace
from migrator.rule.project import DROPPABLE
from migrator.rule.spec import NO_OPS
from migrator.rule.syntax import NOT_CONSTANT
from migrator.rule.trace import shown_numbers

rule = Rule(
    "RM209",
    "no-equivalent",
    "A keyword that Responses lacks",
    """
    Responses has no `n`, `stop`, `seed`, penalties, `logit_bias`, `prediction`, audio output or search options,
    and we cannot vouch for what is in `extra_body`. A value that asks for nothing is removed: `n=1`, `stop=None`,
    a penalty of 0, and also `top_p=1`, which reasoning models refuse.

    A real value, or one known only at run time, holds the call. So does `top_p=0`, which Responses replaces with
    the model's default. `--drop seed,stop` is your consent to lose those that you name.

    No keyword is removed if its expression may do something else too, as a call that we cannot read may.
    """,
    Example(
        """
        reply = client.chat.completions.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}], n=1, seed=7
        )
        print(reply.choices[0].message.content)
        """,
        """
        reply = client.responses.create(
            model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False
        )
        print(reply.output_text)
        """,
        options="--drop seed",
    ),
)


@rule.setting(*NO_OPS)
def removed_or_held(keyword: Keyword) -> Steps:
    key = keyword.key
    real = [value for value in keyword.literals if value not in NO_OPS[key]]
    if all(value in NO_OPS[key] for value in keyword.request.literals(key)):
        yield keyword.removal(f"`{key}` asks for nothing here")
    elif key in keyword.request.settings.drop:
        yield keyword.removal(f"Responses has no `{key}`", "remove it, as --drop allows")
    elif not real:  # it overrides a real value, so it has to stay
        is_refused = key == "top_p" and keyword.value.constant == 1
        yield Rewrite(keyword.node, "", [replace(keyword.value, "None")] if is_refused else [])
    elif key != "top_p":
        yield _needs_chat(keyword, real)
    elif zeros := [shown for shown in shown_numbers(keyword.request.tracer, keyword.value) if shown.value == 0]:
        reason = f"Responses replaces `top_p=0`{zeros[0].source} with the model's default."
        yield Hold(
            keyword.node, reason, "Take `top_p` out, and set `temperature=0` in its place.", can_bridge=keyword.varies
        )


def _needs_chat(keyword: Keyword, real: list[object]) -> Hold:
    key = keyword.key
    option = Option(f"--drop {key}") if key in DROPPABLE else None
    way_forward = f"Pass {option} to lose it" if option else "Keep it, with `# migrate-ignore`"
    is_unknown = NOT_CONSTANT in real and not keyword.value.is_a("Dict", "List", "Tuple")
    # A parameter that some caller sets is not known to need Chat on every call.
    if is_unknown or len(real) < len(keyword.literals):
        reason = f"Responses has no `{key}`, and this one may be set at run time."
        return Hold(keyword.node, reason, f"{way_forward}, or pass --bridge.", can_bridge=True, option=option)
    is_optional = not keyword.request.always_sets(key)
    return Hold(keyword.node, f"Responses has no `{key}`.", f"{way_forward}.", can_bridge=is_optional, option=option)
