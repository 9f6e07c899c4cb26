from migrator.api.content import may_hide_parts
from migrator.api.entries import is_absent
from migrator.edit.model import Removal
from migrator.rule import Built, Example, Hold, Inspect, Keep, Opaque, Reshape, Rewrite, Rule, Setting, Shape, Steps
from migrator.rule.effects import may_have_effect
from migrator.trace.values import Box

rule = Rule(
    "RM201",
    "messages",
    "`messages` is `input` in Responses",
    """
    Messages with a role and text are the same in both APIs, and system messages stay where they are.

    Other messages are rewritten where they are built, if nothing but migrating calls sees them. A history that
    is also read, sliced or saved, or that we cannot trace, keeps its Chat shape, and the generated `to_input`
    converts it at the call.

    Responses has no speaker's `name`, so a message with one holds the call unless you pass `--drop name`.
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

_PLAIN = {"role", "content"}
_CONVERTIBLE = {"tool_calls", "function_call", "tool_call_id", "refusal", "annotations", "parsed", "name"}


@rule.setting("messages")
def messages(setting: Setting) -> Steps:
    yield Rewrite(setting.node, "", [setting.renamed("input")])
    options = ("drop_names=True",) if "name" in setting.request.settings.drop else ()
    yield Reshape(setting.entry, Shape.MESSAGE, "to_input", options, each=True)


@rule.builds(Shape.MESSAGE, as_last_resort=True)
def message(built: Built) -> Steps:
    if not built.seen:
        return
    roles, tracer = built.constants("role"), built.tracer
    for entry in (entry for entry in built.seen.found if entry.key not in _PLAIN):
        is_set = not all(map(is_absent, tracer.origins(entry.value)))
        is_branched = entry.holder.parent is not built.node or built.node.enclosing("If", "IfExp", "For") is not None
        is_optional = is_branched or any(map(is_absent, tracer.origins(entry.value)))
        if entry.key == "name" and roles.isdisjoint({"tool", "function"}):
            if is_set and "name" not in built.request.settings.drop:
                yield Hold(
                    entry.holder, "Responses has no speaker's `name`.", "Pass --drop name to lose it.", is_optional
                )
            elif built.items and not may_have_effect(tracer, entry.value):
                yield Rewrite(built.node, "Responses has no speaker's `name`", [Removal(entry.holder)], "remove it")
                continue
        elif entry.key not in _CONVERTIBLE and is_set:
            yield Hold(
                entry.holder, f"Responses refuses `{entry.key}` in a message.", "Leave it out of the request.", True
            )
        yield Opaque(entry.holder, f"a message with `{entry.key}` becomes other items")
    if not built.seen.keys >= _PLAIN:
        yield Opaque(built.node, "a message may lack its content")
    for entry in built.seen.named("content"):
        for value in tracer.origins(entry.value):
            if isinstance(value, Box) and not roles <= {"system", "developer", "user"}:
                yield Opaque(entry.holder, "its parts may be the assistant's, which take another form")
            elif is_absent(value) and not roles <= {"system", "developer", "user"}:
                yield Opaque(entry.holder, "its content may be None")
            elif why := may_hide_parts(built.request.requests, value):
                yield Opaque(entry.value, why)
            else:
                continue
            break  # one obstacle is enough
        yield Inspect(entry.value, Shape.PART, each=True)
    yield Keep()
