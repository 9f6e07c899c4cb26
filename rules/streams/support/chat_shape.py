"""Gives a stream back the shape that Chat gave it, for code that has to stay as it is."""

from msgspec import structs

from migrator.rule import Hold, Request, Rewrite, Steps, Trait
from migrator.rule.calls import addresses, dict_entries, is_harmless, is_on_azure
from migrator.rule.edit import Adapter, Layer, Part, legacy, pass_through
from migrator.rule.spec import DUMPS
from migrator.rule.syntax import awaited, builtin_call, field_read
from migrator.rule.trace import How, Use

from ...result.whole_result import may_leave_rebuilt
from .places import iterator_place, needs_only_an_iterator, only_loops, readers_of, twin


def includes_usage(request: Request) -> bool | None:
    """None if we cannot tell."""
    given = request.entries.named("stream_options") if request.may_set("stream_options") else []
    options = [dict_entries(request.tracer, request.tracer.origins(entry.value), entry.value) for entry in given]
    if any(found.gaps or found.keys - {"include_usage"} for found in options):
        return None
    values = {value for found in options for entry in found.found for value in request.tracer.constants(entry.value)}
    if values <= {False, None}:
        return False
    is_sure = request.always_sets("stream_options") and None not in request.literals("stream_options")
    return True if values == {True} and is_sure else None


def chunk_options(request: Request, traits: Trait, *, is_dumped: bool = False) -> list[str | list[Part]]:
    options: list[list[Part]] = []
    dumps_usage = is_dumped and includes_usage(request)
    if dumps_usage or traits & (Trait.FUNCTIONS | Trait.CUSTOM_TOOLS) or request.may_set("logprobs"):
        options.append(["chunker=", Adapter("FullChunker")])
    elif Trait.TOOLS in traits:
        options.append(["chunker=", Adapter("ToolChunker")])
    if includes_usage(request):
        options.append(["usage=", Adapter("to_chat_usage")])
    return [*options, *legacy(traits)]


def as_chunks(request: Request, traits: Trait, uses: list[Use]) -> Steps:
    """`uses` are those of the chunks."""
    dumps = [use for use in uses if _is_dumped(use) and may_leave_rebuilt(request, use.node)]
    yield from kept_in_the_project([use for use in uses if use not in dumps], "chunk")
    yield from _without_azures_first_chunk(request)
    options = chunk_options(request, traits, is_dumped=bool(dumps))
    may_be_in_loop = bool(request.streams) and Trait.DICT_LIKE not in traits
    place = iterator_place(request, may_be_in_loop=may_be_in_loop and _is_only_looped_over(request))
    if not place and may_be_in_loop and not request.is_pending and needs_only_an_iterator(request):
        start = pass_through(twin(request, "checked_early"), request.node)
        chunks = pass_through(twin(request, "chat_chunks"), awaited(request.node), *options)
        yield Rewrite(request.node, "", [start, structs.replace(chunks, layer=Layer.ENCLOSE)])
        return
    adapter = twin(request, "chat_chunks" if place else "chat_stream")
    if request.streams is None and request.is_async and not place:
        adapter = "if_stream_async"
    elif request.streams is None:
        adapter, options = "if_stream", [[Adapter(adapter)], *options]
    yield Rewrite(request.node, "", [pass_through(adapter, place or request.node, *options)])


def _is_only_looped_over(request: Request) -> bool:
    return all(only_loops(request, use) for use in request.tracer.uses(request.node))


def _without_azures_first_chunk(request: Request) -> Steps:
    """Azure opens with a chunk of filter results, unless filters are off. So we cannot know whether to make one."""
    found = (address for client in request.clients for address in addresses(request.tracer, client))
    if any("Azure" in client.name for client in request.clients) or any(map(is_on_azure, found)):
        for taken in filter(None, (builtin_call(reader, "next", "anext") for reader in readers_of(request))):
            reason = "On Azure, Chat's first chunk may have no choices, and this code takes chunks by their position."
            yield Hold(taken, reason, "Read the chunks in a loop that skips those without choices.")


def kept_in_the_project(uses: list[Use], item: str) -> Steps:
    """Only the bridge may hand rebuilt items to code that we cannot read."""
    for use in filter(_leaves_the_project, uses):
        what = "stream" if use.within else item
        reason = f"The {what} goes where we cannot follow: {use.why}." if use.why else f"The {what} is used whole."
        yield Hold(use.node, reason, "Pass --bridge to keep the Chat shape.", can_bridge=True)


def _leaves_the_project(use: Use) -> bool:
    if use.how is not How.USED or is_harmless(use):
        return use.escapes
    return _is_dumped(use) or not (field_read(use.node) or use.node.is_in("WithItem", "item"))


def _is_dumped(use: Use) -> bool:
    found = field_read(use.node)
    return use.how is How.USED and found is not None and found.name in DUMPS
