from msgspec import structs

from migrator.rule import Example, Follow, Hold, Keyword, Read, Request, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import is_only_shown
from migrator.rule.edit import Layer, legacy, pass_through
from migrator.rule.syntax import Node
from migrator.rule.trace import ITEM

from .support.chat_shape import as_chunks, includes_usage
from .support.chunk_loop import EventLoop, IntricateError, require
from .support.chunks import ChunkReads, Piece
from .support.places import iterator_place, only_loops, readers_of, twin

rule = Rule(
    "RM401",
    "stream-events",
    "A stream yields typed events, not chunks",
    """
    A loop that reads text, refusals, the finish reason or the usage is rewritten to test each event's type.
    Guards against empty `choices` go, and so does `include_usage`, since the last event always has the usage.

    Responses reports a failure as one more event, which such a loop would pass over. So the stream goes through
    the generated `checked`, which raises. Unless the text is only shown, that is `checked_answer`, which also leaves
    out the model's commentary. Where a handler or a retry could tell an error's class or its moment, the call goes
    through `checked_start`, which raises a refusal there, in Chat's class.

    An intricate loop, such as one that gathers tool calls by index or acts on every chunk, keeps its body, and
    the generated `chat_chunks` or `chat_stream` turns the events back into chunks.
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
        stream = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Tell me a story."}],
            stream=True,
            store=False,
        )
        for event in checked(stream):
            if event.type == "response.output_text.delta":
                print(event.delta, end="")
        """,
    ),
)


@rule.setting("stream_options")
def stream_options(keyword: Keyword) -> Steps:
    if includes_usage(keyword.request) is None:
        yield Hold(keyword.node, "We cannot tell what `stream_options` asks for.", "Pass --bridge.", can_bridge=True)
    else:
        yield keyword.removal("Responses refuses `include_usage`")


@rule.uses(Shape.STREAM)
def stream(read: Read) -> Steps:
    try:
        require(not read.stays_chat)
        yield from list(_as_events(read))
    except IntricateError:
        yield from as_chunks(read.request, read.traits, read.tracer.uses(read.base, (ITEM,)))


def _as_events(read: Read) -> Steps:
    request = read.request
    require(all(only_loops(request, use) for use in read.tracer.uses(read.base)))
    is_exact = False
    for loop in readers_of(request):
        reads = ChunkReads.of(loop.parent, is_dict_like=Trait.DICT_LIKE in read.traits)
        reads_the_end = not {Piece.FINISH, Piece.USAGE}.isdisjoint(reads.leaves.values())
        is_type_checked = reads_the_end and request.is_type_checked
        edits = EventLoop(reads, legacy(read.traits), is_type_checked=is_type_checked).rewrite()
        yield Rewrite(
            loop.parent, "The loop reads Chat's chunks", edits, "test each event's type", answers_for_effects=True
        )
        for leaf, piece in reads.leaves.items():
            if piece is Piece.USAGE:
                require(includes_usage(request))
                yield Follow(leaf, Shape.USAGE, can_convert=True)
            elif piece is Piece.TEXT and not is_only_shown(request, leaf):
                is_exact = True
    yield from _checked(request, readers_of(request), is_exact=is_exact)


def _checked(request: Request, loops: list[Node], *, is_exact: bool) -> Steps:
    adapter = twin(request, "checked_answer" if is_exact else "checked")
    if place := iterator_place(request, may_be_in_loop=True):
        yield Rewrite(request.node, "", [pass_through(adapter, place)])
        return
    yield Rewrite(request.node, "", [pass_through(twin(request, "checked_start"), request.node)])
    if is_exact:
        require(len(loops) == 1)  # what one loop holds back, another would not get
        yield Rewrite(request.node, "", [structs.replace(pass_through(adapter, loops[0]), layer=Layer.ENCLOSE)])
