from migrator.rule import Example, Follow, Hold, Keep, Read, Request, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import fields_read, is_only_shown, result_uses
from migrator.rule.edit import Part, inner, pass_through, restring
from migrator.rule.spec import HELPER_EVENTS
from migrator.rule.syntax import Node, frame_of
from migrator.rule.trace import Box, Element, constant

from .support.chat_shape import chunk_options, includes_usage, kept_in_the_project
from .support.failures import tells_failures_apart
from .support.helper_loop import event_at, event_names, needs_only_new_names
from .support.places import only_loops, readers_of, sole_loop, twin

rule = Rule(
    "RM402",
    "stream-helper",
    "The `.stream()` helper's events have other names",
    """
    No event keeps its name, so an old test of `event.type` would never match and never fail. `fix` renames those
    for pieces of text, refusals and tool arguments, and `get_final_completion`. A loop that is all there is goes
    through the generated `checked`, as a plain stream does. Otherwise the call goes through `checked_stream`, which
    also raises Chat's two errors for a final reply that was cut off or filtered.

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
        with client.responses.stream(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False) as stream:
            for event in checked(stream):
                if event.type == "response.output_text.delta":
                    print(event.delta, end="")
        """,
    ),
)

_BY_HAND = "Pass --bridge, or read parsed values from the final result."


@rule.rewrites_call
def still_raises(request: Request) -> Steps:
    if request.method != "stream":
        return
    loop = sole_loop(request)
    if loop is None or not _needs_only_its_events(request, loop):
        options = ["parses=True"] if _parses_text(request) else []
        options += ["usage=True"] if includes_usage(request) else []
        yield Rewrite(request.node, "", [pass_through(twin(request, "checked_stream"), request.node, *options)])
        return
    adapter = "checked" if _only_shows_text(request) else "checked_answer"
    yield Rewrite(request.node, "", [pass_through(twin(request, adapter), loop)])


@rule.checks_call
def outlives_a_parsing_error(request: Request) -> Steps:
    """To learn why a reply ended, `checked_stream` reads on after the SDK has failed to parse it."""
    if request.method == "stream" and _parses_text(request):
        workspace = request.tracer.workspace
        for module in workspace.modules(workspace.holding("langsmith", request.node.module.path)):
            if any(node.text == "wrap_openai" for node in module.nodes_near("wrap_openai")):
                reason = "LangSmith closes a stream that cannot be parsed, so a cut-off reply would fail otherwise."
                yield Hold(request.node, reason, "Pass --bridge.", can_bridge=True)
                return


def _needs_only_its_events(request: Request, loop: Node) -> bool:
    """Whether a cut-off reply raised nothing on Chat, and a failure may as well raise from the loop."""
    if _parses_text(request) or Trait.TOOLS in request.traits or not needs_only_new_names(request.tracer, loop.parent):
        return False
    is_only_looped_over = all(only_loops(request, use) for use in request.tracer.uses(request.node))
    return is_only_looped_over and not tells_failures_apart(request, [loop])


def _only_shows_text(request: Request) -> bool:
    texts = [node for node in _fields(request, "delta") if event_at(node) == "content.delta"]
    return all(is_only_shown(request, text) for text in texts)


def _parses_text(request: Request) -> bool:
    formats = (
        value for entry in request.entries.named("response_format") for value in request.tracer.origins(entry.value)
    )
    return any(not isinstance(value, Box) and constant(value) is not None for value in formats)


def _fields(request: Request, *names: str) -> list[Node]:
    """Where the code reads these fields from the helper's events."""
    return [field.node for field in fields_read(result_uses(request), *names, of=Shape.HELPER_EVENT)]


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
    if len(readers_of(request)) == 1 and needs_only_new_names(request.tracer, whole):
        yield Follow(whole["target"], Shape.HELPER_EVENT, value=Element(request.node))
        return
    yield from kept_in_the_project(read.tracer.uses(whole["target"]), "event")
    options = chunk_options(request, read.traits)
    if _fields(request, "parsed_arguments") or whole.mentions("parsed_arguments"):
        yield Hold(whole, "Responses parses a tool's arguments only at the end.", _BY_HAND, can_bridge=True)
    if _parses_text(request) and _fields(request, "parsed", "snapshot"):
        if form := _format_by_name(request, whole):
            options.append(["response_format=", form])
        else:
            yield Hold(whole, "The loop reads parsed values, and cannot name their class.", _BY_HAND, can_bridge=True)
    edit = pass_through(twin(request, "chat_events"), read.base, *options)
    yield Rewrite(whole, "The loop counts on Chat's events", [edit], "rebuild them")


def _format_by_name(request: Request, loop: Node) -> Part | None:
    """The class to parse the text as, if its name in the call means the same at the loop."""
    form = request.node.keyword("response_format")
    return inner(form) if form and form.dotted and frame_of(form) is frame_of(loop) else None


@rule.uses(Shape.HELPER_EVENT)
def event_field(read: Read) -> Steps:
    if read.name == "type":
        for name in event_names(read.node):
            if (old := name.string) in HELPER_EVENTS:
                new = HELPER_EVENTS[old][0]
                yield Rewrite(name, f"The event `{old}` is now `{new}`", [restring(name, new)], "rename it")
    elif (event := HELPER_EVENTS.get(event_at(read.node))) and read.name in event[1]:
        yield Rewrite(read.node, "", read.renamed(event[1][read.name]))
