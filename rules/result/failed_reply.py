from collections.abc import Iterator

from migrator.rule import ClaimedReads, Example, Hold, Read, Request, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import only_shows
from migrator.rule.edit import (
    Adapter,
    always_runs,
    indent_step,
    insert_after,
    insert_before,
    owns_lines,
    parts_of,
    pass_through,
    starts_line,
)
from migrator.rule.spec import FAILED_REPLY
from migrator.rule.syntax import (
    Node,
    assigned_name,
    awaited,
    falls_through,
    frame_of,
    is_known_set,
    is_negation,
    none_test,
    variable_of,
)
from migrator.rule.trace import How, method_call, own_nodes

from ..mocks.support.survey import survey_for
from ..streams.support.failures import tells_classes_apart

rule = Rule(
    "RM315",
    "failed-reply",
    "A failed reply raises nothing",
    """
    Chat reported each failure with an HTTP status, so the SDK raised. Responses may answer with HTTP 200 and the status
    `failed`, which would pass for an empty answer or for no tool calls. The generated `require_success` raises
    `InternalServerError`, `RateLimitError` or `BadRequestError` for it. Where nothing may catch the
    error, a plain test of the status does. The SDK does not retry such a failure.

    `fix` leaves the check out where the code at once reads the reply through a function that makes it, and where
    nothing can catch the error and all that follows is to show the text. `get_content` raises only a plain
    `APIError`, so it is enough only where no handler can tell the classes apart.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Ping"}])
        print("The model is up:", completion.model)
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Ping"}], store=False)
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        print("The model is up:", completion.model)
        """,
    ),
)

_RAISING_ADAPTERS = {Adapter("get_content"), Adapter("to_chat_message"), Adapter("to_chat_completion")}
_VERDICTS = ("finish_reason", "refusal", "annotations", "logprobs")
_CALLS = ("tool_calls", "function_call")


@rule.tidies
def still_raises(claimed: ClaimedReads) -> Steps:
    request = claimed.request
    if request.method not in ("create", "acreate") or request.streams is not False or request.site.forwarded_at:
        return  # the adapters for these raise by themselves
    checks = _raising_reads(claimed)
    is_checked = any(_comes_first(claimed, read) for read in checks) and not tells_classes_apart(request)
    if is_checked or _only_shows_text(claimed, checks):
        return
    name = _result_name(claimed)
    parse = ".parse()" if request.site.accessor else ""
    block = request.node.parent.parent if request.node.is_in("WithItem", "item") else None
    check = Adapter("require_success")
    if request.site.starts_a_job and not parse:
        edit = pass_through("raising", request.site.method)
    elif request.site.starts_a_job:
        yield Hold(request.node, "A failed reply must raise in the job, which gives a raw response.", "Call it here.")
        return
    elif name and owns_lines(name.parent) and not parse and _takes_any_error(request):
        test = f'.status == "failed":\n{indent_step(name.module)}'
        edit = insert_after(name.parent, "if ", name, test, "raise RuntimeError(", name, ".error)")
    elif name and owns_lines(name.parent):
        edit = insert_after(name.parent, check, "(", name, f"{parse})")
    elif not request.site.accessor:
        edit = pass_through("require_success_async" if request.is_pending else check.name, awaited(request.node))
    elif block and (name := request.node.parent.get("asname")) and starts_line(block["body"]):
        edit = insert_before(block["body"], check, f"({'await ' if block.mark else ''}{name.text}{parse})")
    elif (called := method_call(awaited(request.node))) and called[0] == "parse":
        edit = pass_through(check.name, called[1])
    else:
        reason = "A failed reply must raise here, and the raw response has no name of its own to check it by."
        yield Hold(request.node, reason, "Assign the raw response to a variable that no code reads after an error.")
        return
    yield Rewrite(request.node, "", [edit])


def _raising_reads(claimed: ClaimedReads) -> list[Read]:
    anchors = {edit.anchor for edit in claimed.edits if not _RAISING_ADAPTERS.isdisjoint(parts_of(edit))}
    return [read for read in claimed.reads if read.node in anchors]


def _takes_any_error(request: Request) -> bool:
    """A mock's result may have no `status`, which only the adapter allows for."""
    return not request.may_be_caught(*FAILED_REPLY, "RuntimeError") and not survey_for(request).mocks[request]


def _result_name(claimed: ClaimedReads) -> Node | None:
    """The name that the call's own statement gives to what will be the Response, if that can be checked by it."""
    result = awaited(claimed.request.node)
    same = [result, *(node for node in claimed.same_as if node.contains(result) and claimed.shrunk(node) is result)]
    is_rebuilt = any(read.node is result for read in _raising_reads(claimed))
    name = next(filter(None, map(assigned_name, same)), None)
    if name is None or claimed.request.is_pending or is_rebuilt or _outlasts_an_error(claimed.request, name):
        return None
    return name


