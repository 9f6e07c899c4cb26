from migrator.adapters.runtime.mapping import USAGE_NAMES
from migrator.edit.build import call, pass_through
from migrator.edit.model import Adapter, Edit, Splice, parts_of
from migrator.index.contexts import field_read, is_known_set, is_tested
from migrator.rule import Example, Follow, Read, Rewrite, Rule, Shape, Steps, Trait, Walked
from migrator.trace.values import Box, Value, node_of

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
        print({"prompt_tokens": completion.usage.input_tokens})
        """,
    ),
)


@rule.reads(Shape.COMPLETION, "usage")
def usage(read: Read) -> Steps:
    yield Rewrite(read.node, "", read.renamed("usage"))
    if read.stays_chat:
        yield Rewrite(read.node, "The usage is used whole", [pass_through("to_chat_usage", read.node)], "rebuild it")
    else:
        yield Follow(read.node, Shape.USAGE, can_convert=Trait.DICT_LIKE not in read.traits)


@rule.reads(Shape.USAGE, *USAGE_NAMES)
def count(read: Read) -> Steps:
    name = USAGE_NAMES[read.name]
    yield Rewrite(read.node, f"Chat's `{read.name}`" * (name != read.name), read.renamed(name), f"read `{name}`")
    if name.endswith("_details"):
        yield Follow(read.node, Shape.USAGE_DETAILS)


@rule.uses(Shape.USAGE)
def has_count(read: Read) -> Steps:
    if read.field and read.field.spelling == "hasattr" and read.name in USAGE_NAMES:
        name = USAGE_NAMES[read.name]
        yield Rewrite(read.node, f"Chat's `{read.name}`" * (name != read.name), read.renamed(name), f"ask for `{name}`")


@rule.reads(Shape.USAGE_DETAILS, "cached_tokens", "cache_write_tokens", "reasoning_tokens")
def detail(read: Read) -> Steps:
    yield Rewrite(read.node, "", read.renamed(read.name))


@rule.tidies
def never_none(walked: Walked) -> Steps:
    """A list of plain dicts made the old call ill-typed, which hid from type checkers that `usage` may be None.

    Once an adapter gives that argument its type, they would flag reads that they let pass before.
    """
    tracer, converted = walked.request.tracer, [edit.anchor for edit in walked.edits if _is_conversion(edit)]
    was_untyped = Trait.DICT_LIKE in walked.request.traits and walked.request.settings.adapters  # the 0.x SDK
    if not was_untyped and not any(_may_be_ill_typed(value) for node in converted for value in tracer.origins(node)):
        return
    for read in walked.reads:
        is_plain = read.field is not None and read.field.spelling in ("attribute", "key") and not read.stays_chat
        if read.shape is Shape.COMPLETION and read.name == "usage" and is_plain and not is_known_set(read.node):
            uses = [use.node for use in tracer.uses(read.node) if not use.within]
            if any(map(field_read, uses)) and not any(map(is_tested, uses)):
                yield Rewrite(
                    read.node,
                    "",
                    [Splice(read.node, read.node.start, read.node.end, (*call("get_usage", read.base),), layer=1)],
                )


def _is_conversion(edit: Edit) -> bool:
    return edit.anchor.parent.kind in ("Arg", "DictElement") and any(
        isinstance(part, Adapter) and part.name in ("to_input", "to_tools", "functions_to_tools")
        for part in parts_of(edit)
    )


def _may_be_ill_typed(value: Value) -> bool:
    node = node_of(value)
    return isinstance(value, Box) or (node is not None and node.kind == "Param" and "dict" in node.code.lower())
