from migrator.edit.build import pass_through, restring
from migrator.index.contexts import comparison_of, terms
from migrator.index.tree import Node
from migrator.rule import Example, Follow, Hold, Keep, Read, Request, Rewrite, Rule, Shape, Steps, Trait
from migrator.trace.values import Element

rule = Rule(
    "RM402",
    "stream-helper",
    "The `.stream()` helper's events have other names",
    """
    No event keeps its name, so an old test of `event.type` would never match and never fail. `fix` renames those
    for text, refusals and tool arguments, and `get_final_completion`. The generated `checked_stream` raises on a
    failed stream, and raises Chat's two errors for a final reply that was cut off or filtered.

    Partly parsed values and the `chunk` event have no counterpart, and hold the call.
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
        options = ["answer_only=True"] * (Trait.JSON in request.traits)
        yield Rewrite(request.node, "", [pass_through(adapter, request.node, *options)])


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
    whole = read.base.parent
    for statement in whole.all("body"):
        branch: Node | None = statement
        while branch and branch.kind == "If" and _tested_event(branch["test"]):
            branch = next(iter(branch.all("orelse")), None)
        if branch and branch.kind not in ("Pass", "Continue"):
            yield Hold(
                branch,
                "This runs on every event, and Responses sends other events.",
                "Put it under `if event.type == ...`.",
            )
    yield Follow(whole["target"], Shape.HELPER_EVENT, value=Element(read.request.node))


def _tested_event(test: Node) -> str:
    """The event that a condition begins by asking for."""
    first = terms(test, "And")[0]
    subject = first.get("left")
    compared = comparison_of(subject) if subject and subject.kind == "Attribute" and subject.text == "type" else None
    return (compared.other.string or "") if compared and compared.operator == "Equal" else ""


@rule.uses(Shape.HELPER_EVENT)
def event_field(read: Read) -> Steps:
    compared = comparison_of(read.node)
    if read.name == "type" and compared and (old := compared.other.string) in _EVENTS:
        new = _EVENTS[old][0]
        yield Rewrite(compared.node, f"The event `{old}` is now `{new}`", [restring(compared.other, new)], "rename it")
        return
    for above in (read.node, *read.node.ancestors()) if read.field else ():
        tests = above.parent.all("test") if above.role in ("body", "test") else []
        tests += above["for_in"].all("ifs") if above.get("for_in") else []
        for event in (_EVENTS[name] for name in map(_tested_event, tests) if name in _EVENTS):
            if read.name in event[1]:
                yield Rewrite(read.node, "", read.renamed(event[1][read.name]))
            return