def _outlasts_an_error(request: Request, name: Node) -> bool:
    """Whether code may read, after an error, a name that the call did not get to set."""
    variable, frame = variable_of(name), frame_of(name)
    if variable.scope is not frame:
        return Trait.CAUGHT in request.traits
    managers = {handler.node.parent.parent for handler in request.handlers if handler.node.is_in("WithItem", "item")}
    around = (node.parent for node in name.ancestors() if node.role == "body" and frame.contains(node.parent))
    attempt = next((node for node in around if node.kind == "Try" or node in managers), None)
    if attempt is None:
        return False
    is_first_value = len(variable.definitions) == 1 and not name.enclosing("For", "While")
    if (
        is_first_value
        and attempt.kind == "Try"
        and not any(falls_through(one.all("body")) for one in attempt.all("handlers"))
    ):
        return False
    on_success = [*attempt.all("body"), *attempt.all("orelse")]
    return any(
        read.start < name.start or not any(statement.contains(read) for statement in on_success)
        for read in variable.reached_by(name)
    )


def _comes_first(claimed: ClaimedReads, read: Read) -> bool:
    """Whether a read is sure to follow the call before anything else happens, under the same handlers."""
    name, source = _result_name(claimed), claimed.shrunk(read.base)
    if source is awaited(claimed.request.node):
        return True
    if name is None or source.kind != "Name" or variable_of(source).reaching(source) != [name]:
        return False
    for statement in name.parent.siblings[name.parent.siblings.index(name.parent) + 1 :]:
        if statement.contains(read.node):
            earlier = (node for node in statement.walk() if node.end <= read.node.start)
            return always_runs(read.node, statement) and all(not node.is_a("Call", "Await") for node in earlier)
        if statement.kind != "Assign" or statement.get("value") not in claimed.same_as:
            return False
    return False


def _only_shows_text(claimed: ClaimedReads, checks: list[Read]) -> bool:
    """Whether a failed reply would do no more than show as empty text."""
    replies = [read for read in claimed.reads if read.shape in (Shape.CHOICE, Shape.REPLY)]
    texts = [read.node for read in replies if read.name == "content" and read not in checks]
    if not texts or Trait.CAUGHT in claimed.request.traits or any(read.name in _VERDICTS for read in replies):
        return False
    for read in (read for read in replies if read.name in _CALLS and not is_known_set(read.node)):
        places = [use.node for use in read.tracer.uses(read.node) if use.how is not How.MOVED]
        for place in (place for place in places if not is_known_set(place)):
            after = _without_calls(place)
            if after is None or not all(_shows(read, one, texts) for one in (*after, *_verdicts(place, after))):
                return False
    return True


def _verdicts(calls: Node, after: list[Node]) -> list[Node]:
    """The returns by which a caller may learn whether there were tool calls."""
    returns = own_nodes(frame_of(calls), "Return")
    if any(node.kind == "Return" and node.children for node in after):  # a literal is then shown, as the text is
        return [node for node in returns if any(value.string is None for value in node.children)]
    return returns


def _without_calls(calls: Node) -> list[Node] | None:
    """The statements of the same function that run next when there are no tool calls. None if we cannot tell."""
    test, is_negative = none_test(calls) or (calls, False)
    while is_negation(test.parent):
        test, is_negative = test.parent, not is_negative
    if test.is_in("If", "test"):
        return list(_running_on(test.parent.all("body" if is_negative else "orelse"), test.parent))
    if test.is_in("For", "iter") or (test.is_in("While", "test") and not is_negative):
        return list(_running_on(test.parent.all("orelse"), test.parent))
    return None


def _running_on(block: list[Node], compound: Node) -> Iterator[Node]:
    """A block of a compound statement and what follows that, up to a `return` or the end of a loop's turn."""
    for statement in block:
        if statement.kind == "Break" and (loop := statement.enclosing("For", "While")):
            yield from _running_on([], loop)
            return
        yield statement
        if statement.kind == "Return":
            return
    parent = compound.parent
    later = compound.siblings[compound.siblings.index(compound) + 1 :]
    if later:
        yield from _running_on(later, later[-1])
    elif parent is not frame_of(compound) and not (compound.role == "body" and parent.is_a("For", "While")):
        yield from _running_on([], parent if parent.is_statement else parent.parent)


def _shows(read: Read, statement: Node, texts: list[Node]) -> bool:
    if not statement.is_a("Return", "Assign"):
        return only_shows(read.tracer, statement)
    parts = [node for value in statement.all("value") for node in value.walk()]
    return not parts or any(value in texts for node in parts for value in (node, *read.tracer.origins(node)))
