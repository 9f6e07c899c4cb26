from migrator.api.chunks import ChunkReads, Piece
from migrator.api.sharing import is_harmless
from migrator.api.types import annotations_at
from migrator.edit.build import pass_through
from migrator.rule import Example, Follow, Hold, Read, Rewrite, Rule, Setting, Shape, Steps, Trait
from migrator.trace.values import ITEM, constant

from .._spelling import answer_only, legacy
from ._chat_shape import as_chunks, includes_usage
from ._chunk_loop import EventLoop, IntricateError, require

rule = Rule(
    "RM401",
    "stream-events",
    "A stream yields typed events, not chunks",
    """
    A loop that reads text, refusals, the finish reason or the usage is rewritten to test each event's type.
    Guards against empty `choices` go, and so does `include_usage`, since the last event always has the usage.

    Responses reports a failure as one more event, which such a loop would pass over. So the stream goes through
    the generated `checked`, which raises what Chat raised.

    An intricate loop, such as one that gathers tool calls by index or acts on every chunk, keeps its body, and
    the generated `chat_chunks` turns the events back into chunks.
    """,
    Example(
        """
        stream = client.chat.completions.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Tell me a story."}], stream=True
        )
        for chunk in stream:
            print(chunk.choices[0].delta.content or "", end="")
        """,
        """
        stream = checked(
            client.responses.create(
                model="gpt-5.5",
                input=[{"role": "user", "content": "Tell me a story."}],
                stream=True,
                store=False,
            )
        )
        for chunk in stream:
            if chunk.type == "response.output_text.delta":
                print(chunk.delta, end="")
        """,
    ),
)


@rule.setting("stream_options")
def stream_options(setting: Setting) -> Steps:
    if includes_usage(setting.request) is None:
        yield Hold(setting.node, "We cannot tell what `stream_options` asks for.", "Pass --bridge.", can_bridge=True)
    else:
        yield setting.removal("Responses refuses `include_usage`")


@rule.uses(Shape.STREAM)
def stream(read: Read) -> Steps:
    call, request = read.base, read.request
    suffix = "_async" if request.is_async else ""
    options = answer_only(read.traits)
    try:
        require(not read.stays_chat)
        yield from [*_as_events(read), Rewrite(call, "", [pass_through(f"checked{suffix}", call, *options)])]
    except IntricateError:
        yield from as_chunks(request, f"chat_chunks{suffix}", read.traits, read.tracer.uses(call, (ITEM,)))


def _as_events(read: Read) -> Steps:
    tracer = read.tracer
    for use in tracer.uses(read.base):
        node = use.node
        require(not any("Stream" in found.code or "Chunk" in found.code for found in annotations_at(node)))
        if node.role != "iter" or use.within:
            require(is_harmless(use) or (node.parent.kind == "Attribute" and node.parent.text in ("close", "response")))
            continue
        require([value for value in tracer.origins(node) if constant(value) is not None] == [read.base])
        reads = ChunkReads.of(node.parent, is_dict_like=Trait.DICT_LIKE in read.traits)
        edits = EventLoop(reads, legacy(read.traits)).rewrite()
        yield Rewrite(node.parent, "The loop reads Chat's chunks", edits, "test each event's type")
        for leaf in (leaf for leaf, piece in reads.leaves.items() if piece is Piece.USAGE):
            require(includes_usage(read.request))
            yield Follow(leaf, Shape.USAGE, can_convert=True)
