from migrator.rule import Example, Follow, Keyword, Read, Rewrite, Rule, Shape, Steps
from migrator.rule.edit import call, replace, settle, wrap
from migrator.rule.spec import LOGPROBS_INCLUDE, Floor
from migrator.rule.syntax import is_condition

rule = Rule(
    "RM210",
    "logprobs",
    "Token probabilities are asked for through `include`",
    """
    They come back on the text parts, with the same fields as before, and the generated `get_logprobs` gathers
    them. Responses gives none for a refusal.
    """,
    Example(
        """
        completion = client.chat.completions.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Yes or no?"}], logprobs=True
        )
        print(completion.choices[0].logprobs.content[0].logprob)
        """,
        """
        completion = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Yes or no?"}],
            include=["message.output_text.logprobs"],
            store=False,
        )
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        print(get_logprobs(completion)[0].logprob)
        """,
    ),
)


@rule.setting("logprobs")
def ask(keyword: Keyword) -> Steps:
    included = f'["{LOGPROBS_INCLUDE}"]'
    if not keyword.request.may_set("logprobs"):
        yield keyword.removal("`logprobs` asks for nothing here")
        return
    opening, closing = ("(", ")") if keyword.value.kind == "IfExp" else ("", "")
    value = wrap(keyword.value, [f"{included} if {opening}"], [f"{closing} else []"])
    if keyword.value.constant in (True, False, None):
        value = replace(keyword.value, included if keyword.value.constant else "[]")
    edits = [keyword.renamed("include"), value]
    yield Rewrite(keyword.node, "Chat's `logprobs`", edits, "ask through `include`", Floor.LOGPROBS)


@rule.reads(Shape.CHOICE, "logprobs")
def holder(read: Read) -> Steps:
    # Where they were not asked for, Chat gives None, and code may test for that.
    if not read.request.always_sets("logprobs") or not all(v is True for v in read.request.literals("logprobs")):
        return
    if is_condition(read.node) and read.base.kind != "Call" and (edits := settle(read.node, True)):
        yield Rewrite(read.node, "They are always there", edits, "take out the test")
    else:
        yield Rewrite(read.node, "", [read.becomes(read.base)])
        yield Follow(read.node, Shape.LOGPROBS, same_as=read.base)


@rule.reads(Shape.LOGPROBS, "content")
def tokens(read: Read) -> Steps:
    edit = read.becomes(*call("get_logprobs", read.base))
    yield Rewrite(read.node, "Chat's `logprobs`", [edit], "gather them from the text parts")
