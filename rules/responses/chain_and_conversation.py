from migrator.api.entries import Entry
from migrator.index.tree import Node
from migrator.lint.call import CALL, Call
from migrator.lint.guards import conditions
from migrator.rule import Example, Hold, Rule, Steps
from migrator.trace.values import Box

rule = Rule(
    "RM521",
    "chain-and-conversation",
    "`previous_response_id` is given with `conversation`",
    """
    They are two ways to keep state on the server, which refuses a request that has both.
    """,
    Example(
        """
        thread = client.conversations.create()
        first = client.responses.create(model="gpt-5.5", input="Plan a picnic.", conversation=thread.id)
        client.responses.create(model="gpt-5.5", input="If wet?", conversation=thread.id, previous_response_id=first.id)
        """,
    ),
)


@rule.on(CALL)
def both(call: Call) -> Steps:
    for chain in call.keywords("previous_response_id"):
        for conversation in call.keywords("conversation"):
            one, other = _is_set(call, chain), _is_set(call, conversation)
            is_beside = chain.holder.parent is conversation.holder.parent and chain.holder.kind != "Subscript"
            always = [
                all(flags) and (is_beside or call.request.always_sets(entry.key) or not any(conditions(entry.holder)))
                for flags, entry in ((one, chain), (other, conversation))
            ]
            if any(always) and any(one) and any(other) and chain.may_meet(conversation):
                yield Hold(chain.holder, rule.summary, "Keep one of the two.")


def _is_set(call: Call, entry: Entry) -> list[bool]:
    """For each value that the keyword may have, whether that is surely an id."""
    return [
        isinstance(value, Box)
        or (isinstance(value, Node) and (bool(value.string) or value.text == "id" or value.kind == "FormattedString"))
        for value in call.tracer.origins(entry.value)
    ]
