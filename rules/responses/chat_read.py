from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.edit import rename
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Field

from .support.call import CALL, Call
from .support.chat_reads import chat_reads, chunk_reads, helper_reads, response_reads

rule = Rule(
    "RM511",
    "chat-read",
    "A Response is read as a chat completion",
    """
    A Response has no `choices`, `created` or `finish_reason`, and a stream's events are not chunks. The attribute
    raises, and `getattr` with a default silently finds nothing. `fix` rewrites these reads, and all that follows
    from them, as a migration would.

    Code that probes for both shapes is left alone.
    """,
    Example(
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(response.choices[0].message.content)
        """,
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(response.output_text)
        """,
    ),
)

_INSTEAD = {
    "finish_reason": "read `status` and `incomplete_details`",
    "message": "read `output_text` or the `output` items",
    "content": "read `output_text`",
    "parsed": "read `output_parsed`",
    "refusal": "look for a `refusal` part in the message items",
    "tool_calls": "take the `function_call` items of `output`",
    "function_call": "take the `function_call` items of `output`",
    "system_fingerprint": "remove the read",
}
_RENAMED = {"content": "output_text", "parsed": "output_parsed"}


@rule.on(CALL)
def moved(call: Call) -> Steps:
    found = [(field.node, f"A Response has no `{field.name}`", _remedy(field)) for _, field in response_reads(call)]
    found += [(f.node, f"An event has no `{f.name}`", "test each event's type") for f in chunk_reads(call)]
    found += [(node, "Only Chat's stream helper has this", "rename it") for node in helper_reads(call)]
    reads = chat_reads(call) if found else None
    for node, message, remedy in found:
        yield Repair(node, message, [], remedy, reads=reads)


def _remedy(field: Field) -> str:
    return "read `created_at`" if field.name == "created" else _INSTEAD["message"]


@rule.on(CALL)
def missing(call: Call) -> Steps:
    for name, remedy in _INSTEAD.items():
        for use, field in call.misreads(ResultPart.RESPONSE, name, "output", "output_text", "status"):
            if field.spelling == "attribute" or name != "system_fingerprint":
                is_certain = name in _RENAMED and field.spelling == "attribute" and call.outputs.is_sure(use.node)
                edits = [rename(field.node, _RENAMED[name])] if is_certain and not use.dump else []
                yield Repair(field.node, f"A Response has no `{name}`", edits, remedy)
