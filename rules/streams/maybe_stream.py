from migrator.rule import Example, Keep, Read, Request, Rule, Shape, Steps
from migrator.rule.trace import ITEM

from .support.chat_shape import as_chunks

rule = Rule(
    "RM403",
    "maybe-stream",
    "Whether the call streams is decided at run time",
    """
    The generated `if_stream` turns a stream's events back into chunks, so loops over the result stay as they
    are. It passes a whole Response through, and the reads of that are rewritten as usual.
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


@rule.uses(Shape.COMPLETION)
def as_a_stream(read: Read) -> Steps:
    """Nobody loops over a completion, so here it is the stream."""
    if read.request.streams is None and (read.base.role == "iter" or read.name == "close"):
        yield Keep()
