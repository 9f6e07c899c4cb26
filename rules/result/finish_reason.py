from collections.abc import Iterator

from migrator.rule import Example, Hold, Read, Request, Rewrite, Rule, Shape, Steps
from migrator.rule.calls import fields_read, is_absent, result_uses
from migrator.rule.edit import call, legacy
from migrator.rule.syntax import NOT_CONSTANT, Node, comparison_of, is_tested
from migrator.rule.trace import Box, How, Value, constant

rule = Rule(
    "RM304",
    "finish-reason",
    "A Response has no `finish_reason`",
    """
    `status == "completed"` is not the same test as `finish_reason == "stop"`: it is also true when the model
    calls a tool. The generated `get_finish_reason` works out Chat's value from the status, its details and the
    output items.

    After a forced named tool, Chat said `stop` on some models and `tool_calls` on others. Responses does not tell
    which, so code that could tell the two apart holds the call.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.choices[0].finish_reason == "length")
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        print(get_finish_reason(completion) == "length")
        """,
    ),
)


@rule.reads(Shape.CHOICE, "finish_reason")
def finish_reason(read: Read) -> Steps:
    edit = read.becomes(*call("get_finish_reason", read.base, *legacy(read.traits)))
    yield Rewrite(read.node, "Chat's `finish_reason`", [edit], "work it out from the status and the output")


@rule.checks_call
def after_a_forced_tool(request: Request) -> Steps:
    """Also for a bridged call and for rebuilt chunks, which work the reason out in the same way."""
    tracer = request.tracer
    choices = (entry.value for entry in request.entries.named("tool_choice", "function_call"))
    unworded = [value for choice in choices for value in tracer.origins(choice) if _may_name_a_tool(value)]
    if not unworded:
        return
    is_unseen = not any(isinstance(value, Box) for value in unworded)  # then the bridge can tell at run time
    for use in _uses_of_the_reason(request):
        if not _is_alike_for_both(use):
            reason = "After a forced tool, Chat says `stop` on some models and `tool_calls` on others."
            yield Hold(use, reason, "Test the reply's tool calls instead of `finish_reason`.", can_bridge=is_unseen)
            return


def _may_name_a_tool(choice: Value) -> bool:
    return constant(choice) is NOT_CONSTANT and not is_absent(choice)


def tells_forced_finish(request: Request) -> bool:
    return not all(map(_is_alike_for_both, _uses_of_the_reason(request)))


def _uses_of_the_reason(request: Request) -> Iterator[Node]:
    for field in fields_read(result_uses(request), "finish_reason"):
        yield from (use.node for use in request.tracer.uses(field.node) if use.how is not How.MOVED)


def _is_alike_for_both(reason: Node) -> bool:
    compared = comparison_of(reason)
    if compared is None or is_tested(reason):
        return is_tested(reason)
    others = compared.other.children if compared.operator in ("In", "NotIn") else [compared.other]
    words = {other.string for other in others}
    names_a_call = not words.isdisjoint({"tool_calls", "function_call"})
    return bool(words) and None not in words and names_a_call == ("stop" in words)
