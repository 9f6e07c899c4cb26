from migrator.rule import ClaimedReads, Example, Follow, Keep, Read, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import first_change
from migrator.rule.edit import as_chat_message, as_constant, call, named_once

rule = Rule(
    "RM302",
    "reply",
    "A Response has no single `message`",
    """
    Text, refusals and citations are spread over its output items, so each is read from the Response itself.
    Where code needs the message whole, as to print, dump or hand it on, the generated `to_chat_message` builds
    a real `ChatCompletionMessage`.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.choices[0].message.refusal)
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        print(get_refusal(completion))
        """,
    ),
)


@rule.reads(Shape.CHOICE, "message")
def message(read: Read) -> Steps:
    if read.stays_chat or (Trait.DICT_LIKE not in read.traits and first_change(read.tracer, read.node, Shape.REPLY)):
        yield Rewrite(read.node, "A Response has no `message`", [read.becomes(*as_chat_message(read))], "rebuild it")
    else:
        yield Rewrite(read.node, "", [read.becomes(read.base)])
        # The 0.x SDK's message was also a dict, which a rebuilt one is not.
        yield Follow(read.node, Shape.REPLY, same_as=read.base, can_convert=Trait.DICT_LIKE not in read.traits)


@rule.reads(Shape.CHOICE, "index")
@rule.reads(Shape.REPLY, "role")
def constant(read: Read) -> Steps:
    yield from as_constant(read, '"assistant"' if read.name == "role" else "0")


@rule.reads(Shape.REPLY, "refusal")
def refusal(read: Read) -> Steps:
    yield Keep()  # `name_the_refusal` writes the edit, once it knows every read


@rule.tidies
def name_the_refusal(claimed: ClaimedReads) -> Steps:
    for read, source, naming in named_once(claimed, "refusal", lambda read: call("get_refusal", read.base)):
        yield Rewrite(read.node, "Chat's `refusal`", [read.becomes(*source), *naming], "look for a refusal part")


@rule.reads(Shape.REPLY, "annotations")
def annotations(read: Read) -> Steps:
    edit = read.becomes(*call("get_citations", read.base))
    yield Rewrite(read.node, "Chat's `annotations`", [edit], "gather them from the text parts")
    yield Follow(read.node, Shape.CITATION, each=True)


@rule.reads(Shape.CITATION, "url_citation")
def citation(read: Read) -> Steps:
    yield Rewrite(read.node, "", [read.becomes(read.base)])
    yield Follow(read.node, Shape.CITATION, same_as=read.base)


@rule.reads(Shape.CITATION, "type", "url", "title", "start_index", "end_index")
def citation_field(read: Read) -> Steps:
    yield Keep()
