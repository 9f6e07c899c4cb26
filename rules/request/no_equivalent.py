from migrator.adapters.runtime.mapping import NO_OPS
from migrator.edit.build import replace
from migrator.index.tree import NOT_CONSTANT, Node
from migrator.rule import Example, Hold, Rewrite, Rule, Setting, Steps
from migrator.settings import DROPPABLE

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
    """,
    Example(
        """
        client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}], n=1, seed=7)
        """,
        """
        client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        """,
        options="--drop seed",
    ),
)


@rule.setting(*NO_OPS)
def keyword(setting: Setting) -> Steps:
    key = setting.key
    real = [value for value in setting.literals if value not in NO_OPS[key]]
    if all(value in NO_OPS[key] for value in setting.request.literals(key)):
        yield Rewrite(setting.node, f"`{key}` asks for nothing here", [setting.removed()], "remove it")
    elif key in setting.request.settings.drop and any(map(_has_effect, setting.value.walk())):
        reason = f"Dropping `{key}` would also drop what its expression does."
        yield Hold(setting.node, reason, "Work the value out in a statement of its own.")
    elif key in setting.request.settings.drop:
        yield Rewrite(setting.node, f"Responses has no `{key}`", [setting.removed()], "remove it, as --drop allows")
    elif not real:  # it overrides a real value, so it has to stay
        is_refused = key == "top_p" and setting.value.constant == 1
        yield Rewrite(setting.node, "", [replace(setting.value, "None")] * is_refused)
    elif key != "top_p":
        way_forward = f"Pass --drop {key} to lose it." if key in DROPPABLE else "Keep it, with `# migrate-ignore`."
        # A parameter that some caller sets is not known to need Chat on every call.
        if len(real) < len(setting.literals) or (NOT_CONSTANT in real and not _is_built_here(setting)):
            reason = f"Responses has no `{key}`, and this one may be set at run time."
            yield Hold(setting.node, reason, f"{way_forward[:-1]}, or pass --bridge.", can_bridge=True)
        else:
            yield Hold(
                setting.node, f"Responses has no `{key}`.", way_forward, can_bridge=not setting.request.always_sets(key)
            )
    elif 0 in real:
        yield Hold(
            setting.node,
            "Responses replaces `top_p=0` with the model's default.",
            "Use `temperature=0`.",
            setting.varies,
        )


def _has_effect(node: Node) -> bool:
    takes_next = node.kind == "Call" and node["func"].text in ("next", "pop", "popleft")
    return takes_next or node.kind in ("NamedExpr", "Await", "Yield")


def _is_built_here(setting: Setting) -> bool:
    return setting.value.kind in ("Dict", "List", "Tuple")
