from migrator.rule import Built, Example, Opaque, Read, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import Request, has_default, is_displayed, is_only_shown, is_sent
from migrator.rule.edit import Edit, Splice, call, with_default
from migrator.rule.spec import USE_OF_NONE
from migrator.rule.syntax import Node, is_known_set, known_tests, none_test, passed_to
from migrator.rule.trace import How, Tracer, Use, Value, may_be_caught

rule = Rule(
    "RM303",
    "reply-text",
    "The reply's text is `output_text`",
    """
    That is the short form, and it differs from `message.content`: it includes the commentary that some models write
    before their answer, and it is `""` where Chat gave None or raised. So `fix` writes it only for text that is
    printed, logged, displayed or sent back to the model, after no more than joining, formatting or trimming, and where
    nothing may catch an error. Beside a tool call, None is no rare case, so there the code must rule calls out first.

    Any other text is read with the generated `get_content`, which gives what Chat gave: the answer without commentary,
    what the model says before a tool call, None when calls, a refusal or a filter took its place, and an exception for
    a failed reply.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.choices[0].message.content.strip())
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(completion.output_text.strip())
        """,
    ),
)


@rule.reads(Shape.REPLY, "content")
def content(read: Read) -> Steps:
    node, tracer = read.node, read.tracer
    may_be_none = not is_known_set(node)
    may_be_beside_calls = Trait.TOOLS in read.traits and not _has_no_calls(read)
    is_exact = (
        Trait.CAUGHT in read.traits
        or not is_only_shown(read.request, node)
        or (may_be_none and any(tracer.uses_where(_notices_none, node, has_default)))
        or (may_be_none and may_be_beside_calls and any(tracer.uses_where(_shows_none, node, has_default)))
    )
    edits: list[Edit]
    if is_exact:
        edits = [read.becomes(*call("get_content", read.base))]
    elif has_default(node) and node.parent["right"].string == "":
        edits = [Splice(node.parent, node.parent.lo, node.parent.hi, (read.base, ".output_text"))]
    else:
        edits = [read.becomes(read.base, ".output_text")]
    if is_exact and may_be_none:
        edits += [with_default(place, '""') for place in _sent_as_content(read.request, node)]
    remedy = "read the answer with `get_content`" if is_exact else "read `output_text`"
    yield Rewrite(node, "Chat's `message.content`", edits, remedy)


@rule.builds(Shape.MESSAGE)
def saved_with_none(built: Built) -> Steps:
    """A saved history keeps a reply's None, and the conversion leaves that message out, since Responses refuses it."""
    if not built.seen or built.seen.keys != {"role", "content"}:
        return
    for entry in built.seen.named("content"):
        text = entry.value
        is_reply = any(map(_is_reply_text, built.tracer.origins(text))) and not _is_padded(text)
        if is_reply and not is_known_set(text) and any(built.tracer.uses_where(_is_dumped, text)):
            yield Opaque(entry.holder, "its content may be None")


def _is_reply_text(value: Value) -> bool:
    return isinstance(value, Node) and value.ends_with("message", "content")


def _is_dumped(tracer: Tracer, use: Use) -> bool:
    return bool(use.within and passed_to(use.node, "dump", "dumps"))


def _is_padded(text: Node) -> bool:
    return text.kind == "BooleanOperation" and text.text == "Or" and text["right"].string is not None


def _is_exposed(use: Use) -> bool:
    return use.how is not How.MOVED and not is_known_set(use.node)


def _notices_none(tracer: Tracer, use: Use) -> bool:
    return _is_exposed(use) and bool(none_test(use.node) or may_be_caught(tracer, use.node, USE_OF_NONE))


def _shows_none(tracer: Tracer, use: Use) -> bool:
    return _is_exposed(use) and (is_displayed(tracer, use.node) or use.node.parent.kind == "FormattedStringExpression")


def _has_no_calls(read: Read) -> bool:
    """Whether the way to a read of the text leads past a test that found no tool calls."""
    statement = read.node.statement
    loop = statement.siblings[statement.siblings.index(statement) - 1]
    if loop.kind != "While" or loop.start > statement.start:
        return _follows_no_calls(read, read.node)
    exits = [node for node in loop.walk() if node.kind == "Break" and node.enclosing("For", "While") is loop]
    ends_so = loop["test"].constant is True or _is_calls(read, loop["test"])
    return ends_so and all(_follows_no_calls(read, node) for node in exits)


def _follows_no_calls(read: Read, node: Node) -> bool:
    return any(_is_calls(read, test) for test, truth in known_tests(node) if not truth)


def _is_calls(read: Read, test: Node) -> bool:
    values = [value for value in (test, *read.tracer.origins(test)) if isinstance(value, Node)]
    return any(value.is_attribute_of(read.base, name) for value in values for name in ("tool_calls", "function_call"))


def _sent_as_content(request: Request, text: Node) -> list[Node]:
    """The expressions that put the text, unguarded, into a message that is sent and that nothing else reads."""
    tracer = request.tracer
    contents = dict.fromkeys(use.node for use in tracer.uses_where(_is_unguarded_content, text, has_default))
    return [place for place in contents if is_sent(request, place) and is_only_shown(request, place)]


def _is_unguarded_content(tracer: Tracer, use: Use) -> bool:
    return not use.within and _is_whole_content(use.node) and not is_known_set(use.node)


def _is_whole_content(text: Node) -> bool:
    """Whether the text is the content of a message that has only a role besides. Tool calls would excuse a None."""
    item = text.parent
    if text.role != "value" or not item.is_a("DictElement", "Arg"):
        return False
    return len(item.siblings) == 2 and "content" in (item.text, item.children[0].string)
