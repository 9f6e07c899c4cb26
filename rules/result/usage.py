from migrator.rule import Example, Follow, Hold, Read, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.edit import pass_through
from migrator.rule.spec import USAGE_NAMES, Floor

from ..streams.support.chat_shape import includes_usage

rule = Rule(
    "RM305",
    "usage",
    "Token counts have other names",
    """
    `prompt_tokens` and `completion_tokens` are `input_tokens` and `output_tokens`, and their details likewise.
    Your own keys and variables keep their names. Where code dumps the usage or hands it on, the generated
    `to_chat_usage` builds a real `CompletionUsage`.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print({"prompt_tokens": completion.usage.prompt_tokens})
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        print({"prompt_tokens": completion.usage.input_tokens})
        """,
    ),
)


@rule.reads(Shape.COMPLETION, "usage")
def usage(read: Read) -> Steps:
    if read.request.method == "stream" and not includes_usage(read.request):
        reason = "Chat's stream helper gave no usage unless asked, and Responses always does."
        yield Hold(read.node, reason, 'Pass `stream_options={"include_usage": True}`.')
        return
    yield Rewrite(read.node, "", read.renamed("usage"))
    if read.stays_chat:
        yield Rewrite(read.node, "The usage is used whole", [pass_through("to_chat_usage", read.node)], "rebuild it")
    else:
        yield Follow(read.node, Shape.USAGE, can_convert=Trait.DICT_LIKE not in read.traits)


@rule.reads(Shape.USAGE, *USAGE_NAMES)
def count(read: Read) -> Steps:
    yield _renamed(read, "read")
    if read.name.endswith("_details"):
        yield Follow(read.node, Shape.USAGE_DETAILS)


@rule.uses(Shape.USAGE)
def has_count(read: Read) -> Steps:
    if read.field and read.field.spelling == "hasattr" and read.name in USAGE_NAMES:
        yield _renamed(read, "ask for")


def _renamed(read: Read, verb: str) -> Rewrite:
    name = USAGE_NAMES[read.name]
    message = f"Chat's `{read.name}`" if name != read.name else ""
    floor = Floor.NESTED_MODELS if name == "input_tokens_details" else ""
    return Rewrite(read.node, message, read.renamed(name), f"{verb} `{name}`", floor)


@rule.reads(Shape.USAGE_DETAILS, "cached_tokens", "cache_write_tokens", "reasoning_tokens")
def detail(read: Read) -> Steps:
    yield Rewrite(read.node, "", read.renamed(read.name))
