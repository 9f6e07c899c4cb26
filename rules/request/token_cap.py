from migrator.rule import Example, Hold, Keyword, Option, Request, Rewrite, Rule, Steps
from migrator.rule.calls import observers, tiny_caps
from migrator.rule.edit import Edit, Part, builtin, inner, operand, replace
from migrator.rule.spec import CAPS, MIN_OUTPUT_TOKENS, RENAMED
from migrator.rule.syntax import Node, is_known_set, is_target
from migrator.rule.trace import Value, constant, may_have_effect

rule = Rule(
    "RM205",
    "token-cap",
    "The token cap is `max_output_tokens` in Responses",
    """
    Both `max_tokens` and `max_completion_tokens` are renamed. Where the code picks between the two names at run time,
    or other code sees the dict, the generated `rekeyed` does that at the call. Responses refuses a cap under 16, so one
    that may be lower holds the call, whether the code, a default or one of the project's settings files shows it.

    `--raise-caps` is consent to lift such a cap to 16, so a reply that it cut short may get longer.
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


def _too_low(keyword: Keyword) -> Steps:
    found = tiny_caps(keyword.request.tracer, keyword.value)
    caps = [tiny for tiny in found if tiny.value >= 1 or not is_known_set(keyword.value)]
    # Chat refuses 0 and -1 too. They may stand for "no cap", and 16 would cut every reply short.
    edit = _raised(keyword) if caps and all(tiny.value >= 1 for tiny in caps) else None
    if edit and keyword.request.settings.raise_caps:
        yield Rewrite(keyword.value, f"Responses refuses a cap under {MIN_OUTPUT_TOKENS}", [edit], "raise it")
        return
    way_forward = f"Raise it to {MIN_OUTPUT_TOKENS}{', or pass --raise-caps' if edit else ''}."
    for tiny in caps:
        reason = f"The cap may be {tiny.value:g}{tiny.source}, and Responses refuses any under {MIN_OUTPUT_TOKENS}."
        yield Hold(
            keyword.node, reason, way_forward, can_bridge=keyword.varies, option=Option.RAISE_CAPS if edit else None
        )


def _raised(keyword: Keyword) -> Edit | None:
    """A variable keeps its value, since other code may read it. None and the SDK's `omit` are false, and stay."""
    value, tracer = keyword.value, keyword.request.tracer
    if value.kind == "Integer":
        return replace(value, str(MIN_OUTPUT_TOKENS))
    if is_target(value) or value.kind == "AugAssign":
        return None
    lifted: list[Part] = [builtin("max"), "(", inner(value), f", {MIN_OUTPUT_TOKENS})"]
    if is_known_set(value) or all(_is_number(origin) for origin in tracer.origins(value)):
        return replace(value, *lifted)
    return None if may_have_effect(tracer, value) else replace(value, *operand(value), " and ", *lifted)


def _is_number(value: Value) -> bool:
    is_computed = isinstance(value, Node) and (
        value.kind == "BinaryOperation" or value.calls("int", "len", "min", "max")
    )
    return is_computed or isinstance(constant(value), int)


@rule.setting(*CAPS)
def cap(keyword: Keyword) -> Steps:
    yield from _too_low(keyword)
    entry, name = keyword.entry, RENAMED[keyword.key]
    rivals = [other for other in keyword.request.entries.named(*CAPS) if other.key != entry.key]
    if rivals and keyword.is_never_set:
        yield keyword.removal(f"`{entry.key}` is never set")
    elif any(entry.may_meet(other) for other in rivals) and keyword.request.may_set(rivals[0].key):
        yield Hold(keyword.node, "Both token caps may be set, and Responses has one.", "Set only one.", can_bridge=True)
    else:
        yield Rewrite(keyword.node, f"Chat's `{entry.key}`", [keyword.renamed(name)], f"rename it to `{name}`")


@rule.bridges_call
def raised_for_the_bridge(request: Request) -> Steps:
    """The bridge would send every request with such a cap to Chat."""
    if not request.settings.raise_caps:
        return
    for keyword in (Keyword(request, entry) for entry in request.entries.named(*CAPS)):
        box = keyword.entry.box
        for raised in (step for step in _too_low(keyword) if isinstance(step, Rewrite)):
            if box is None or all(one is request for one in observers(request.requests, box.node, key=keyword.key)):
                yield raised
            elif not keyword.varies:
                reason = f"This cap is under {MIN_OUTPUT_TOKENS}, and other code sees the dict that holds it."
                yield Hold(keyword.node, reason, f"Raise it to {MIN_OUTPUT_TOKENS}.")
