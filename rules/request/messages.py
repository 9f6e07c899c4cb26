from migrator.rule import (
    Built,
    Converted,
    Example,
    Hold,
    Inspect,
    Keep,
    Keyword,
    Opaque,
    Option,
    Prepare,
    Reshape,
    Rewrite,
    Rule,
    Shape,
    Steps,
    Suffices,
    Trait,
)
from migrator.rule.calls import is_absent, may_be_set
from migrator.rule.edit import Removal
from migrator.rule.syntax import Node
from migrator.rule.trace import Box, may_have_effect

from ..mocks.support.survey import survey_for
from .content_parts import unseen_parts
from .support.strays import added_name, declared_name, stated_dicts, stray_name, writes, zipped_name

rule = Rule(
    "RM201",
    "messages",
    "`messages` is `input` in Responses",
    """
    Messages with a role and text are the same in both APIs, and system messages stay where they are.

    Other messages are rewritten where they are built, if nothing but migrating calls sees them. A history that
    is also read, sliced or saved, or that we cannot trace, keeps its Chat shape, and the generated `to_input`
    converts it at the call. Where we see that each message has only a role and content, `to_plain_input` does.

    Responses has no speaker's `name`, so a message with one holds the call unless you pass `--drop name`. For a
    history that we cannot trace, so does a `name` in a message that the project stores or has in a data file.
    """,
    Example(
        """
        import json

        with open("history.json") as file:
            history = json.load(file)
        reply = client.chat.completions.create(model="gpt-5.5", messages=history)
        print(reply.choices[0].message.content)
        """,
        """
        with open("history.json") as file:
            history = json.load(file)
        reply = client.responses.create(model="gpt-5.5", input=to_input(history), store=False)
        print(reply.output_text)
        """,
    ),
)

_NO_NAME = "Responses has no speaker's `name`"
_PLAIN = {"role", "content"}
_CONVERTIBLE = {"tool_calls", "function_call", "tool_call_id", "refusal", "annotations", "parsed", "name"}


@rule.setting("messages")
def messages(keyword: Keyword) -> Steps:
    yield Rewrite(keyword.node, "", [keyword.renamed("input")])
    options = ("drop_names=True",) if "name" in keyword.request.settings.drop else ()
    yield Reshape(keyword.entry, Shape.MESSAGE, "to_input", options, each=True)


@rule.builds(Shape.MESSAGE, as_last_resort=True)
def message(built: Built) -> Steps:
    if not built.seen:
        return
    roles, tracer = built.constants("role"), built.tracer
    for entry in (entry for entry in built.seen.found if entry.key not in _PLAIN):
        is_set = may_be_set(tracer, entry.value)
        is_branched = entry.holder.parent is not built.node or built.node.enclosing("If", "IfExp", "For") is not None
        is_optional = is_branched or any(map(is_absent, tracer.origins(entry.value)))
        if entry.key == "name" and roles.isdisjoint({"tool", "function"}):
            if is_set and "name" not in built.request.settings.drop:
                yield _named(entry.holder, can_bridge=is_optional)
            elif built.items and not may_have_effect(tracer, entry.value):
                yield Rewrite(built.node, _NO_NAME, [Removal(entry.holder)], "remove it")
                continue
        elif entry.key not in _CONVERTIBLE and is_set:
            yield Hold(
                entry.holder, f"Responses refuses `{entry.key}` in a message.", "Leave it out of the request.", True
            )
        yield Opaque(entry.holder, f"a message with `{entry.key}` becomes other items")
    if (key := zipped_name(tracer, built.node)) and "name" not in built.request.settings.drop:
        yield _named(key)
    if not built.seen.keys >= _PLAIN:
        yield Opaque(built.node, "a message may lack its content")
    for entry in built.seen.named("content"):
        # None under a key or in a field mostly stands for "not yet". If it were sent, Chat would refuse it too.
        is_stored = entry.value.is_a("Subscript", "Attribute")
        for value in tracer.origins(entry.value):
            if isinstance(value, Box) and not roles <= {"system", "developer", "user"}:
                yield Opaque(entry.holder, "its parts may be the assistant's, which take another form")
                break
            if is_absent(value) and not is_stored and not roles <= {"system", "developer", "user"}:
                yield Opaque(entry.holder, "its content may be None")
                break
        yield from unseen_parts(built, entry.value)
        yield Inspect(entry.value, Shape.PART, each=True)
    yield Keep()


def _is_plain(converted: Converted) -> bool:
    return all(message and message.keys == _PLAIN for message in converted.items)


@rule.converts(Shape.MESSAGE)
def plain_history(converted: Converted) -> Steps:
    """What a test expects of a mock goes through `to_input`, so the call keeps to that."""
    if _is_plain(converted) and not survey_for(converted.request).mocks[converted.request]:
        yield Suffices("to_plain_input")


@rule.converts(Shape.MESSAGE)
def old_and_custom_calls(converted: Converted) -> Steps:
    """Few histories hold these, so `to_input` leaves them to functions of their own."""
    request, tracer = converted.request, converted.request.tracer
    if _is_plain(converted):
        return

    def shows(key: str, value: str, beside: str) -> bool:
        seen = (entry.value for entries in converted.seen for entry in entries.named(key))
        stated = (found for unseen in converted.unseen for found in stated_dicts(tracer, unseen, key, value))
        is_shown = any(value in tracer.constants(node) for node in seen) or any(stated)
        return is_shown or writes(tracer, request.node, key, value, beside)

    if Trait.CUSTOM_TOOLS in request.traits or shows("type", "custom", beside="custom"):
        yield Prepare("split_custom_calls")
    is_called = any("function_call" in entries.keys for entries in converted.seen)
    if is_called or Trait.FUNCTIONS in request.traits or shows("role", "function", beside="name"):
        yield Prepare("pair_function_calls")


@rule.converts(Shape.MESSAGE)
def unseen_names(converted: Converted) -> Steps:
    """`to_input` raises on a name, where Chat took it."""
    request, tracer = converted.request, converted.request.tracer
    if "name" in request.settings.drop or not converted.unseen or _is_plain(converted):
        return
    for value in converted.unseen:
        for name in stated_dicts(tracer, value, "role", "system", "developer", "user", "assistant", beside="name"):
            yield _named(name.node, name.source)
            return
    declared = (declared_name(tracer, value) or added_name(tracer, value) for value in converted.unseen)
    if node := next(filter(None, declared), None) or request.requests.remember(stray_name, request.node):
        yield _named(node, ", and this one may come back in the history")


def _named(node: Node, detail: str = "", *, can_bridge: bool = True) -> Hold:
    return Hold(node, f"{_NO_NAME}{detail}.", "Pass --drop name to lose it.", can_bridge, option=Option.DROP_NAME)
