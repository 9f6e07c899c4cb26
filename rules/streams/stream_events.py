from contextlib import suppress

from msgspec import structs

from migrator.rule import Example, Follow, Hold, Keyword, Read, Request, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import is_only_shown
from migrator.rule.edit import Edit, Layer, Span, Splice, indent_step, indentation, line_end, pass_through, starts_line
from migrator.rule.spec import Floor
from migrator.rule.trace import ITEM, may_be_caught

from .support.chat_shape import as_chunks, includes_usage
from .support.chunk_loop import EventLoop, IntricateError, renamed_target, require
from .support.chunks import ChunkReads, Piece
from .support.failures import takes_any_error, tells_failures_apart
from .support.piece_loop import are_counted, over_pieces
from .support.places import iterator_place, needs_only_an_iterator, only_loops, readers_of, sole_loop, twin

rule = Rule(
    "RM401",
    "stream-events",
    "A stream yields typed events, not chunks",
    """
    A loop that reads text, refusals, the finish reason or the usage is rewritten to test each event's type.
    Guards against empty `choices` go, and so does `include_usage`, since the last event always has the usage.

    Responses reports a failure as one more event, which such a loop would pass over. So the loop raises for it, or,
    where a handler may look at the error, the generated `checked` does. Unless the text is only shown, that is
    `checked_answer`, which also leaves commentary out. Where a handler or a retry could tell an error's class or its
    moment, the call goes through `checked_early`, which raises a refusal there, in Chat's class. So it does
    where something lasting, such as opening a file to write, may come between call and loop.

    Chat also opens with an empty piece of text and ends with None. A loop that reads only the text and could tell
    gets it from the generated `text_pieces`. Any other loop, such as one that gathers tool calls by index, keeps its
    body, and the generated `chat_chunks` or `chat_stream` turns the events back into chunks. So it is where a chunk is
    dumped; its `id` then starts with `resp_`.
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
        for event in stream:
            if event.type in ("error", "response.failed"):
                raise RuntimeError(event)
            if event.type == "response.output_text.delta":
                print(event.delta, end="")
        """,
    ),
)

_MESSAGE = "The loop reads Chat's chunks"
_INDEX_ERROR = ("IndexError", "LookupError")


@rule.setting("stream_options")
def stream_options(keyword: Keyword) -> Steps:
    if includes_usage(keyword.request) is None:
        yield Hold(keyword.node, "We cannot tell what `stream_options` asks for.", "Pass --bridge.", can_bridge=True)
    else:
        yield keyword.removal("Responses refuses `include_usage`")


@rule.uses(Shape.STREAM)
def stream(read: Read) -> Steps:
    if not read.stays_chat and all(only_loops(read.request, use) for use in read.tracer.uses(read.base)):
        for form in (_as_events, _as_pieces):
            with suppress(IntricateError):
                yield from list(form(read))
                return
    yield from as_chunks(read.request, read.traits, read.tracer.uses(read.base, (ITEM,)))


def _as_events(read: Read) -> Steps:
    request = read.request
    texts = []
    for loop in readers_of(request):
        reads = ChunkReads.of(loop.parent, is_dict_like=Trait.DICT_LIKE in read.traits)
        if includes_usage(request):
            require(not any(may_be_caught(read.tracer, one, _INDEX_ERROR) for one in reads.unguarded_choices()))
        reads_the_end = not {Piece.FINISH, Piece.USAGE}.isdisjoint(reads.leaves.values())
        is_type_checked = reads_the_end and request.is_type_checked
        edits = EventLoop(read.tracer, reads, read.traits, is_type_checked=is_type_checked).rewrite()
        yield Rewrite(loop.parent, _MESSAGE, edits, "test each event's type", answers_for_effects=True)
        for leaf, piece in reads.leaves.items():
            if piece is Piece.USAGE:
                require(includes_usage(request))
                yield Follow(leaf, Shape.USAGE, can_convert=True)
            elif piece is Piece.TEXT:
                texts.append(leaf)
    is_exact = not all(is_only_shown(request, text) for text in texts)
    if not is_exact and (branch := _failure_branch(request)):
        yield Rewrite(request.node, "", [branch], floor=Floor.ERROR_EVENT)
    else:
        yield from _checked(request, is_exact=is_exact)


def _as_pieces(read: Read) -> Steps:
    request, loop = read.request, sole_loop(read.request)
    if loop is None or read.traits & (Trait.TOOLS | Trait.DICT_LIKE) or includes_usage(request) is not False:
        raise IntricateError
    reads = ChunkReads.of(loop.parent, is_dict_like=False)
    pieces = structs.replace(pass_through(twin(request, "text_pieces"), loop), layer=Layer.ENCLOSE, order=1)
    edits = [*over_pieces(reads), pieces]
    yield Rewrite(loop.parent, _MESSAGE, edits, "loop over the pieces of text", answers_for_effects=True)
    is_shown = all(is_only_shown(request, text) for text in reads.texts)
    yield from _checked(request, is_exact=not is_shown or are_counted(read.tracer, reads))


def _failure_branch(request: Request) -> Edit | None:
    """A test at the top of the loop, where the error's class does not matter. An async stream would stay open."""
    place = sole_loop(request)
    if place is None or place.parent.kind != "For" or request.is_async or not request.allows_sdk(Floor.ERROR_EVENT):
        return None
    loop, first = place.parent, place.parent["body"]
    if not starts_line(first) or not takes_any_error(request, place) or tells_failures_apart(request, [place]):
        return None
    event, margin = renamed_target(loop, "event"), "\n" + indentation(first)
    test = f'{margin}if {event}.type in ("error", "response.failed"):'
    body = f"{margin}{indent_step(loop.module)}raise RuntimeError({event})"
    end = line_end(loop.module.source.text, place.hi).start()
    return Splice(loop, place.hi, end, (Span(place.hi, end), test, body))


def _checked(request: Request, *, is_exact: bool) -> Steps:
    adapter = twin(request, "checked_answer" if is_exact else "checked")
    if place := iterator_place(request, may_be_in_loop=True):
        yield Rewrite(request.node, "", [pass_through(adapter, place)])
        return
    start = "checked_early" if needs_only_an_iterator(request) else "checked_start"
    yield Rewrite(request.node, "", [pass_through(twin(request, start), request.node)])
    if is_exact:
        loops = readers_of(request)
        require(len(loops) == 1)  # what one loop holds back, another would not get
        yield Rewrite(request.node, "", [structs.replace(pass_through(adapter, loops[0]), layer=Layer.ENCLOSE)])
