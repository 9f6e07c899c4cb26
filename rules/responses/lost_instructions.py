from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.calls import Entry, may_be_set
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, are_alternatives, comparison_of, is_ruled_out, none_test, variable_of
from migrator.rule.trace import Outside, node_of, position

from .support.call import CALL, Call
from .support.history import RESULTS, of_type

rule = Rule(
    "RM610",
    "lost-instructions",
    "`instructions` or `tools` is sent on a chain's first turn only",
    """
    Neither `previous_response_id` nor a conversation carries them over. The model goes on with no system prompt or no
    tools, and nothing tells you. A call that sends results and leaves the tools out to get an answer draws nothing.
    """,
    Example(
        """
        first = client.responses.create(model="gpt-5.5", instructions="Answer in French.", input="Hi")
        client.responses.create(model="gpt-5.5", input="And then?", previous_response_id=first.id)
        """,
        mended="""
        rules = "Answer in French."
        first = client.responses.create(model="gpt-5.5", instructions=rules, input="Hi")
        client.responses.create(model="gpt-5.5", instructions=rules, input="And then?", previous_response_id=first.id)
        """,
    ),
    Severity.WARNING,
)


@rule.on(CALL)
def left_out(call: Call) -> Steps:
    for key in _needed(call):
        is_left_out = call.lacks(key) and not call.request.entries.named(key)
        if is_left_out and any(earlier.request.may_set(key) for earlier in call.earlier):
            for entry in call.keywords("previous_response_id"):
                yield Hold(entry.holder, f"The earlier call's `{key}` no longer apply", f"Pass `{key}` again.")


@rule.on(CALL)
def first_turn(call: Call) -> Steps:
    chains = [
        entry for entry in call.keywords("previous_response_id", "conversation") if may_be_set(call.tracer, entry.value)
    ]
    for key in _needed(call) if chains and not call.request.entries.gaps else []:
        values = [value for entry in call.keywords(key) for value in _branches(entry.value)]
        given = [value for value in values if may_be_set(call.tracer, value) and not value.is_empty("List")]
        if given and all(_is_only_before(call, value, chain) for value in given for chain in chains):
            yield Hold(given[0], f"Later turns go without `{key}`", f"Pass `{key}` on every turn.")


def _needed(call: Call) -> list[str]:
    if not call.keywords("previous_response_id", "conversation"):
        return []
    has_a_prompt = any(item.only("role") in ("system", "developer") for item in call.items)
    expects_calls = call.reads(ResultPart.ITEM, "arguments", "call_id") or call.request.entries.named("tools")
    may_answer = of_type(call, *RESULTS) or any(earlier.reads(ResultPart.ITEM, "call_id") for earlier in call.earlier)
    needs = {"instructions": not has_a_prompt, "tools": expects_calls or not may_answer}
    return [key for key, is_needed in needs.items() if is_needed]


def _branches(value: Node) -> list[Node]:
    """The expressions that give a value, where a conditional expression or a local variable chooses among them."""
    if value.kind == "IfExp":
        return [*_branches(value["body"]), *_branches(value["orelse"])]
    definitions = variable_of(value).reaching(value) if value.kind == "Name" else []
    assigned = [one.parent["value"] for one in definitions if one.is_in("Assign", "target") and one.parent.get("value")]
    is_chosen = len(assigned) == len(definitions) and (
        len(assigned) > 1 or any(one.kind == "IfExp" for one in assigned)
    )
    if is_chosen and not any(one.mentions(value.text) for one in assigned):
        return [branch for one in assigned for branch in (_branches(one) if one.kind == "IfExp" else [one])]
    return [value]


def _is_only_before(call: Call, value: Node, chain: Entry) -> bool:
    is_instead = chain.key == "previous_response_id" and are_alternatives(value, chain.holder)
    return is_instead or is_ruled_out(value, lambda test: _on_later_turns(call, test, chain))


def _on_later_turns(call: Call, test: Node, chain: Entry) -> bool | None:
    """What a test gives once there is a turn to go on from."""
    subject = test["left"] if test.kind == "Comparison" else test
    if chain.key == "previous_response_id" and any(subject.is_same_as(part) for part in chain.value.walk()):
        found = none_test(subject) if subject is not test else (test, False)
        return not found[1] if found else None
    compared = comparison_of(subject) if subject is not test else None
    if compared and compared.other.constant == 0 and compared.operator in ("Equal", "NotEqual", "GreaterThan"):
        return compared.operator != "Equal" if _counts(call, subject) else None
    return False if _is_first_flag(call, test) else None


def _counts(call: Call, node: Node) -> bool:
    made = map(node_of, call.tracer.origins(node))
    is_counted = any(one and (one.kind == "AugAssign" or one.calls("range")) for one in made)
    return is_counted or Outside("enumerate") in call.tracer.origins(node)


def _is_first_flag(call: Call, test: Node) -> bool:
    """Whether it is a variable that starts as True and is set to False."""
    values = sorted(call.tracer.origin_nodes(test, "Name"), key=position)
    return [value.constant for value in values] == [True, False] and all(
        one.statement.kind == "Assign" for one in values
    )
