from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.calls import Entry, is_absent
from migrator.rule.syntax import Node, conditions
from migrator.rule.trace import Box, Value

from .support.call import CALL, Call

rule = Rule(
    "RM521",
    "chain-and-conversation",
    "`previous_response_id` is given with `conversation`",
    """
    They are two ways to keep state on the server, which refuses a request that has both.
    """,
    Example(
        """
        first = client.responses.create(model="gpt-5.5", input="Plan a picnic.", conversation="conv_1")
        client.responses.create(model="gpt-5.5", input="If wet?", conversation="conv_1", previous_response_id=first.id)
        """,
        mended="""
        first = client.responses.create(model="gpt-5.5", input="Plan a picnic.", conversation="conv_1")
        client.responses.create(model="gpt-5.5", input="If wet?", conversation="conv_1")
        """,
    ),
)


@rule.on(CALL)
def both(call: Call) -> Steps:
    """A wrapper that passes on whichever of the two it is given is fine, so one of them must always be set."""
    for chain in call.keywords("previous_response_id"):
        for conversation in call.keywords("conversation"):
            may_both = all(not all(map(is_absent, call.tracer.origins(e.value))) for e in (chain, conversation))
            is_forced = _is_set_with(call, chain, conversation) or _is_set_with(call, conversation, chain)
            if may_both and is_forced and chain.may_meet(conversation):
                yield Hold(chain.holder, rule.summary, "Keep one of the two.")


def _is_set_with(call: Call, entry: Entry, other: Entry) -> bool:
    is_beside = entry.holder.parent is other.holder.parent
    is_given = is_beside or call.request.always_sets(entry.key) or not any(conditions(entry.holder))
    return is_given and all(map(_is_an_id, call.tracer.origins(entry.value)))


def _is_an_id(value: Value) -> bool:
    if not isinstance(value, Node):
        return isinstance(value, Box)
    is_setting = value.kind == "Subscript" and value["value"].text == "environ"
    return bool(value.string) or value.text == "id" or value.kind == "FormattedString" or is_setting
