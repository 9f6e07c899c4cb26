from migrator.edit.build import pass_through, restring
from migrator.rule import Example, Follow, Keep, Read, Request, Rewrite, Rule, Shape, Steps
from migrator.trace.values import Element

from .._spelling import answer_only
from ._chat_shape import chunk_options, kept_in_the_project
from ._helper_loop import event_at, event_names, needs_only_new_names

rule = Rule(
    "RM402",
    "stream-helper",
    "The `.stream()` helper's events have other names",
    """
    No event keeps its name, so an old test of `event.type` would never match and never fail. `fix` renames those
    for pieces of text, refusals and tool arguments, and `get_final_completion`. The generated `checked_stream` raises
    on a failed stream, and raises Chat's two errors for a final reply that was cut off or filtered.

    Chat also opens with an empty piece, ends the text only once, and has partly parsed values and a `chunk` event.
    A loop that could tell keeps its body, and the generated `chat_events` gives it Chat's events.
    """,
    Example(
        """
        with client.chat.completions.stream(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}]) as stream:
            for event in stream:
                if event.type == "content.delta":
                    print(event.delta, end="")
        """,
        """
        with checked_stream(
            client.responses.stream(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        ) as stream:
            for event in stream:
                if event.type == "response.output_text.delta":
                    print(event.delta, end="")
        """,
    ),
)

# Each event's new name, and the new names of its fields.
_EVENTS = {
    "content.delta": ("response.output_text.delta", {"delta": "delta", "snapshot": "snapshot"}),
    "content.done": ("response.output_text.done", {"content": "text", "parsed": "parsed"}),
    "refusal.delta": ("response.refusal.delta", {"delta": "delta"}),
    "refusal.done": ("response.refusal.done", {"refusal": "refusal"}),
    "tool_calls.function.arguments.delta": (
        "response.function_call_arguments.delta",
        {"arguments_delta": "delta", "arguments": "snapshot"},
    ),
    "tool_calls.function.arguments.done": ("response.function_call_arguments.done", {"arguments": "arguments"}),
}


@rule.rewrites_call
def still_raises(request: Request) -> Steps:
    if request.method == "stream":
        adapter = "checked_stream_async" if request.is_async else "checked_stream"
        yield Rewrite(request.node, "", [pass_through(adapter, request.node, *answer_only(request.traits))])


@rule.reads(Shape.HELPER_STREAM, "close")
def close(read: Read) -> Steps:
    yield Keep()


@rule.reads(Shape.HELPER_STREAM, "until_done", "get_final_completion")
def to_the_end(read: Read) -> Steps:
    if not read.node.is_in("Call", "func"):
        return
    if read.name == "until_done":
        yield Follow(read.node.parent, Shape.HELPER_STREAM)
    else:
        yield Rewrite(read.node, "Chat's `get_final_completion`", read.renamed("get_final_response"), "rename it")
        yield Follow(read.node.parent, Shape.COMPLETION)


@rule.uses(Shape.HELPER_STREAM)
def loop(read: Read) -> Steps:
    if read.base.role != "iter":
        return
    request, whole = read.request, read.base.parent
    loops = {use.node for use in read.tracer.uses(request.node) if use.node.role == "iter" and not use.within}
    if len(loops) == 1 and needs_only_new_names(whole):
        yield Follow(whole["target"], Shape.HELPER_EVENT, value=Element(request.node))
        return
    yield from kept_in_the_project(read.tracer.uses(whole["target"]), "event")
    adapter = "chat_events_async" if request.is_async else "chat_events"
    edit = pass_through(adapter, read.base, *chunk_options(request, read.traits))
    yield Rewrite(whole, "The loop counts on Chat's events", [edit], "rebuild them")


@rule.uses(Shape.HELPER_EVENT)
def event_field(read: Read) -> Steps:
    if read.name == "type":
        for name in event_names(read.node):
            if (old := name.string) in _EVENTS:
                new = _EVENTS[old][0]
                yield Rewrite(name, f"The event `{old}` is now `{new}`", [restring(name, new)], "rename it")
    elif (event := _EVENTS.get(event_at(read.node))) and read.name in event[1]:
        yield Rewrite(read.node, "", read.renamed(event[1][read.name]))
