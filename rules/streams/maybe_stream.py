from migrator.rule import Example, Hold, Keep, Read, Request, Rule, Shape, Steps
from migrator.rule.syntax import Node, field_read, known_tests
from migrator.rule.trace import ITEM

from .support.chat_shape import as_chunks

rule = Rule(
    "RM403",
    "maybe-stream",
    "Whether the call streams is decided at run time",
    """
    The generated `if_stream` turns a stream's events back into chunks, so loops over the result stay as they
    are. It passes a whole Response through, and the reads of that are rewritten as usual. Code that tells the
    two apart by their fields, as with `hasattr(result, "choices")`, holds the call.
    """,
    Example(
        """
        def ask(stream):
            result = client.chat.completions.create(
                model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}], stream=stream
            )
            if stream:
                return "".join(chunk.choices[0].delta.content or "" for chunk in result)
            return result.choices[0].message.content
        """,
        """
        def ask(stream):
            result = if_stream(
                client.responses.create(
                    model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], stream=stream, store=False
                ),
                chat_stream,
            )
            if stream:
                return "".join(chunk.choices[0].delta.content or "" for chunk in result)
            return get_content(result)
        """,
    ),
)


@rule.rewrites_call
def either(request: Request) -> Steps:
    if request.streams is None:
        chunk_uses = [use for use in request.tracer.uses(request.node, (ITEM,)) if not use.within]
        yield from as_chunks(request, request.traits, chunk_uses)


@rule.checks_call
def is_not_told_by_its_fields(request: Request) -> Steps:
    """The reads of a whole result are rewritten as if its fields were always there."""
    if request.streams is not None:
        return
    flags = [entry.value for entry in request.entries.named("stream")]

    def is_whole(node: Node) -> bool:
        return any(not answer and test.is_same_as(flag) for test, answer in known_tests(node) for flag in flags)

    for use in request.tracer.walk(request.node, (), is_whole):
        field = None if use.within or is_whole(use.node) else field_read(use.node)
        if field and (field.spelling == "hasattr" or (field.spelling == "getattr" and field.name == "choices")):
            reason = f"The result may be a stream, and this asks whether it has `{field.name}`."
            yield Hold(field.node, reason, "Test the value of `stream` instead, or pass --bridge.", can_bridge=True)


@rule.uses(Shape.COMPLETION)
def as_a_stream(read: Read) -> Steps:
    """Nobody loops over a completion, so here it is the stream."""
    if read.request.streams is None and (read.base.role == "iter" or read.name == "close"):
        yield Keep()
